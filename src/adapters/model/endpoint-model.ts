import { randomUUID } from "node:crypto";
import type { Completion, ModelMessage, ToolCall } from "../../domain/sessions/model";
import { moveThinkingToReasoning } from "../../domain/sessions/reply-text";
import { waitForOwnTurn } from "../../lib/event-loop";
import { type Model, ModelError } from "../../ports/model";
import { findEndpointProblem, type ModelEndpoint } from "./endpoint";
import { toModelError, webPageError } from "./errors";
import { findListedWindow } from "./price-table";
import { priceModelCall, priceUnfinishedCall } from "./prices";
import { dropReplay } from "./replay";
import { WatchedFetch } from "./watched-fetch";
import type { WireCall, WireFormat, WireReply, WireUsage } from "./wire-format";

/** A local server sends nothing while it reads a request, which on a processor can take minutes. */
const SLOW_MODEL_ADVICE = "If the model is only slow, raise superagent.model.idleTimeoutSeconds.";
const NO_USAGE: WireUsage = { inputTokens: 0, cachedTokens: 0, outputTokens: 0 };

/** A model at an address that speaks the given format. It makes one attempt for each call. */
export function createWireModel(endpoint: ModelEndpoint, format: WireFormat): Model {
  const { baseUrl, apiKey, idleTimeoutMs } = endpoint;
  return {
    findSetupProblem: () => findEndpointProblem(endpoint),
    findWindowTokens: (model) => findListedWindow(model, baseUrl),
    async complete(request, signal): Promise<Completion> {
      const problem = findEndpointProblem(endpoint);
      if (problem) throw new ModelError("setup", problem);
      await waitForOwnTurn();
      const { host } = new URL(baseUrl);
      const model = request.model ?? endpoint.models[request.role];
      const source = `${format.name} ${host} ${model}`;
      const messages = request.messages.map((message) => dropForeignReplay(message, source));
      const watched = new WatchedFetch(idleTimeoutMs);
      const received: { text: string; usage: WireUsage } = { text: "", usage: NO_USAGE };
      const onOutput: WireCall["onOutput"] = (piece, usage = received.usage) => {
        received.text += piece;
        received.usage = usage;
      };
      try {
        const call = { ...request, messages, model, baseUrl, apiKey, onOutput, fetchWith: watched.fetchWith };
        const reply = await format.send({ ...call, signal: AbortSignal.any([signal, watched.idle]) });
        received.usage = reply.usage;
        requireWholeReply(reply, host);
        await waitForOwnTurn();
        const spend = await priceModelCall(request, reply, model, endpoint);
        const { text, reasoning, calls, replay, ending } = moveThinkingToReasoning(reply);
        return {
          ...{ model, text, reasoning, calls: withUniqueIds(calls), cutOff: ending === "cutOff" },
          replay: replay === undefined ? undefined : { source, json: replay },
          spend,
        };
      } catch (error) {
        signal.throwIfAborted();
        const failure = watched.webPage
          ? webPageError(baseUrl, watched.webPage)
          : { error, ...format.inspectError(error) };
        const cause = watched.idle.aborted
          ? new ModelError("transient", `${host} sent nothing for ${idleTimeoutMs / 1000} s. ${SLOW_MODEL_ADVICE}`)
          : toModelError({ ...failure, model }, endpoint);
        // With no output, the request may never have reached a model. Anthropic counts one token at a reply's start.
        if (received.text || received.usage.outputTokens > 1)
          cause.billed = { model, spend: await priceUnfinishedCall(request, received, model, endpoint) };
        throw cause;
      } finally {
        watched.close();
      }
    },
  };
}

/** A provider rejects signatures that another provider or another model has made. */
function dropForeignReplay(message: ModelMessage, source: string): ModelMessage {
  return message.role === "assistant" && message.replay?.source === source ? message : dropReplay(message);
}

function requireWholeReply({ ending }: WireReply, host: string): void {
  // A stream that is cut or aborted can end without an error, so only the missing ending shows it.
  if (!ending) throw new ModelError("transient", `The reply from ${host} ended before it was complete.`);
  if (ending === "filtered") throw new ModelError("rejected", `${host} withheld the reply under its content filter.`);
  if (ending === "aborted") throw new ModelError("transient", `${host} gave up on the reply.`);
}

function withUniqueIds(calls: ToolCall[]): ToolCall[] {
  return calls.map((call, position) => {
    const isUnique = call.id !== "" && calls.findIndex(({ id }) => id === call.id) === position;
    return isUnique ? call : { ...call, id: `call_${randomUUID().replaceAll("-", "").slice(0, 24)}` };
  });
}
