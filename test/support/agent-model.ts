import { EventEmitter, on } from "node:events";
import { text as readBody } from "node:stream/consumers";
import { refuse, serveWeb } from "./endpoint";

// A scripted model for outside agents, in the four wire formats. A reply is `{ text }`, or a call of a tool:
// `{ name, namespace?, args }`, with `input` in place of `args` for a tool that takes plain text.

const listTools = (tools = [], namespace) =>
  tools.flatMap((tool) =>
    tool.type === "namespace" ? listTools(tool.tools, tool.name) : { name: tool.name, namespace },
  );

/** Every reply counts 1,000 input tokens, of which 200 are cached. */
export const AGENT_FORMATS = {
  anthropic: {
    tools: ({ tools }) => listTools(tools),
    events: ({ text, name, args }, id, output_tokens) => [
      {
        type: "message_start",
        message: {
          ...{ id: `msg_${id}`, type: "message", role: "assistant", model: "scripted", content: [] },
          usage: { input_tokens: 800, cache_read_input_tokens: 200, output_tokens: 1 },
        },
      },
      {
        type: "content_block_start",
        index: 0,
        content_block: text ? { type: "text", text: "" } : { type: "tool_use", id: `toolu_${id}`, name, input: {} },
      },
      {
        type: "content_block_delta",
        index: 0,
        delta: text ? { type: "text_delta", text } : { type: "input_json_delta", partial_json: JSON.stringify(args) },
      },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: text ? "end_turn" : "tool_use" }, usage: { output_tokens } },
      { type: "message_stop" },
    ],
  },
  responses: {
    tools: ({ tools = [], input = [] }) => listTools([...tools, ...input.flatMap((item) => item.tools ?? [])]),
    events({ text, name, namespace, args, input }, id, output_tokens) {
      const call = { id: `item_${id}`, call_id: `call_${id}`, name, namespace, status: "completed" };
      const message = { id: call.id, type: "message", role: "assistant", content: [{ type: "output_text", text }] };
      const toolCall = input
        ? { ...call, type: "custom_tool_call", input }
        : { ...call, type: "function_call", arguments: JSON.stringify(args) };
      const item = text ? message : toolCall;
      const usage = { input_tokens: 1000, input_tokens_details: { cached_tokens: 200 }, output_tokens };
      const place = { item_id: item.id, output_index: 0, content_index: 0 };
      return [
        { type: "response.created", response: { id: `resp_${id}`, created_at: 1, model: "scripted" } },
        { type: "response.output_item.added", output_index: 0, item: text ? { ...item, content: [] } : item },
        ...(text ? [{ type: "response.output_text.delta", ...place, delta: text }] : []),
        { type: "response.output_item.done", output_index: 0, item },
        {
          type: "response.completed",
          response: { id: `resp_${id}`, usage: { ...usage, total_tokens: 1000 + output_tokens } },
        },
      ];
    },
  },
  chat: {
    tools: ({ tools }) => listTools(tools?.map((tool) => tool.function)),
    events({ text, name, args }, id, completion_tokens) {
      const call = {
        index: 0,
        id: `call_${id}`,
        type: "function",
        function: { name, arguments: JSON.stringify(args) },
      };
      const usage = { prompt_tokens: 1000, prompt_tokens_details: { cached_tokens: 200 }, completion_tokens };
      return [
        { choices: [{ index: 0, delta: text ? { content: text } : { tool_calls: [call] } }] },
        { choices: [{ index: 0, delta: {}, finish_reason: text ? "stop" : "tool_calls" }], usage },
      ];
    },
  },
  gemini: {
    tools: ({ tools }) => listTools(tools?.flatMap((tool) => tool.functionDeclarations)),
    events: ({ text, name, args }, _id, candidatesTokenCount) => [
      { candidates: [{ content: { role: "model", parts: [text ? { text } : { functionCall: { name, args } }] } }] },
      {
        candidates: [{ finishReason: "STOP", content: { role: "model", parts: [{ text: "" }] } }],
        usageMetadata: { promptTokenCount: 1000, cachedContentTokenCount: 200, candidatesTokenCount },
      },
    ],
  },
};

export const toEventStream = (events) =>
  events.map((event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`).join("");

/**
 * `next` resolves to the next request that offers tools, which waits until the test calls its `answer` or `refuse`. A request on
 * the side, as for a title, is answered at once. `requests` lists all but those that only count tokens.
 */
export async function startAgentModel(api) {
  const format = AGENT_FORMATS[api];
  const arrivals = new EventEmitter();
  const queue = on(arrivals, "request");
  const requests = [];
  const { url } = await serveWeb(async (request, response) => {
    const text = await readBody(request).catch(() => "");
    if (!text) return response.writeHead(404).end();
    const sendJson = (value) =>
      response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(value));
    if (/count_?tokens/i.test(request.url)) return sendJson({ input_tokens: 1000, totalTokens: 1000 });
    const body = JSON.parse(text);
    const tools = format.tools(body);
    const id = requests.push({
      text,
      tools,
      answer,
      refuse: (message) => refuse(response, 400, message),
      headers: request.headers,
    });
    function answer(reply, outputTokens = 50) {
      const events = format.events(reply, id, outputTokens);
      if (request.url.endsWith(":generateContent")) sendJson({ ...events[1], ...events[0] });
      else response.writeHead(200, { "content-type": "text/event-stream" }).end(toEventStream(events));
    }
    if (tools.length === 0 || body.text?.format?.schema) answer({ text: '{"title":"Fix double"}' });
    else arrivals.emit("request", requests.at(-1));
  });
  return { url, requests, next: async () => (await queue.next()).value[0] };
}
