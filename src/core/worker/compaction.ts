import type { Compaction, EntryOf } from "../../domain/sessions/entry";
import type { Completion, ToolSpec } from "../../domain/sessions/model";
import { hasWrittenCall } from "../../domain/sessions/tool-calls-in-text";
import { toOneLine, truncateMiddle } from "../../lib/text";
import { estimateTokens } from "../../lib/tokens";
import { type Model, ModelError } from "../../ports/model";
import {
  applyCompaction,
  type ContextItem,
  estimateItemTokens,
  estimateMessageTokens,
  SUMMARY_POSITION,
} from "./context";
import summaryPrompt from "./prompts/summary.md?raw";

// Each share is a fraction of the model's context window.
export const COMPACT_AT_SHARE = 0.8;
const TARGET_SHARE = 0.55;
const RECENT_STEPS_SHARE = 0.2;
const SUMMARY_SHARE = 0.1;
const SUMMARY_REQUEST_SHARE = 0.92;

const MIN_TEXT_LIMIT = 200;
const MAX_SUMMARY_LENGTH = 16_000;

interface CompactionInput {
  items: ContextItem[];
  tools: ToolSpec[];
  /** The next request would have this many tokens without a compaction. */
  tokens: number;
  window: number;
}

/**
 * Finds the mildest way to make the history fit: prune old steps, then summarise them, then cut recent results, then
 * cut people's messages, and last drop every step. Returns undefined if even that is not enough.
 */
export async function planCompaction(
  input: CompactionInput,
  model: Model,
  signal: AbortSignal,
): Promise<EntryOf<"compacted"> | undefined> {
  const { items, tools, tokens, window } = input;
  // A provider that has counted more tokens than our estimate will do so again.
  const scale = Math.max(1, tokens / (estimateItemTokens(items) + estimateTokens(tools)));
  const plan: Compaction = { before: findRecentStepsStart(items, window * RECENT_STEPS_SHARE) };
  const tokensAfterPlan = (): number =>
    scale * (estimateItemTokens(applyCompaction(items, plan)) + estimateTokens(tools));
  if (tokensAfterPlan() <= window * TARGET_SHARE) return { kind: "compacted", ...plan };

  const summaryLength = Math.min(Math.floor(window * SUMMARY_SHARE * 3), MAX_SUMMARY_LENGTH);
  const oldSteps = items.filter(({ position, verbatim }) => position < plan.before && !verbatim);
  const completion = oldSteps.length === 0 ? undefined : await requestSummary(input, model, signal);
  const hasNotes = completion?.calls.length === 0 && !hasWrittenCall(completion, tools);
  const summary = (hasNotes && completion.text.trim()) || summariseWithoutModel(oldSteps);
  plan.summary = oldSteps.length === 0 ? undefined : truncateMiddle(summary, summaryLength);

  const lowerUntilFits = (limit: "resultLimit" | "messageLimit", share: number): void => {
    for (let length = window; tokensAfterPlan() > window * share && length >= MIN_TEXT_LIMIT; length *= 0.75)
      plan[limit] = Math.floor(length);
  };
  lowerUntilFits("resultLimit", TARGET_SHARE);
  lowerUntilFits("messageLimit", COMPACT_AT_SHARE - 0.1);

  // The last step can have so many calls that it is too large even with every text cut.
  if (tokensAfterPlan() >= window * COMPACT_AT_SHARE) {
    plan.before = (items.at(-1)?.position ?? 0) + 1;
    plan.summary ??= truncateMiddle(summariseWithoutModel(items), summaryLength);
  }
  if (tokensAfterPlan() >= window * COMPACT_AT_SHARE) return undefined;
  return { kind: "compacted", ...plan, call: completion && { model: completion.model, spend: completion.spend } };
}

/** The recent steps stay whole. They always include the last step, and never separate a call from its result. */
function findRecentStepsStart(items: ContextItem[], tokensLeft: number): number {
  let start: number | undefined;
  for (const { message, position } of items.toReversed()) {
    tokensLeft -= estimateMessageTokens(message);
    if (tokensLeft < 0 && start !== undefined) break;
    if (message.role === "assistant") start = position;
  }
  return start ?? 0;
}

/** The request extends the last one if that fits, to use the provider's cache. Returns undefined on failure. */
async function requestSummary(
  input: CompactionInput,
  model: Model,
  signal: AbortSignal,
): Promise<Completion | undefined> {
  const { items, tools, tokens, window } = input;
  const maxTokens = window * SUMMARY_REQUEST_SHARE;
  const shown = tokens <= maxTokens ? items : applyCompaction(items, { before: Infinity });
  if (shown !== items && estimateItemTokens(shown) + estimateTokens(tools) > maxTokens) return undefined;
  const messages = [...shown.map(({ message }) => message), { role: "user", text: summaryPrompt } as const];
  try {
    return await model.complete({ role: "worker", messages, tools }, signal);
  } catch (error) {
    if (error instanceof ModelError && error.kind !== "setup") return undefined;
    throw error;
  }
}

/** Keeps the previous summary without its heading, and adds a line for each tool call. */
function summariseWithoutModel(items: ContextItem[]): string {
  const lines = items.flatMap(({ position, message }) => {
    if (position === SUMMARY_POSITION) return [message.text.slice(message.text.indexOf("\n\n") + 2)];
    if (message.role !== "assistant") return [];
    return message.calls.map((call) => `#${position} ${call.name} ${toOneLine(call.arguments, 120)}`);
  });
  return lines.join("\n");
}
