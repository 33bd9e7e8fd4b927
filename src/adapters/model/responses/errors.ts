import { APIConnectionError, APIError } from "openai";
import { inspectOpenAiError } from "../openai-client";
import type { WireFormat } from "../wire-format";
import type { OptionalPart } from "./request";

const PARTS_BY_PARAMETER: Partial<Record<string, OptionalPart>> = {
  include: "include",
  reasoning: "reasoning",
  "reasoning.effort": "effort",
  "reasoning.summary": "summary",
};

/** An error inside a stream has no status. The first pattern that fits its code or its type gives it one. */
const STREAM_STATUSES = [
  [/rate_limit|too_many_requests|insufficient_quota/, 429],
  [/invalid|image|policy|content_filter|data_residency/, 400],
] as const;

/** Returns the part of a request that the provider has refused, if the request can do without it. */
export function findRefusedPart(error: unknown): OptionalPart | undefined {
  return error instanceof APIError && !isReplayRefusal(error) ? PARTS_BY_PARAMETER[error.param ?? ""] : undefined;
}

export function isReplayRefusal(error: unknown): boolean {
  return error instanceof APIError && (error.code === "invalid_encrypted_content" || /'rs_\w+'/.test(error.message));
}

export const inspectResponsesError: WireFormat["inspectError"] = (error) => {
  const failure = inspectOpenAiError(error);
  if (!(error instanceof APIError) || error instanceof APIConnectionError) return failure;
  // A project that may not use a model gets this code with a 403, which would pass for a wrong key.
  if (error.code === "model_not_found") return { ...failure, status: 404 };
  const label = `${error.code ?? ""} ${error.type ?? ""}`;
  const status = failure.status ?? STREAM_STATUSES.find(([pattern]) => pattern.test(label))?.[1] ?? 500;
  return { ...failure, status, headers: withStatedDelay(failure.headers, error.message) };
};

/** A rate limit that is met after the headers were sent can give its delay only in words. */
function withStatedDelay(headers: Headers | undefined, message: string): Headers | undefined {
  const [, amount, unit] = /(?:try again in|retry after) ([\d.]+) ?(ms|s)/i.exec(message) ?? [];
  if (!amount || headers?.has("retry-after")) return headers;
  return new Headers({ "retry-after": String(Number(amount) / (unit === "ms" ? 1000 : 1)) });
}
