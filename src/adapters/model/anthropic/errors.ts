import type { APIError } from "@anthropic-ai/sdk";
import { getErrorMessage } from "../../../lib/errors";
import { toOneLine } from "../../../lib/text";
import { ModelError } from "../../../ports/model";
import type { WireCall, WireFormat } from "../wire-format";

/** An error in mid-stream has a type and no status. */
const STATUS_BY_TYPE: Partial<Record<string, number>> = {
  invalid_request_error: 400,
  billing_error: 402,
  rate_limit_error: 429,
  api_error: 500,
  overloaded_error: 529,
};

/** `instanceof` would need the SDK's classes, which are not loaded until the first call. */
const readSdkError = (error: unknown): Partial<APIError> => (error instanceof Error ? error : {});

export const inspectAnthropicError: WireFormat["inspectError"] = (error) => {
  const { name, message = "", status, type, headers } = readSdkError(error);
  const isTimeout = name === "APIConnectionTimeoutError";
  return {
    // An empty balance and an overflow both come as a plain 400.
    status: /credit balance is too low/i.test(message) ? 402 : (status ?? STATUS_BY_TYPE[type ?? ""]),
    code: message.includes("exceed context limit") ? "context_length_exceeded" : undefined,
    headers,
    isTimeout,
    isConnectionError: isTimeout || name === "APIConnectionError",
  };
};

/** Some gateways pass this refusal on under another status, so only the words tell it. */
export function isThinkingRefusal(error: unknown): boolean {
  return /Invalid `?(signature|data)`? in|thinking`? blocks .*cannot be modified/i.test(getErrorMessage(error));
}

/** Recognises what a person must fix although the status suggests a retry or a bad request. */
export function findSetupError(error: unknown, { baseUrl, apiKey }: WireCall): ModelError | undefined {
  const { status = 0, message = "" } = readSdkError(error);
  if (status >= 300 && status < 400)
    return new ModelError("setup", `${baseUrl} redirects to another address. Set that as the model's address.`);
  if (!/spend_limit_reached|reached your .*API usage limits/.test(message)) return undefined;
  const reason = toOneLine(apiKey ? message.replaceAll(apiKey, "[key]") : message, 400);
  const { host } = new URL(baseUrl);
  return new ModelError("setup", `The account at ${host} is at its spend limit (${reason}). Raise it, then try again.`);
}
