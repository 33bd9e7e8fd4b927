import { getErrorCode, getErrorMessage } from "../../lib/errors";
import { describeProxyRefusal, getProxyAdvice } from "../../lib/proxy";
import { toOneLine } from "../../lib/text";
import { ModelError } from "../../ports/model";
import type { ModelEndpoint } from "./endpoint";

const NO_NETWORK_CODE = /^(ENOTFOUND|EAI_AGAIN|ENETDOWN|ENETUNREACH|EHOSTUNREACH|EADDRNOTAVAIL|ETIMEDOUT)$/;
/** OpenAI sends these codes with the status of a rate limit, though no retry cures them. */
const NO_BALANCE_CODE = /^(insufficient_quota|credit_balance_exhausted)$/;
const SPEND_LIMIT_CODE = /^(organization|project)_(spend|usage)_limit_exceeded$/;
/** Anthropic answers 529 when it is overloaded. */
const OVERLOAD_STATUSES = [429, 502, 503, 529];
const TLS_ERROR_CODE = /CERT|SSL|SIGNATURE/;
const UNKNOWN_MODEL = /model\b.{0,80}\b(not exist|not found)|(invalid|unknown|supported API) model|not a valid model/i;
/** Google answers a wrong key with 400, and Anthropic an empty balance. */
const INVALID_KEY = /pass a valid API key|API key expired/i;
const NO_BALANCE = /credit balance is too low/i;
const SPEND_LIMIT = /spend_limit_reached|reached your .*API usage limits/;
/** A restricted key at OpenAI can be allowed chat completions and not responses. */
const NEEDS_CHAT_API = /missing scopes: api\.responses/i;
const NEEDS_RESPONSES_API = /(not|only) supported\b.*\bv1\/chat\/completions/i;

/** Most providers tell a context overflow from other bad requests only by the words of the message. */
const OVERFLOW_MESSAGES = [
  /maximum context length/i, // DeepSeek, OpenRouter, vLLM
  /exceeds the context window/i, // OpenAI
  /exceeds the available context size/i, // llama.cpp
  /prompt (is )?too long/i, // Anthropic, Ollama
  /exceed context limit/i, // Anthropic, for the input and the output limit together
  /input token count.*exceeds the maximum/i, // Gemini
  /maximum prompt length/i, // xAI
  /reduce the length of the messages/i, // Groq
  /greater than the context length/i, // LM Studio
  /exceeded model token limit/i, // Kimi
  /context window exceeds limit/i, // MiniMax
  /input is too long for requested model/i, // Bedrock
  /range of input length should be/i, // Qwen
  /longer than the model'?s context length/i, // Together
  /prompt exceeds max length/i, // z.ai in China
  /exceeds (the )?maximum allowed input length/i, // Poolside
  /context window exceeded/i, // LiteLLM
  /prompt token count of \d+ exceeds|exceeds token limit/i, // Copilot
];

export function isContextOverflow(message: string): boolean {
  return OVERFLOW_MESSAGES.some((pattern) => pattern.test(message));
}

/** The provider says that it is busy or down, so the request is not in doubt. */
export class OverloadedError extends ModelError {
  constructor(message: string, retryAfterMs?: number) {
    super("transient", message, retryAfterMs);
  }
}

/** What a wire format's client knows about a failed call. `status` is undefined if no error response came. */
export interface FailedModelCall {
  error: unknown;
  model: string;
  status?: number;
  headers?: Headers;
  /** The provider's own code for the error. */
  code?: string | null;
  isConnectionError: boolean;
  isTimeout: boolean;
}

