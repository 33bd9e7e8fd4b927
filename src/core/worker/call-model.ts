import type { SessionEntry } from "../../domain/sessions/entry";
import { formatCount } from "../../lib/text";
import { type Model, ModelError } from "../../ports/model";
import { COMPACT_AT_SHARE, planCompaction } from "./compaction";
import { estimateTokens } from "./context";
import type { WorkerState } from "./state";
import { listToolSpecs } from "./tools";

const MAX_FRUITLESS = 4;
const REMIND_AT_REPEATS = 3;
const MAX_REPEATS = 8;
/** After an overflow, the window is taken to be this share of the request that was refused. */
const AFTER_OVERFLOW = 0.7;

/** One call to the model: the next step, or a compaction if the window is nearly full. */
export async function callModel(
  state: WorkerState,
  model: Model,
  windowTokens: number,
  signal: AbortSignal,
): Promise<SessionEntry> {
  const { context, overflowedAt } = state;
  const tools = listToolSpecs(state);
  const tokens = context.tokens(estimateTokens(tools));
  const window = Math.floor(Math.min(windowTokens, overflowedAt * AFTER_OVERFLOW));
  try {
    if (tokens < window * COMPACT_AT_SHARE) {
      const completion = await model.complete({ role: "worker", messages: context.messages, tools }, signal);
      return { kind: "completion", ...completion };
    }
    const reason = `The model's window, about ${formatCount(window, "token")}, is too small for the instructions and tools. Choose a model with a larger one, or fewer MCP tools.`;
    return (
      (await planCompaction({ items: context.items, tools, tokens, window }, model, signal)) ?? {
        kind: "failed",
        reason,
      }
    );
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    if (error.kind === "overflow") return { kind: "overflowed", tokens };
    return error.kind === "setup"
      ? { kind: "blocked", problem: error.message }
      : { kind: "failed", reason: error.message };
  }
}

/** What the runtime must say, when no person has spoken, for the next request to make sense. */
export function buildReminders({ resting, cutOff, repeats, context }: WorkerState): SessionEntry[] {
  const note = (text: string): SessionEntry[] => [{ kind: "note", text }];
  const last = context.items.at(-1)?.message.role;
  if (resting) return note("A person has resumed this ticket. Go on with what is left, if anything is.");
  if (last === "assistant") {
    return note(
      cutOff
        ? "Your reply was cut off by the output limit. Go on in smaller steps."
        : "Your reply was empty. Call a tool, or finish.",
    );
  }
  if (last === "tool" && repeats === REMIND_AT_REPEATS) {
    return note(
      `You have made the same call ${repeats} times in a row. Try another way, or finish and say what is in the way.`,
    );
  }
  return [];
}

export function failIfStuck({ fruitless, repeats }: WorkerState): SessionEntry | undefined {
  const failed = (what: string): SessionEntry => ({
    kind: "failed",
    reason: `${what} A stronger model may do better.`,
  });
  if (fruitless >= MAX_FRUITLESS)
    return failed(`The model gave ${fruitless} replies in a row that were empty, cut off or not valid calls.`);
  if (repeats >= MAX_REPEATS) return failed(`The model made the same call ${repeats} times in a row.`);
  return undefined;
}
