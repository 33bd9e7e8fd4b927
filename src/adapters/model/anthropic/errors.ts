import type { APIError } from "@anthropic-ai/sdk";
import { getErrorMessage } from "../../../lib/errors";
import type { WireFormat } from "../wire-format";

/** An error in mid-stream has a type and no status. */
const STATUS_BY_TYPE: Partial<Record<string, number>> = {
  invalid_request_error: 400,
  billing_error: 402,
  rate_limit_error: 429,
  api_error: 500,
  overloaded_error: 529,
};

export const inspectAnthropicError: WireFormat["inspectError"] = (error) => {
  // `instanceof` would need the SDK's classes, which are not loaded until the first call.
  const { name, status, type, headers }: Partial<APIError> = error instanceof Error ? error : {};
  const isTimeout = name === "APIConnectionTimeoutError";
  return {
    status: status ?? STATUS_BY_TYPE[type ?? ""],
    headers,
    isTimeout,
    isConnectionError: isTimeout || name === "APIConnectionError",
  };
};

/** Some gateways pass this refusal on under another status, so only the words tell it. */
export function isReplayRefusal(error: unknown): boolean {
  return /Invalid `?(signature|data)`? in|thinking`? blocks .*cannot be modified/i.test(getErrorMessage(error));
}
