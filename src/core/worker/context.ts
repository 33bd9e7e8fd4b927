import type { Compaction } from "../../domain/sessions/entry";
import type { ModelMessage, ToolCall } from "../../domain/sessions/model";
import { truncateMiddle } from "../../lib/text";

/** What is left of each long text in a step that has been pruned. */
const PRUNED_LENGTH = 300;

export interface ContextItem {
  /** Of its entry in the session. */
  position: number;
  message: ModelMessage;
  /** The system prompt, or what a person said. A summary never stands in for it. */
  verbatim?: boolean;
}

/** What the model sees. Between compactions it only grows at the end, so that providers' caches hit. */
export class ModelContext {
  items: ContextItem[] = [];
  /** The size of `items` by our own estimate. */
  private estimate = 0;
  /** How far the provider's count of the last request was above that estimate. */
  private surplus = 0;

  get messages(): ModelMessage[] {
    return this.items.map(({ message }) => message);
  }

  /** The size of the next request. `overhead` is our estimate of its tools. */
  tokens(overhead: number): number {
    // A server that truncates reports too little, and one that reports nothing gives no surplus at all.
    return Math.max(this.estimate + (this.surplus || overhead), this.estimate / 2);
  }

  add(item: ContextItem): void {
    this.items.push(item);
    this.estimate += estimateTokens(item.message);
  }

  /** The provider has counted all that is here. */
  counted(tokens: number): void {
    this.surplus = tokens > 0 ? tokens - this.estimate : 0;
  }

  compact(compaction: Compaction): void {
    this.items = applyCompaction(this.items, compaction);
    this.estimate = estimateItemTokens(this.items);
    this.surplus = 0;
  }
}

/** Three bytes a token is about right for Chinese, and a little much for English and code. */
export function estimateTokens(value: unknown): number {
  return Math.ceil(Buffer.byteLength(JSON.stringify(value)) / 3);
}

export function estimateItemTokens(items: ContextItem[]): number {
  return items.reduce((sum, { message }) => sum + estimateTokens(message), 0);
}

export function applyCompaction(
  items: ContextItem[],
  { before, summary, resultLimit, messageLimit }: Compaction,
): ContextItem[] {
  const old = items.slice(0, items.findLastIndex(({ position }) => position < before) + 1);
  const kept: ContextItem[] =
    summary === undefined
      ? old.map((item) => (item.verbatim || item.position < 0 ? item : shrink(item, PRUNED_LENGTH)))
      : [...old.filter(({ verbatim }) => verbatim), summaryItem(before, summary)];
  const recent = items.slice(old.length).map((item) => (item.verbatim ? item : shrink(item, resultLimit)));
  return [...kept, ...recent].map((item) => (item.verbatim ? shrink(item, messageLimit) : item));
}

/** It has no entry to point to, and so no position. */
function summaryItem(before: number, summary: string): ContextItem {
  const text = `[runtime] Your steps before #${before} were cut; recall finds them. The messages above are from that time. Your notes:\n\n${summary}`;
  return { position: -1, message: { role: "user", text } };
}

export function truncateWithPointer(text: string, length: number, position: number): string {
  return truncateMiddle(text, length, `[Cut. recall #${position} has all of it.]`);
}

function shrink(item: ContextItem, length: number | undefined): ContextItem {
  if (length === undefined) return item;
  const { message, position } = item;
  const cut = (text: string): string => truncateWithPointer(text, length, position);
  if (message.role !== "assistant") return { ...item, message: { ...message, text: cut(message.text) } };
  const cutArguments = (call: ToolCall): ToolCall => {
    if (call.arguments.length <= length) return call;
    const json = JSON.stringify(JSON.parse(call.arguments), (_key, value: unknown) =>
      typeof value === "string" ? cut(value) : value,
    );
    return { ...call, arguments: json };
  };
  const reasoning = message.reasoning && { ...message.reasoning, text: cut(message.reasoning.text) };
  return {
    ...item,
    message: { ...message, text: cut(message.text), reasoning, calls: message.calls.map(cutArguments) },
  };
}
