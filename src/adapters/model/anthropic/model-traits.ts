import type Anthropic from "@anthropic-ai/sdk";

type Fields = Pick<Anthropic.MessageCreateParams, "thinking" | "output_config" | "tool_choice">;

export interface ModelTraits {
  /** The API requires an output limit, and refuses one that is above the model's own. Thinking counts towards it. */
  maxTokens: number;
  worker?: Fields;
  /** The Router needs a tool call with little thought. The newest models refuse a forced call. */
  router?: Fields;
  /** Unless it is told to stream them, the API holds a long argument back, which can outlast the idle timeout. */
  streamsArguments?: boolean;
  /** The model refuses a thinking block if anything before it has changed since it was written. */
  bindsThinking?: boolean;
  /** The model refuses a past tool call that has no thinking block before it, and takes an unsigned one. */
  demandsThinking?: boolean;
}

const FORCED_CALL: Fields = { tool_choice: { type: "any" } };

/** Several of these models cannot stop thinking, and their thinking is unreadable unless a summary is asked for. */
const ADAPTIVE: ModelTraits = {
  maxTokens: 64_000,
  worker: { thinking: { type: "adaptive", display: "summarized" } },
  router: { output_config: { effort: "low" } },
  streamsArguments: true,
};

const BUDGETED: ModelTraits = {
  maxTokens: 32_000,
  worker: { thinking: { type: "enabled", budget_tokens: 8000 } },
  router: FORCED_CALL,
};

const DEEPSEEK: ModelTraits = {
  maxTokens: 64_000,
  router: { ...FORCED_CALL, thinking: { type: "disabled" } },
  demandsThinking: true,
};

/** Goes by the model's name and not by the address, so that the traits also apply behind a gateway. */
export function getModelTraits(model: string): ModelTraits {
  if (/^deepseek-[^:]*$/.test(model)) return DEEPSEEK;
  if (!model.includes("claude-")) return { maxTokens: 16_000 };
  const version = parseClaudeVersion(model);
  if (version >= 5.1) return { ...ADAPTIVE, bindsThinking: true };
  if (version >= 4.6) return ADAPTIVE;
  if (version >= 3.7) return BUDGETED;
  return { maxTokens: 4096, router: FORCED_CALL };
}

/** Reads `claude-opus-4-6`, `claude-3-7-sonnet` and `claude-sonnet-4.5`. A name with no number counts as the newest. */
function parseClaudeVersion(model: string): number {
  const [, major, minor = "0"] = /claude-(?:[a-z]+-)?(\d+)(?:[-.](\d)(?!\d))?/.exec(model) ?? [];
  return major ? Number(`${major}.${minor}`) : Infinity;
}
