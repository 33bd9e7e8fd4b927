import type { SessionEntry } from "../../domain/sessions/entry";
import { hasWrittenCall, WRITTEN_CALL_NOTE } from "../../domain/sessions/tool-calls-in-text";
import { formatCount } from "../../lib/text";
import { ModelError } from "../../ports/model";
import { COMPACT_AT_SHARE, planCompaction } from "./compaction";
import { buildResumeNote } from "./runtime-notes";
import type { WorkerState } from "./state";
import type { StepContext } from "./step";
import { listToolSpecs } from "./tools";

const MAX_INVALID_REPLIES = 4;
const REMIND_AT_IDENTICAL_REPLIES = 3;
const MAX_IDENTICAL_REPLIES = 8;
/** After the provider refuses a request as too large, the window is assumed to be this share of that request. */
const WINDOW_SHARE_AFTER_OVERFLOW = 0.7;

/** Asks the model for its next reply or, if the context window is nearly full, compacts the history instead. */
export async function callModel(
  { state, model, windowTokens }: StepContext,
  signal: AbortSignal,
): Promise<SessionEntry> {
  const { context, overflowTokens } = state;
  const tools = listToolSpecs(state);
  const tokens = context.estimateRequestTokens(tools);
  const window = Math.floor(Math.min(await windowTokens(), overflowTokens * WINDOW_SHARE_AFTER_OVERFLOW));
  try {
    if (tokens < window * COMPACT_AT_SHARE) {
      const completion = await model.complete({ role: "worker", messages: context.messages, tools }, signal);
      // This is decided once and stored, so that a change to the rules cannot change what a stored session means.
      return { kind: "completion", ...completion, ...(hasWrittenCall(completion, tools) && { hasWrittenCall: true }) };
    }
    const compaction = await planCompaction({ items: context.items, tools, tokens, window }, model, signal);
    // After a refusal the window is only a guess, and the real one may be far smaller.
    const size = overflowTokens < Infinity ? "" : `, about ${formatCount(window, "token")},`;
    const reason = `The model's window${size} is too small for the instructions and tools. Give your local server a larger one, choose another model, or use fewer MCP tools.`;
    return compaction ?? { kind: "failed", reason };
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    if (error.kind === "overflow") return { kind: "overflowed", tokens };
    if (error.kind === "setup") return { kind: "blocked", problem: error.message };
    return { kind: "failed", reason: error.message, call: error.billed };
  }
}

/** When the model has no new message to read, the runtime may have to tell it why it is being called again. */
export function buildReminders(state: WorkerState): SessionEntry[] {
  const { isResting, wasCutOff, identicalReplies, context } = state;
  const note = (text: string): SessionEntry[] => [{ kind: "note", text }];
  const lastRole = context.items.at(-1)?.message.role;
  if (isResting) return [buildResumeNote()];
  if (lastRole === "assistant" && wasCutOff)
    return note("Your reply was cut off by the output limit. Go on in smaller steps.");
  if (lastRole === "assistant" && state.hasWrittenCall)
    return note(`${WRITTEN_CALL_NOTE} If the text was your answer, give it to finish.`);
  if (lastRole === "assistant") return note("Your reply was empty. Call a tool, or finish.");
  const repeating = `You have made the same call ${identicalReplies} times in a row. Try another way, or finish and say what is in the way.`;
  return lastRole === "tool" && identicalReplies === REMIND_AT_IDENTICAL_REPLIES ? note(repeating) : [];
}

export function failIfStuck({ invalidReplies, identicalReplies }: WorkerState): SessionEntry | undefined {
  const fail = (cause: string): SessionEntry => ({
    kind: "failed",
    reason: `${cause} A stronger model may do better.`,
  });
  if (invalidReplies >= MAX_INVALID_REPLIES)
    return fail(`The model gave ${invalidReplies} replies in a row that were empty, cut off or not valid calls.`);
  if (identicalReplies >= MAX_IDENTICAL_REPLIES)
    return fail(`The model made the same call ${identicalReplies} times in a row.`);
  return undefined;
}
