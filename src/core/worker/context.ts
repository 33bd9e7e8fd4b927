import type { Compaction } from "../../domain/sessions/entry";
import type { ModelMessage, ToolCall, ToolSpec } from "../../domain/sessions/model";
import { truncateMiddle } from "../../lib/text";
import { estimateTokens } from "../../lib/tokens";

/** Pruning cuts each text of an old step to this many characters. */
const PRUNED_LENGTH = 300;
/** About what providers count for a window of the default size. */
const SCREENSHOT_TOKENS = 1400;
/** A summary stands for many session entries, so it has no position of its own. */
export const SUMMARY_POSITION = -1;

export interface ContextItem {
  /** The message comes from the session entry at this position. */
  position: number;
  message: ModelMessage;
  /** A summary never replaces a verbatim item: the system prompt, the team's memory, or a person's message. */
  verbatim?: boolean;
  /** The message retells one of an outside agent's own steps. */
  isObserved?: boolean;
}

/** Holds what the model sees. Between compactions it grows only at the end, so that providers can cache it. */
export class ModelContext {
  items: ContextItem[] = [];
  private estimatedTokens = 0;
  /** The provider counted this many more tokens in the last request than `estimatedTokens`. */
  private surplusTokens = 0;

  get messages(): ModelMessage[] {
    return this.items.map(({ message }) => message);
  }

  estimateRequestTokens(tools: ToolSpec[]): number {
    // A server that truncates requests reports too few tokens, and one that reports none leaves no surplus.
    return Math.max(this.estimatedTokens + (this.surplusTokens || estimateTokens(tools)), this.estimatedTokens / 2);
  }

  add(item: ContextItem): void {
    this.items.push(item);
    this.estimatedTokens += estimateMessageTokens(item.message);
  }

  /** Corrects later estimates with the provider's token count for the current items. */
  calibrate(reportedTokens: number): void {
    this.surplusTokens = reportedTokens > 0 ? reportedTokens - this.estimatedTokens : 0;
  }

  compact(compaction: Compaction): void {
    this.items = applyCompaction(this.items, compaction);
    this.estimatedTokens = estimateItemTokens(this.items);
    this.surplusTokens = 0;
  }
}

/** The length of a signature says nothing of its tokens. What it does cost shows in the provider's count. */
export function estimateMessageTokens(message: ModelMessage): number {
  const screenshotTokens = message.role === "tool" && message.screenshot ? SCREENSHOT_TOKENS : 0;
  return estimateTokens({ ...message, replay: undefined, screenshot: undefined }) + screenshotTokens;
}

export function estimateItemTokens(items: ContextItem[]): number {
  return items.reduce((sum, { message }) => sum + estimateMessageTokens(message), 0);
}

export function applyCompaction(items: ContextItem[], compaction: Compaction): ContextItem[] {
  const { before, summary, resultLimit, messageLimit } = compaction;
  const old = items.slice(0, items.findLastIndex(({ position }) => position < before) + 1);
  const kept =
    summary === undefined
      ? old.map((item) => (item.verbatim || item.position === SUMMARY_POSITION ? item : shrink(item, PRUNED_LENGTH)))
      : [...old.filter(({ verbatim }) => verbatim), createSummaryItem(before, summary)];
  const recent = items.slice(old.length).map((item) => (item.verbatim ? item : shrink(item, resultLimit)));
  return [...kept, ...recent].map((item) => (item.verbatim ? shrink(item, messageLimit) : item));
}

function createSummaryItem(before: number, summary: string): ContextItem {
  const text = `[runtime] Your steps before #${before} were cut; recall finds them. The messages above are from that time. Your notes:\n\n${summary}`;
  return { position: SUMMARY_POSITION, message: { role: "user", text } };
}

export function truncateWithPointer(text: string, maxLength: number, position: number): string {
  return truncateMiddle(text, maxLength, `[Cut. recall #${position} has all of it.]`);
}

function shrink(item: ContextItem, maxLength: number | undefined): ContextItem {
  if (maxLength === undefined) return item;
  const { message, position } = item;
  const cut = (text: string): string => truncateWithPointer(text, maxLength, position);
  const text = cut(message.text);
  if (message.role === "tool") return { ...item, message: { ...message, text, screenshot: undefined } };
  if (message.role !== "assistant") return { ...item, message: { ...message, text } };
  const cutStrings = (_key: string, value: unknown): unknown => (typeof value === "string" ? cut(value) : value);
  const cutArguments = (call: ToolCall): ToolCall =>
    call.arguments.length <= maxLength
      ? call
      : { ...call, arguments: JSON.stringify(JSON.parse(call.arguments), cutStrings) };
  const reasoning = message.reasoning && { ...message.reasoning, text: cut(message.reasoning.text) };
  const shrunk = { ...message, text, reasoning, calls: message.calls.map(cutArguments) };
  // A replay is signed for the whole message, and may hold a copy of it.
  return JSON.stringify(shrunk) === JSON.stringify(message)
    ? item
    : { ...item, message: { ...shrunk, replay: undefined } };
}
