import type { Completion } from "../../domain/sessions/model";
import type { ModelRequest } from "../../ports/model";

/** Code and Chinese take more tokens than English prose, which has about four bytes to a token. */
const BYTES_PER_TOKEN = 3;
/** A picture's or a signature's length says nothing about its tokens. */
const UNCOUNTED_FIELDS = ["base64", "replay"];

export function estimateInputTokens({ messages, tools }: ModelRequest): number {
  return estimateTokens([messages, tools]);
}

export function estimateOutputTokens({
  text,
  reasoning,
  calls,
}: Pick<Completion, "text" | "reasoning" | "calls">): number {
  return estimateTokens([text, reasoning?.text, calls]);
}

function estimateTokens(value: unknown): number {
  const json = JSON.stringify(value, (key, part: unknown) => (UNCOUNTED_FIELDS.includes(key) ? undefined : part));
  return Math.ceil(Buffer.byteLength(json) / BYTES_PER_TOKEN);
}
