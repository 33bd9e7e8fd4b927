import OpenAI, { APIError } from "openai";
import type {
  ChatCompletionCreateParamsStreaming,
  ChatCompletionMessageParam,
} from "openai/resources/chat/completions";
import type { Completion, ModelMessage } from "../../../domain/sessions/model";
import { type Model, ModelError, type ModelRequest } from "../../../ports/model";
import { DEEPSEEK_URL, quirksOf, spendOf, type TokenPrices } from "../endpoint";
import { toModelError } from "../errors";
import { ChatChunk, StreamedReply } from "./stream";

export interface ModelEndpoint {
  baseUrl: string;
  apiKey: string | undefined;
  models: Record<ModelRequest["role"], string>;
  prices: Partial<Record<string, TokenPrices>>;
  idleTimeoutMs: number;
}

/** Any server that speaks OpenAI's chat completions. It makes one attempt per call. */
export function createChatCompletionsModel(endpoint: ModelEndpoint): Model {
  const { baseUrl, apiKey } = endpoint;
  const problem = (): string | undefined => {
    if (apiKey && !/^[!-~]+$/.test(apiKey))
      return "The API key holds a space or another character that no key has. Set it again.";
    if (!apiKey && new URL(baseUrl).origin === DEEPSEEK_URL)
      return "No model is set up yet. Give a DeepSeek API key, or choose another provider.";
    return undefined;
  };
  return {
    findSetupProblem: problem,
    async complete(request: ModelRequest, signal: AbortSignal): Promise<Completion> {
      const known = problem();
      if (known) throw new ModelError("setup", known);
      const model = request.model ?? endpoint.models[request.role];
      const idle = new AbortController();
      const timer = setTimeout(() => idle.abort(), endpoint.idleTimeoutMs);
      let webPage: Response | undefined;
      const onResponse = (response: Response): void => {
        if (response.headers.get("content-type")?.startsWith("text/html")) webPage = response;
      };
      try {
        const reply = new StreamedReply();
        const stream = await createClient(endpoint, onResponse, () => timer.refresh()).chat.completions.create(
          buildChatRequest(request, model),
          {
            signal: AbortSignal.any([signal, idle.signal]),
          },
        );
        for await (const chunk of stream) {
          // Some servers label their stream as HTML.
          webPage = undefined;
          reply.add(ChatChunk.parse(chunk));
        }
        return toCompletion(reply, model, endpoint);
      } catch (error) {
        signal.throwIfAborted();
        if (idle.signal.aborted)
          throw new ModelError(
            "transient",
            `${new URL(baseUrl).host} sent nothing for ${endpoint.idleTimeoutMs / 1000} s.`,
          );
        throw toModelError(webPage ? webPageError(baseUrl, webPage) : error, { baseUrl, model, apiKey });
      } finally {
        clearTimeout(timer);
      }
    },
  };
}

/** A gateway in front of a model also answers with pages, whose status means what the model's would. */
function webPageError(baseUrl: string, { ok, status, headers }: Response): Error {
  if (!ok && ![400, 404, 405].includes(status)) return new APIError(status, undefined, "with a web page", headers);
  return new ModelError(
    "setup",
    `${baseUrl} serves a web page, not a model's API. Give the API's address, which usually ends in /v1.`,
  );
}

function createClient(
  { baseUrl, apiKey, idleTimeoutMs }: ModelEndpoint,
  onResponse: (response: Response) => void,
  onBytes: () => void,
): OpenAI {
  return new OpenAI({
    baseURL: baseUrl,
    apiKey: "unused",
    maxRetries: 0,
    timeout: idleTimeoutMs * 2,
    logLevel: "off",
    async fetch(url, init): Promise<Response> {
      // The SDK's headers take credentials for OpenAI from the environment, and those must not reach another server.
      const headers = {
        "content-type": "application/json",
        "user-agent": "superagent",
        ...(apiKey && { authorization: `Bearer ${apiKey}` }),
      };
      const response = await fetch(url, { ...init, headers });
      onResponse(response);
      // Watch raw bytes: a queued request gets keep-alive comments, which the SDK's iterator never shows.
      const watched = new TransformStream<Uint8Array, Uint8Array>({
        transform(bytes, controller): void {
          onBytes();
          controller.enqueue(bytes);
        },
      });
      return new Response(response.body?.pipeThrough(watched), response);
    },
  });
}

function buildChatRequest({ role, messages, tools }: ModelRequest, model: string): ChatCompletionCreateParamsStreaming {
  const toolFields = {
    tools: tools.map((tool) => ({ type: "function" as const, function: tool })),
    ...(role === "router" && quirksOf(model).router),
  };
  return {
    model,
    messages: messages.map((message) => toChatMessage(message, model)),
    ...(tools.length > 0 && toolFields),
    stream: true,
    stream_options: { include_usage: true },
  };
}

function toChatMessage(message: ModelMessage, model: string): ChatCompletionMessageParam {
  if (message.role === "tool") return { role: "tool", tool_call_id: message.call, content: message.text || "(empty)" };
  if (message.role === "user" && message.pictures?.length) {
    const pictures = message.pictures.map(({ type, base64 }) => ({
      type: "image_url" as const,
      image_url: { url: `data:${type};base64,${base64}` },
    }));
    return { role: "user", content: [{ type: "text", text: message.text }, ...pictures] };
  }
  if (message.role !== "assistant") return { role: message.role, content: message.text };
  const { text, calls, reasoning } = message;
  return {
    role: "assistant",
    content: text,
    ...(quirksOf(model).demandsReasoning && { reasoning_content: "" }),
    // Another model's reasoning, from before a change of settings, would be an unknown field here.
    ...(reasoning && message.model === model && { [reasoning.field]: reasoning.text }),
    ...(calls.length > 0 && { tool_calls: calls.map(({ id, ...call }) => ({ id, type: "function", function: call })) }),
  };
}

function toCompletion(reply: StreamedReply, model: string, { baseUrl, prices }: ModelEndpoint): Completion {
  const { host } = new URL(baseUrl);
  const { text, reasoning, calls, usage, finishReason } = reply;
  // A stream that is cut, or aborted, ends without an error.
  if (!finishReason) throw new ModelError("transient", `The reply from ${host} ended before it was complete.`);
  if (finishReason === "content_filter")
    throw new ModelError("rejected", `${host} withheld the reply under its content filter.`);
  if (["insufficient_system_resource", "aborted", "error"].includes(finishReason)) {
    throw new ModelError("transient", `${host} gave up on the reply (${finishReason}).`);
  }
  return { model, text, reasoning, calls, cutOff: finishReason === "length", spend: spendOf(usage, prices[model]) };
}
