import { type Model, ModelError } from "../../domain/model";
import type { Entry } from "../../domain/session";
import { count } from "../../domain/text";
import { compact, COMPACT_AT } from "./compaction";
import { tokensIn } from "./context";
import type { State } from "./state";
import { toolSpecs } from "./tools";

const MAX_FRUITLESS = 4;
const REMIND_AT_REPEATS = 3;
const MAX_REPEATS = 8;
/** After an overflow, the window is taken to be this share of the request that was refused. */
const AFTER_OVERFLOW = 0.7;

/** One call to the model: the next step, or a compaction if the window is nearly full. */
export async function think(state: State, model: Model, windowTokens: number, signal: AbortSignal): Promise<Entry> {
  const { context, overflowedAt } = state;
  const tools = toolSpecs(state);
  const tokens = context.tokens(tokensIn(tools));
  const window = Math.floor(Math.min(windowTokens, overflowedAt * AFTER_OVERFLOW));
  try {
    if (tokens < window * COMPACT_AT) {
      const completion = await model.complete({ role: "worker", messages: context.messages, tools }, signal);
      return { kind: "completion", ...completion };
    }
    const reason = `The model's window, about ${count(window, "token")}, is too small for the instructions and tools. Choose a model with a larger one, or fewer MCP tools.`;
    return (
      (await compact({ items: context.items, tools, tokens, window }, model, signal)) ?? { kind: "failed", reason }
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
export function reminders({ resting, cutOff, repeats, context }: State): Entry[] {
  const note = (text: string): Entry[] => [{ kind: "note", text }];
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

export function stuck({ fruitless, repeats }: State): Entry | undefined {
  const failed = (what: string): Entry => ({ kind: "failed", reason: `${what} A stronger model may do better.` });
  if (fruitless >= MAX_FRUITLESS)
    return failed(`The model gave ${fruitless} replies in a row that were empty, cut off or not valid calls.`);
  if (repeats >= MAX_REPEATS) return failed(`The model made the same call ${repeats} times in a row.`);
  return undefined;
}
