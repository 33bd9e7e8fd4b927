import { createOpenAiClient } from "../openai-client";
import { withReplayFallback } from "../replay";
import type { WireCall, WireFormat, WireReply } from "../wire-format";
import { findRefusedPart, inspectResponsesError, isReplayRefusal } from "./errors";
import { buildRequest, type OptionalPart } from "./request";
import { readReply } from "./stream";

/**
 * The parameters that each address, model and role has refused. A name does not tell whether a model reasons, since
 * Azure's users choose their own, and only a verified organisation may ask for summaries.
 */
const refusedParameters = new Map<string, OptionalPart[]>();

/** OpenAI's Responses API. Nothing is stored at the provider, so each request carries the whole session. */
export const responsesFormat: WireFormat = {
  name: "responses",
  inspectError: inspectResponsesError,
  send: withReplayFallback(requestWithAcceptedParts, isReplayRefusal),
};

async function requestWithAcceptedParts(call: WireCall): Promise<WireReply> {
  const key = `${call.baseUrl} ${call.model} ${call.role}`;
  const omitted = new Set(refusedParameters.get(key));
  for (;;) {
    try {
      return await requestReply(call, omitted);
    } catch (error) {
      const part = findRefusedPart(error);
      if (!part || omitted.has(part)) throw error;
      refusedParameters.set(key, [...omitted.add(part)]);
    }
  }
}

async function requestReply(call: WireCall, omitted: ReadonlySet<OptionalPart>): Promise<WireReply> {
  const { data, response } = await createOpenAiClient(call)
    .responses.create(buildRequest(call, omitted), { signal: call.signal })
    .withResponse();
  return readReply(data, response.headers, call.onOutput);
}
