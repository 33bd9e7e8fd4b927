import { APIConnectionError, APIConnectionTimeoutError, APIError } from "openai";
import { getErrorCode, getErrorMessage } from "../../lib/errors";
import { describeProxyRefusal, getProxyAdvice } from "../../lib/proxy";
import { toOneLine } from "../../lib/text";
import { ModelError } from "../../ports/model";

const NO_NETWORK_CODES = [
  "ENOTFOUND",
  "EAI_AGAIN",
  "ENETDOWN",
  "ENETUNREACH",
  "EHOSTUNREACH",
  "EADDRNOTAVAIL",
  "ETIMEDOUT",
];

/** Most providers tell an overflow from other bad requests only in words. */
const OVERFLOW_MESSAGES = [
  /maximum context length/i, // DeepSeek, OpenRouter, vLLM
  /exceeds the context window/i, // OpenAI
  /exceeds the available context size/i, // llama.cpp
  /prompt (is )?too long/i, // Anthropic, Ollama
  /input token count.*exceeds the maximum/i, // Gemini
  /maximum prompt length/i, // xAI
  /reduce the length of the messages/i, // Groq
  /greater than the context length/i, // LM Studio
  /exceeded model token limit/i, // Kimi
  /context window exceeds limit/i, // MiniMax
  /input is too long for requested model/i, // Bedrock
  /prompt token count of \d+ exceeds|exceeds token limit/i, // Copilot
];

export function isContextOverflow(message: string): boolean {
  return OVERFLOW_MESSAGES.some((pattern) => pattern.test(message));
}

interface ModelCallTarget {
  baseUrl: string;
  model: string;
  apiKey: string | undefined;
}

/** Says what went wrong in words for a person, and whether trying again can help. */
export function toModelError(error: unknown, { baseUrl, model, apiKey }: ModelCallTarget): ModelError {
  if (error instanceof ModelError) return error;
  const { host } = new URL(baseUrl);
  // Some servers quote the key that they reject.
  const said = toOneLine(apiKey ? getErrorMessage(error).replaceAll(apiKey, "[key]") : getErrorMessage(error), 400);
  const { status, headers, code }: Partial<APIError> = error instanceof APIError ? (error as APIError) : {};
  if (status === 413 || code === "context_length_exceeded" || (status !== 429 && isContextOverflow(said)))
    return new ModelError("overflow", `The request is too large for ${model}: ${said}`);
  if (status === undefined) {
    const cause = getErrorCode(error) ?? "";
    const [proxy, refusal] = [getProxyAdvice(baseUrl), describeProxyRefusal(error)];
    // A proxy answers with a status from 500 up when the network beyond it is down, which waiting can cure.
    if (proxy && error instanceof APIConnectionError && !/CERT|SSL|SIGNATURE/.test(cause)) {
      const passing = refusal ? / 5\d\d$/.test(refusal) : cause !== "" && cause !== "ECONNREFUSED";
      return new ModelError(
        passing || error instanceof APIConnectionTimeoutError ? "offline" : "unreachable",
        `${host} cannot be reached through a proxy (${refusal ?? (cause || "no connection")}). ${proxy}`,
      );
    }
    if (NO_NETWORK_CODES.includes(cause) || error instanceof APIConnectionTimeoutError) {
      return new ModelError(
        "offline",
        `${host} cannot be reached (${cause || "timed out"}). Check the network and the model's address.`,
      );
    }
    if (cause === "ECONNREFUSED")
      return new ModelError("unreachable", `Nothing answers at ${baseUrl}. Start the server, or correct the address.`);
    if (/CERT|SSL|SIGNATURE/.test(cause))
      return new ModelError(
        "setup",
        `A secure connection to ${host} failed (${cause}). Check the address and your certificates.`,
      );
    return new ModelError("transient", `The call to ${host} broke off: ${said}${cause && ` (${cause})`}`);
  }
  // OpenRouter also answers 403 to one request that its moderation flags.
  if (status === 401 || (status === 403 && !/moderation|flagged|guardrail/i.test(said))) {
    return new ModelError(
      "setup",
      apiKey
        ? `${host} rejected the API key (${said}). Set a valid key.`
        : `${host} needs an API key (${said}). Set one.`,
    );
  }
  if (status === 402 || code === "insufficient_quota")
    return new ModelError("setup", `The account at ${host} has no balance left. Top it up, then try again.`);
  if (
    status === 404 ||
    (status === 400 &&
      /model\b.{0,80}\b(not exist|not found)|(invalid|unknown|supported API) model|not a valid model/i.test(said))
  ) {
    return new ModelError(
      "setup",
      `${baseUrl} does not serve the model "${model}" (${said}). Check the address and the model's name.`,
    );
  }
  if (status === 408 || status === 409 || status === 429 || status >= 500) {
    const retryAfterSeconds = Number(headers?.get("retry-after"));
    return new ModelError(
      "transient",
      `${host} answered: ${said}`,
      retryAfterSeconds > 0 ? retryAfterSeconds * 1000 : undefined,
    );
  }
  return new ModelError("rejected", `${host} refused the request: ${said}`);
}
