import type { GenerateContentResponse, GenerateContentResponseUsageMetadata, Part } from "@google/genai";
import type { ToolSpec } from "../../../domain/sessions/model";
import type { WireCall, WireReply, WireUsage } from "../wire-format";
import { toFunctionName } from "./contents";
import type { GeminiReplay } from "./replay";

const ENDINGS: Partial<Record<string, WireReply["ending"]>> = {
  STOP: "complete",
  MAX_TOKENS: "cutOff",
  CONTINUATION: "cutOff",
  SAFETY: "filtered",
  RECITATION: "filtered",
  LANGUAGE: "filtered",
  BLOCKLIST: "filtered",
  PROHIBITED_CONTENT: "filtered",
  SPII: "filtered",
  IMAGE_SAFETY: "filtered",
};

/** With these finish reasons the model wrote a call that is not valid, and Gemini withheld it. */
const INVALID_CALL_REASONS = ["MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL"];

export async function readReply(
  chunks: AsyncIterable<GenerateContentResponse>,
  { tools, onOutput }: WireCall,
): Promise<WireReply> {
  const parts: Part[] = [];
  let finishReason: string | undefined;
  let usage: WireUsage = { inputTokens: 0, cachedTokens: 0, outputTokens: 0 };
  for await (const { candidates, promptFeedback, usageMetadata } of chunks) {
    if (usageMetadata) usage = readGeminiUsage(usageMetadata);
    if (promptFeedback?.blockReason) return { text: "", calls: [], ending: "filtered", usage };
    for (const part of candidates?.[0]?.content?.parts ?? []) {
      parts.push(part);
      onOutput(part.functionCall ? JSON.stringify(part.functionCall) : (part.text ?? ""), usage);
    }
    finishReason = candidates?.[0]?.finishReason ?? finishReason;
  }
  // An empty reply is paid for and asked for again, whereas the text before the call would pass for a final answer.
  if (finishReason && INVALID_CALL_REASONS.includes(finishReason))
    return { text: "", calls: [], ending: "complete", usage };
  const ending = finishReason === undefined ? undefined : (ENDINGS[finishReason] ?? "aborted");
  return { ...joinParts(parts, tools), ending, usage };
}

function joinParts(parts: Part[], tools: ToolSpec[]): Omit<WireReply, "ending" | "usage"> {
  const joinText = (some: Part[]): string => some.map(({ text }) => text ?? "").join("");
  const thoughts = joinText(parts.filter(({ thought }) => thought));
  const callParts = parts.filter(({ functionCall }) => functionCall);
  const signatures: GeminiReplay = {
    text: parts.findLast(({ functionCall, thoughtSignature }) => !functionCall && thoughtSignature)?.thoughtSignature,
    calls: callParts.map(({ thoughtSignature }) => thoughtSignature ?? null),
  };
  return {
    text: joinText(parts.filter(({ thought }) => !thought)),
    reasoning: thoughts ? { field: "thought", text: thoughts } : undefined,
    calls: callParts.map(({ functionCall: { id = "", name = "", args = {} } = {} }) => ({
      id,
      name: tools.find((tool) => toFunctionName(tool.name) === name)?.name ?? name,
      arguments: JSON.stringify(args),
    })),
    replay: parts.some(({ thoughtSignature }) => thoughtSignature) ? JSON.stringify(signatures) : undefined,
  };
}

/** Each chunk has the totals so far. Thoughts are billed as output, but counted apart from it. */
export function readGeminiUsage(usage: GenerateContentResponseUsageMetadata): WireUsage {
  return {
    inputTokens: usage.promptTokenCount ?? 0,
    cachedTokens: usage.cachedContentTokenCount ?? 0,
    outputTokens: (usage.candidatesTokenCount ?? 0) + (usage.thoughtsTokenCount ?? 0),
  };
}
