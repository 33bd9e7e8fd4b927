import OpenAI, { APIConnectionError, APIConnectionTimeoutError, APIError } from "openai";
import * as z from "zod";
import { toBearerHeader } from "./endpoint";
import { SDK_TIMEOUT_MS } from "./watched-fetch";
import type { WireCall, WireFormat } from "./wire-format";

const ErrorBody = z.object({ error: z.unknown().nonoptional() });
/** OpenRouter says only "Provider returned error", and gives the provider's own words beside it. */
const RelayedError = z.looseObject({ message: z.string(), metadata: z.object({ raw: z.string() }) });

/** The SDK reads only an error in OpenAI's own shape, and calls any other JSON "no body". */
class CompatibleClient extends OpenAI {
  protected override makeStatusError(
    status: number,
    body: object,
    text: string | undefined,
    headers: Headers,
  ): APIError {
    // Google wraps its errors in an array.
    const unwrapped: unknown = Array.isArray(body) ? body[0] : body;
    const error = ErrorBody.safeParse(unwrapped).data?.error ?? unwrapped;
    const relayed = RelayedError.safeParse(error).data;
    const explained = relayed ? { ...relayed, message: `${relayed.message}: ${relayed.metadata.raw}` } : error;
    return super.makeStatusError(status, { error: explained }, text, headers);
  }
}

export function createOpenAiClient({ baseUrl, apiKey, fetchWith }: WireCall): OpenAI {
  const fetch = fetchWith(toBearerHeader(apiKey));
  return new CompatibleClient({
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
