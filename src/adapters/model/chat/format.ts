import { getErrorMessage } from "../../../lib/errors";
import { createOpenAiClient, inspectOpenAiError } from "../openai-client";
import { withReplayFallback } from "../replay";
import type { WireCall, WireFormat, WireReply } from "../wire-format";
import { findQuirks, type Quirks } from "./quirks";
import { buildRequest } from "./request";
import { StreamedReply } from "./stream";
import { toWireUsage } from "./usage";

const ENDINGS: Partial<Record<string, WireReply["ending"]>> = {
  length: "cutOff",
  content_filter: "filtered",
  insufficient_system_resource: "aborted",
  aborted: "aborted",
  error: "aborted",
};

/** OpenAI's chat completions, which most other providers and local servers speak too. */
export const chatFormat: WireFormat = {
  name: "chat",
  inspectError: inspectOpenAiError,
  send: withReplayFallback(requestWithSignaturesIfNeeded, (error) => isRefusalOf(/signature|encrypted/i, error)),
};

/** Gemini behind a gateway is known only by its refusal of a call that has no signature. */
async function requestWithSignaturesIfNeeded(call: WireCall): Promise<WireReply> {
  const quirks = findQuirks(call);
  try {
    return await requestReply(call, quirks);
  } catch (error) {
    if (quirks.needsSignatures || !isRefusalOf(/missing.*thought.signature/i, error)) throw error;
    return requestReply(call, { ...quirks, needsSignatures: true });
  }
}

function isRefusalOf(subject: RegExp, error: unknown): boolean {
  return inspectOpenAiError(error).status === 400 && subject.test(getErrorMessage(error));
}

async function requestReply(call: WireCall, quirks: Quirks): Promise<WireReply> {
  const reply = new StreamedReply(call.onOutput);
  const { completions } = createOpenAiClient(call).chat;
  for await (const chunk of await completions.create(buildRequest(call, quirks), { signal: call.signal }))
    reply.addChunk(chunk);
  const { text, reasoning, calls, replay, usage, finishReason } = reply;
  const ending = finishReason === undefined ? undefined : (ENDINGS[finishReason] ?? "complete");
  return { text, reasoning, calls, replay, ending, usage: toWireUsage(usage) };
}
