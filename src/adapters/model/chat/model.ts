import OpenAI, { APIConnectionError, APIConnectionTimeoutError, APIError } from "openai";
import type { Completion } from "../../../domain/sessions/model";
import { type Model, ModelError } from "../../../ports/model";
import { findEndpointProblem, type ModelEndpoint, priceModelCall } from "../endpoint";
import { type FailedModelCall, toModelError } from "../errors";
import { buildChatRequest } from "./request";
import { StreamedReply } from "./stream";

/** A model on any server that speaks OpenAI's chat completions. It makes one attempt for each call. */
export function createChatCompletionsModel(endpoint: ModelEndpoint): Model {
  const { baseUrl, idleTimeoutMs } = endpoint;
  return {
    findSetupProblem: () => findEndpointProblem(endpoint),
    async complete(request, signal): Promise<Completion> {
      const problem = findEndpointProblem(endpoint);
      if (problem) throw new ModelError("setup", problem);
      const model = request.model ?? endpoint.models[request.role];
      const idle = new AbortController();
      const idleTimer = setTimeout(() => idle.abort(), idleTimeoutMs);
      let webPage: Response | undefined;
      const onResponse = (response: Response): void => {
        if (response.headers.get("content-type")?.startsWith("text/html")) webPage = response;
      };
      try {
        const reply = new StreamedReply();
        const { completions } = createClient(endpoint, onResponse, () => idleTimer.refresh()).chat;
        const options = { signal: AbortSignal.any([signal, idle.signal]) };
        for await (const chunk of await completions.create(buildChatRequest(request, model), options)) {
          // Some servers label a proper stream as HTML.
          webPage = undefined;
          reply.addChunk(chunk);
        }
        return toCompletion(reply, model, endpoint);
      } catch (error) {
        signal.throwIfAborted();
        if (idle.signal.aborted)
          throw new ModelError("transient", `${new URL(baseUrl).host} sent nothing for ${idleTimeoutMs / 1000} s.`);
        throw toModelError(inspectError(webPage ? webPageError(baseUrl, webPage) : error, model), endpoint);
      } finally {
        clearTimeout(idleTimer);
      }
    },
  };
}

function createClient(endpoint: ModelEndpoint, onResponse: (response: Response) => void, onBytes: () => void): OpenAI {
  return new OpenAI({
    baseURL: endpoint.baseUrl,
    apiKey: "unused",
    maxRetries: 0,
    timeout: endpoint.idleTimeoutMs * 2,
    logLevel: "off",
    async fetch(url, init): Promise<Response> {
      // The SDK's own headers take credentials for OpenAI from the environment, which must not reach another server.
      const headers = {
        "content-type": "application/json",
        "user-agent": "superagent",
        ...(endpoint.apiKey && { authorization: `Bearer ${endpoint.apiKey}` }),
      };
      const response = await fetch(url, { ...init, headers });
      onResponse(response);
      // A queued request gets keep-alive comments, which show only in the raw bytes and not in the SDK's iterator.
      const watcher = new TransformStream<Uint8Array, Uint8Array>({
        transform(bytes, controller): void {
          onBytes();
          controller.enqueue(bytes);
        },
      });
      return new Response(response.body?.pipeThrough(watcher), response);
    },
  });
}

function toCompletion(reply: StreamedReply, model: string, endpoint: ModelEndpoint): Completion {
  const { host } = new URL(endpoint.baseUrl);
  const { text, reasoning, calls, tokens, finishReason } = reply;
  // A stream that is cut or aborted ends without an error, so only the missing finish reason shows it.
  if (!finishReason) throw new ModelError("transient", `The reply from ${host} ended before it was complete.`);
  if (finishReason === "content_filter")
    throw new ModelError("rejected", `${host} withheld the reply under its content filter.`);
  if (["insufficient_system_resource", "aborted", "error"].includes(finishReason))
    throw new ModelError("transient", `${host} gave up on the reply (${finishReason}).`);
  const spend = priceModelCall(tokens, model, endpoint);
  return { model, text, reasoning, calls, cutOff: finishReason === "length", spend };
}

/** A web page means a wrong address, unless it is a gateway's error page, whose status counts as the model's own. */
function webPageError(baseUrl: string, { ok, status, headers }: Response): Error {
  if (!ok && ![400, 404, 405].includes(status)) return new APIError(status, undefined, "with a web page", headers);
  const message = `${baseUrl} serves a web page, not a model's API. Give the API's address, which usually ends in /v1.`;
  return new ModelError("setup", message);
}

function inspectError(error: unknown, model: string): FailedModelCall {
  const { status, headers, code }: Partial<APIError> = error instanceof APIError ? (error as APIError) : {};
  const isTimeout = error instanceof APIConnectionTimeoutError;
  return { error, model, status, headers, code, isTimeout, isConnectionError: error instanceof APIConnectionError };
}
