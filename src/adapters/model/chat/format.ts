import { createOpenAiClient, inspectOpenAiError } from "../openai-client";
import type { WireFormat, WireReply } from "../wire-format";
import { buildChatRequest } from "./request";
import { StreamedReply } from "./stream";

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
    const reply = new StreamedReply();
    const { completions } = createOpenAiClient(call).chat;
    for await (const chunk of await completions.create(buildChatRequest(call, call.model), { signal: call.signal }))
      reply.addChunk(chunk);
    const { text, reasoning, calls, tokens, finishReason } = reply;
    const ending = finishReason === undefined ? undefined : (ENDINGS[finishReason] ?? "complete");
    return { text, reasoning, calls, ending, usage: tokens };
  },
};
