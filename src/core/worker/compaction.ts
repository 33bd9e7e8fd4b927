import type { Compaction, EntryOf } from "../../domain/sessions/entry";
import type { Completion, ToolSpec } from "../../domain/sessions/model";
import { toOneLine, truncateMiddle } from "../../lib/text";
import { type Model, ModelError } from "../../ports/model";
import { applyCompaction, type ContextItem, estimateItemTokens, estimateTokens } from "./context";
import summaryPrompt from "./summary.md?raw";

// As shares of the window.
export const COMPACT_AT_SHARE = 0.8;
const KEEP_RECENT = 0.2;
const GOAL = 0.55;
const SUMMARY = 0.1;
const LARGEST_SUMMARY_REQUEST = 0.92;

const SHORTEST_LIMIT = 200;
const MAX_SUMMARY_LENGTH = 16_000;

interface CompactionInput {
  items: ContextItem[];
  tools: ToolSpec[];
  /** The size of the next request as it would be now. */
  tokens: number;
  window: number;
}

/** Prunes old steps to pointers, and summarises them only if that is not enough. Undefined if nothing makes it fit. */
export async function planCompaction(
  history: CompactionInput,
  model: Model,
  signal: AbortSignal,
): Promise<EntryOf<"compacted"> | undefined> {
  const { items, tools, tokens, window } = history;
  // A provider that has counted more than our estimate will do so again.
  const scale = Math.max(1, tokens / (estimateItemTokens(items) + estimateTokens(tools)));
  const sizeAfter = (compaction: Compaction): number =>
    scale * (estimateItemTokens(applyCompaction(items, compaction)) + estimateTokens(tools));
  const pruning = { before: recentStart(items, window * KEEP_RECENT) };
  if (sizeAfter(pruning) <= window * GOAL) return { kind: "compacted", ...pruning };

  const length = Math.min(Math.floor(window * SUMMARY * 3), MAX_SUMMARY_LENGTH);
  const old = items.filter(({ position, verbatim }) => position < pruning.before && !verbatim);
  const completion = old.length === 0 ? undefined : await summarise(history, model, signal);
  const notes = (completion?.calls.length === 0 && completion.text.trim()) || digest(old);
  const plan: Compaction = { ...pruning, summary: old.length === 0 ? undefined : truncateMiddle(notes, length, "[…]") };

  for (const [limit, share] of [
    ["resultLimit", GOAL],
    ["messageLimit", COMPACT_AT_SHARE - 0.1],
  ] as const) {
    for (
      let characters = window;
      sizeAfter(plan) > window * share && characters >= SHORTEST_LIMIT;
      characters *= 0.75
    ) {
      plan[limit] = Math.floor(characters);
    }
  }
  // Even a last step whose every text is cut can hold too many calls.
  if (sizeAfter(plan) >= window * COMPACT_AT_SHARE) {
    plan.before = (items.at(-1)?.position ?? 0) + 1;
    plan.summary ??= truncateMiddle(digest(items), length, "[…]");
  }
  if (sizeAfter(plan) >= window * COMPACT_AT_SHARE) return undefined;
  return { kind: "compacted", ...plan, call: completion && { model: completion.model, spend: completion.spend } };
}

/** Where the steps that stay whole begin. A call is never parted from its result, and the last step always stays. */
function recentStart(items: ContextItem[], room: number): number {
  let start: number | undefined;
  for (const { message, position } of items.toReversed()) {
    room -= estimateTokens(message);
    if (room < 0 && start !== undefined) break;
    if (message.role === "assistant") start = position;
  }
  return start ?? 0;
}

/** It extends the last request if that fits, so that the provider's cache serves it. Undefined if the model cannot. */
async function summarise(
  { items, tools, tokens, window }: CompactionInput,
  model: Model,
  signal: AbortSignal,
): Promise<Completion | undefined> {
  const room = window * LARGEST_SUMMARY_REQUEST;
  const shown = tokens <= room ? items : applyCompaction(items, { before: Infinity });
  if (shown !== items && estimateItemTokens(shown) + estimateTokens(tools) > room) return undefined;
  const messages = [...shown.map(({ message }) => message), { role: "user", text: summaryPrompt } as const];
  try {
    return await model.complete({ role: "worker", messages, tools }, signal);
  } catch (error) {
    if (error instanceof ModelError && error.kind !== "setup") return undefined;
    throw error;
  }
}

/** Notes that need no model: the earlier notes, and a line for each call. */
function digest(items: ContextItem[]): string {
  const lines = items.flatMap(({ position, message }) => {
    if (position < 0) return [message.text.slice(message.text.indexOf("\n\n") + 2)];
    if (message.role !== "assistant") return [];
    return message.calls.map((call) => `#${position} ${call.name} ${toOneLine(call.arguments, 120)}`);
  });
  return lines.join("\n");
}
