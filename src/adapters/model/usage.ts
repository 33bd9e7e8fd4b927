import type { Completion } from "../../domain/sessions/model";
import { estimateTokens } from "../../lib/tokens";
import type { ModelRequest } from "../../ports/model";

/** A picture's or a signature's length says nothing about its tokens. */
const UNCOUNTED_FIELDS = ["base64", "replay"];

export function estimateInputTokens({ messages, tools }: ModelRequest): number {
  return estimateTokens([messages, tools], UNCOUNTED_FIELDS);
}

export function estimateOutputTokens({
  text,
  reasoning,
  calls,
}: Pick<Completion, "text" | "reasoning" | "calls">): number {
  return estimateTokens([text, reasoning?.text, calls]);
}
