import { buildAnthropicHeaders } from "../../model/anthropic/format";
import { readAnthropicUsage } from "../../model/anthropic/stream";
import { ChatUsage, toWireUsage } from "../../model/chat/usage";
import { toBearerHeader, toRootUrl } from "../../model/endpoint";
import { buildGeminiHeaders, toVersionedUrl } from "../../model/gemini/format";
import { readGeminiUsage } from "../../model/gemini/stream";
import { readResponsesUsage } from "../../model/responses/stream";
import type { WireFormat, WireUsage } from "../../model/wire-format";

export type JsonObject = Partial<Record<string, unknown>>;

/** What the proxy must know of one wire format. */
export interface ProxiedFormat {
  /** Matches the paths that are served, without their version. A group named `free` marks a call that costs nothing. */
  paths: RegExp;
  toUrl(baseUrl: string, path: string): string;
  buildHeaders(baseUrl: string, apiKey: string | undefined): Record<string, string>;
  /** Names what a declared tool is. */
  listToolKinds(tool: JsonObject): unknown[];
  /** The agent runs these kinds of tool itself. The provider would run any other, outside the sandbox. */
  localTools: RegExp;
  /** These fields make the provider reach the web, read what the account has stored, or work after the reply. */
  refusedFields: string[];
  /** Returns fields that make the provider report its usage. */
  askForUsage?(body: JsonObject): JsonObject;
  readUsage(usage: object): WireUsage;
}

const OPENAI = {
  toUrl: (baseUrl, path) => baseUrl.replace(/\/+$/, "") + path,
  buildHeaders: (_baseUrl, apiKey) => toBearerHeader(apiKey),
  listToolKinds: ({ type }) => [type],
} satisfies Partial<ProxiedFormat>;

export const PROXIED_FORMATS: Record<WireFormat["name"], ProxiedFormat> = {
  anthropic: {
    paths: /^\/messages(?<free>\/count_tokens)?$/,
    toUrl: (baseUrl, path) => `${toRootUrl(baseUrl)}/v1${path}`,
    buildHeaders: buildAnthropicHeaders,
    listToolKinds: ({ type }) => [type ?? "custom"],
    localTools: /^(custom|(bash|text_editor|memory)_\d+)$/,
    refusedFields: ["mcp_servers", "container", "plugins"],
    readUsage: readAnthropicUsage,
  },
  responses: {
    ...OPENAI,
    paths: /^\/responses(\/compact)?$/,
    localTools: /^(function|custom|namespace|local_shell|apply_patch|tool_search)$/,
    refusedFields: ["background", "conversation", "prompt", "plugins"],
    readUsage: readResponsesUsage,
  },
  chat: {
    ...OPENAI,
    paths: /^\/chat\/completions$/,
    localTools: /^(function|custom)$/,
    refusedFields: ["web_search_options", "search_parameters", "enable_search", "plugins", "models"],
    askForUsage: ({ stream }) => (stream ? { stream_options: { include_usage: true } } : {}),
    readUsage: (usage) => toWireUsage(ChatUsage.safeParse(usage).data ?? {}),
  },
  gemini: {
    paths: /^\/models\/(?<model>[\w.-]+):(generateContent|streamGenerateContent|(?<free>countTokens))$/,
    toUrl: (baseUrl, path) => toVersionedUrl(baseUrl) + path + (path.includes(":stream") ? "?alt=sse" : ""),
    buildHeaders: (_baseUrl, apiKey) => buildGeminiHeaders(apiKey),
    listToolKinds: Object.keys,
    localTools: /^function(Declarations|_declarations)$/,
    refusedFields: ["cachedContent", "cached_content", "generateContentRequest", "generate_content_request"],
    readUsage: readGeminiUsage,
  },
};

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
