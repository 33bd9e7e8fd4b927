import { anthropicFormat } from "./anthropic/format";
import { chatFormat } from "./chat/format";
import { geminiFormat } from "./gemini/format";
import { responsesFormat } from "./responses/format";
import type { WireFormat } from "./wire-format";

const FORMATS = { chat: chatFormat, responses: responsesFormat, anthropic: anthropicFormat, gemini: geminiFormat };
const OPENAI_ADDRESS = /^([\w-]+\.)?api\.openai\.com\/|^[\w.-]+\.azure\.com\/openai\/v1\b/;
const OPENAI_REASONING_MODEL = /^(gpt-(?!35)([5-9]|\d\d)|o[1-9]|codex)/;

/** With `auto`, the format follows from the address. Any server that is not known here is sent chat completions. */
export function chooseFormat(api: WireFormat["name"] | "auto", baseUrl: string, model: string): WireFormat {
  if (api !== "auto") return FORMATS[api];
  const { hostname, pathname } = new URL(baseUrl);
  if (hostname === "api.anthropic.com" || /\/anthropic(\/v1)?\/?$/.test(pathname)) return anthropicFormat;
  if (hostname === "generativelanguage.googleapis.com") return geminiFormat;
  // OpenAI's older models, and other makers' models on Azure, have no reasoning to replay and work as they are.
  return OPENAI_ADDRESS.test(hostname + pathname) && OPENAI_REASONING_MODEL.test(model) ? responsesFormat : chatFormat;
}
