import OpenAI, { APIConnectionError, APIConnectionTimeoutError, APIError } from "openai";
import type { WireCall, WireFormat } from "./wire-format";

/** The SDK's own timeout is set beyond any call, because the idle timeout ends a call that is silent. */
const SDK_TIMEOUT_MS = 2 ** 31 - 1;

export function createOpenAiClient({ baseUrl, apiKey, fetchWith }: WireCall): OpenAI {
  const fetch = fetchWith(apiKey ? { authorization: `Bearer ${apiKey}` } : {});
  return new OpenAI({
    baseURL: baseUrl,
    apiKey: "unused",
    maxRetries: 0,
    timeout: SDK_TIMEOUT_MS,
    logLevel: "off",
    fetch,
  });
}

export const inspectOpenAiError: WireFormat["inspectError"] = (error) => {
  const { status, headers, code }: Partial<APIError> = error instanceof APIError ? (error as APIError) : {};
  const isTimeout = error instanceof APIConnectionTimeoutError;
  return { status, headers, code, isTimeout, isConnectionError: error instanceof APIConnectionError };
};
