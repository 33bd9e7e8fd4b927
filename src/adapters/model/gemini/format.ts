import type { GoogleGenAI } from "@google/genai";
import { withReplayFallback } from "../replay";
import type { WireCall, WireFormat, WireReply } from "../wire-format";
import { inspectGeminiError, isReplayRefusal, toGeminiError } from "./errors";
import { buildRequest } from "./request";
import { readReply } from "./stream";

/** One client serves every call, because its constructor prints warnings about Google's environment variables. */
let client: GoogleGenAI | undefined;

/** Google's `generateContent`. Its prompt cache is implicit, and needs only that each request extends the last. */
export const geminiFormat: WireFormat = {
  name: "gemini",
  inspectError: inspectGeminiError,
  send: withReplayFallback(requestReply, isReplayRefusal),
};

async function requestReply(call: WireCall): Promise<WireReply> {
  const sdk = await import("@google/genai");
  client ??= new sdk.GoogleGenAI({ apiKey: "unused", vertexai: false });
  const { model, contents, config } = buildRequest(call, sdk);
  const httpOptions = { baseUrl: toVersionedUrl(call.baseUrl), apiVersion: "", fetch: createFetch(call) };
  // The SDK would continue a long reply with further requests, which are billed before any budget is checked.
  const options = { httpOptions, abortSignal: call.signal, automaticContinuation: false };
  try {
    const chunks = await client.models.generateContentStream({ model, contents, config: { ...config, ...options } });
    return await readReply(chunks, call);
  } catch (error) {
    // The SDK reports an error in mid-stream as a few words followed by the error's JSON.
    if (error instanceof sdk.ApiError) throw toGeminiError(error.message.replace(/^[^{]*/, ""), error, call.baseUrl);
    throw error;
  }
}

/** Accepts an address with or without a version, and that of Google's OpenAI-compatible API. */
export function toVersionedUrl(baseUrl: string): string {
  const url = baseUrl.replace(/\/+$/, "").replace(/(\/v1\w*)\/openai$/, "$1");
  return /\/v1(alpha|beta)?$/.test(url) ? url : `${url}/v1beta`;
}

export function buildGeminiHeaders(apiKey: string | undefined): Record<string, string> {
  return apiKey ? { "x-goog-api-key": apiKey } : {};
}

/** Refusals are read here, since the SDK drops their headers and wraps their JSON in more JSON. */
function createFetch({ fetchWith, apiKey, baseUrl }: WireCall): typeof fetch {
  const fetchWithKey = fetchWith(buildGeminiHeaders(apiKey));
  return async (url, init) => {
    const response = await fetchWithKey(url, init);
    if (!response.ok) throw toGeminiError(await response.text(), response, baseUrl);
    return response;
  };
}