/** Says what went wrong in words for a person, and whether trying again can help. */
export function toModelError(
  call: FailedModelCall,
  { baseUrl, apiKey }: Pick<ModelEndpoint, "baseUrl" | "apiKey">,
): ModelError {
  const { error, model, status, headers, code } = call;
  if (error instanceof ModelError) return error;
  const { host } = new URL(baseUrl);
  // Some servers quote the key that they reject.
  const reason = toOneLine(apiKey ? getErrorMessage(error).replaceAll(apiKey, "[key]") : getErrorMessage(error), 400);
  if (status === 413 || code === "context_length_exceeded" || (status !== 429 && isContextOverflow(reason)))
    return new ModelError("overflow", `The request is too large for ${model}: ${reason}`);
  if (status === undefined) return toNetworkError(call, baseUrl, reason);
  if (status >= 300 && status < 400)
    return new ModelError("setup", `${baseUrl} redirects to another address. Set that as the model's address.`);
  if (NEEDS_CHAT_API.test(reason)) {
    const remedy = 'Give it that permission, or set superagent.model.api (SUPERAGENT_MODEL_API) to "chat".';
    return new ModelError("setup", `The API key may not use the Responses API at ${host}. ${remedy}`);
  }
  if (NEEDS_RESPONSES_API.test(reason)) {
    const remedy = 'Set superagent.model.api (SUPERAGENT_MODEL_API) to "responses".';
    return new ModelError("setup", `${host} serves ${model} with tools only through its Responses API. ${remedy}`);
  }
  // OpenRouter also answers 403 to a single request that its moderation flags.
  if (status === 401 || INVALID_KEY.test(reason) || (status === 403 && !/moderation|flagged|guardrail/i.test(reason))) {
    if (!apiKey) return new ModelError("setup", `${host} needs an API key (${reason}). Set one.`);
    return new ModelError("setup", `${host} rejected the API key (${reason}). Set a valid key.`);
  }
  if (status === 402 || NO_BALANCE_CODE.test(code ?? "") || NO_BALANCE.test(reason))
    return new ModelError("setup", `The account at ${host} has no balance left. Top it up, then try again.`);
  if (SPEND_LIMIT.test(reason) || SPEND_LIMIT_CODE.test(code ?? ""))
    return new ModelError(
      "setup",
      `The account at ${host} is at its spend limit (${reason}). Raise it, then try again.`,
    );
  if (status === 404 || (status === 400 && UNKNOWN_MODEL.test(reason))) {
    const message = `${baseUrl} does not serve the model "${model}" (${reason}). Check the address and the model's name.`;
    return new ModelError("setup", message);
  }
  if (status === 408 || status === 409 || status === 429 || status >= 500) {
    const [message, retryAfterMs] = [`${host} answered: ${reason}`, readRetryAfterMs(headers)];
    if (OVERLOAD_STATUSES.includes(status)) return new OverloadedError(message, retryAfterMs);
    return new ModelError("transient", message, retryAfterMs);
  }
  return new ModelError("rejected", `${host} refused the request: ${reason}`);
}

/** The header holds seconds or a date. A date is compared with the server's own, since the clocks may differ. */
function readRetryAfterMs(headers: Headers | undefined): number | undefined {
  const value = headers?.get("retry-after") ?? "";
  const ms = /^[\d.]+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.parse(headers?.get("date") ?? "");
  return ms > 0 ? ms : undefined;
}

function toNetworkError(call: FailedModelCall, baseUrl: string, reason: string): ModelError {
  const { host } = new URL(baseUrl);
  const code = getErrorCode(call.error) ?? "";
  const proxyAdvice = getProxyAdvice(baseUrl);
  if (proxyAdvice && call.isConnectionError && !TLS_ERROR_CODE.test(code)) {
    const refusal = describeProxyRefusal(call.error);
    // A proxy answers with a status from 500 up when the network beyond it is down, which waiting can cure.
    const isTemporary = refusal ? / 5\d\d$/.test(refusal) : code !== "" && code !== "ECONNREFUSED";
    const message = `${host} cannot be reached through a proxy (${refusal ?? (code || "no connection")}). ${proxyAdvice}`;
    return new ModelError(isTemporary || call.isTimeout ? "offline" : "unreachable", message);
  }
  if (NO_NETWORK_CODE.test(code) || call.isTimeout) {
    const message = `${host} cannot be reached (${code || "timed out"}). Check the network and the model's address.`;
    return new ModelError("offline", message);
  }
  if (code === "ECONNREFUSED")
    return new ModelError("unreachable", `Nothing answers at ${baseUrl}. Start the server, or correct the address.`);
  if (TLS_ERROR_CODE.test(code)) {
    const message = `A secure connection to ${host} failed (${code}). Check the address and your certificates.`;
    return new ModelError("setup", message);
  }
  return new ModelError("transient", `The call to ${host} broke off: ${reason}${code && ` (${code})`}`);
}

/** A web page means a wrong address, unless it is a gateway's error page, whose status counts as the model's own. */
export function webPageError(baseUrl: string, { ok, status, headers }: Response): Omit<FailedModelCall, "model"> {
  const message = `${baseUrl} serves a web page, not a model's API. Give the API's address, which usually ends in /v1.`;
  const isGateway = !ok && ![400, 404, 405].includes(status);
  const error = isGateway ? new Error(`${status} with a web page`) : new ModelError("setup", message);
  return { error, status, headers, isConnectionError: false, isTimeout: false };
}
