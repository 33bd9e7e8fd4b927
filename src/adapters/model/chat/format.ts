import { getErrorMessage } from "../../../lib/errors";
import { createOpenAiClient, inspectOpenAiError } from "../openai-client";
import { withoutReplays } from "../replay";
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
  async send(call) {
    const quirks = findQuirks(call);
    try {
      return await requestReply(call, quirks);
    } catch (error) {
      const reason = getErrorMessage(error);
      if (inspectOpenAiError(error).status !== 400 || !/signature|encrypted/i.test(reason)) throw error;
      // Gemini behind a gateway is known only by such a refusal.
      const needsSignatures = quirks.needsSignatures ?? /thought.signature/i.test(reason);
      return requestReply(withoutReplays(call), { ...quirks, needsSignatures });
    }
  },
};

async function requestReply(call: WireCall, quirks: Quirks): Promise<WireReply> {
  const reply = new StreamedReply();
  const { completions } = createOpenAiClient(call).chat;
  for await (const chunk of await completions.create(buildRequest(call, quirks), { signal: call.signal }))
    reply.addChunk(chunk);
  const { text, reasoning, calls, replay, usage, finishReason } = reply;
  const ending = finishReason === undefined ? undefined : (ENDINGS[finishReason] ?? "complete");
  return { text, reasoning, calls, replay, ending, usage: toWireUsage(usage) };
}
