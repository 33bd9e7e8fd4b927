import { createHash } from "node:crypto";
import { expect, onTestFinished } from "vitest";
import { followScript, serve } from "../endpoint";

// Unless its source quotes the service, an error's wording is unchecked.

const MIN_CACHED_TOKENS = 1024;
/** The codes for 401 and 404 are unchecked. */
const ERROR_CODES = { 401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded" };

const hash = (...parts) => createHash("sha256").update(JSON.stringify(parts)).digest("hex");
const encrypt = (model, id) => `gAAAAA${hash(model, id)}`;
const countTokens = (value) => Math.ceil(JSON.stringify(value).length / 4);
const fault = (message, param = null, code = null, status = 400) => ({ status, message, param, code });

/**
 * A scripted model behind OpenAI's Responses API, also at Azure's path. A model reasons unless its name starts with
 * `gpt-4`. An invalid request is refused and fails the test. A parameter that only this model or this account cannot
 * use is refused without failing the test, since a client cannot know that before it asks.
 */
export async function startResponses({ key, isVerified = true, ...script } = {}) {
  const { requests, answer } = followScript(script);
  const received = [];
  const faults = [];
  const cache = new Set();
  const { url } = await serve(async (request, response, headers) => {
    received.push(request);
    if (key && headers.authorization !== `Bearer ${key}`)
      return refuse(response, fault("Incorrect API key provided.", null, "invalid_api_key", 401));
    const invalid = findPathFault(response.req.url) ?? findToolFault(request) ?? findInputFault(request);
    if (invalid) faults.push(invalid.message);
    const refusal = invalid ?? findUnsupported(request, isVerified);
    if (refusal) return refuse(response, refusal);
    const reply = await answer(toChatRequest(request));
    // An empty balance is a 429: github.com/plexpt/chatgpt-java/issues/249. Its newer code is
    // `credit_balance_exhausted`: learn.microsoft.com/microsoft-cloud/dev/dev-proxy/concepts/openai-insufficient-quota
    if (reply.status === 402) return refuse(response, fault(reply.message, null, "insufficient_quota", 429));
    if (reply.status) return refuse(response, fault(reply.message, null, ERROR_CODES[reply.status], reply.status));
    const output = toOutput(request, reply);
    const events = toEvents(output, reply, measureUsage(request, output, reply, cache));
    sendEvents(response, reply.cut ? events.slice(0, Math.ceil(events.length / 2)) : events);
  });
  onTestFinished(() => expect(faults).toEqual([]));
  return { url, requests, received, faults };
}

export function sendEvents(response, events, headers = {}) {
  response.writeHead(200, { "content-type": "text/event-stream", ...headers });
  for (const [sequence_number, event] of events.entries())
    response.write(`event: ${event.type}\ndata: ${JSON.stringify({ ...event, sequence_number })}\n\n`);
  response.end();
}

function refuse(response, { status, ...error }) {
  response.writeHead(status, { "content-type": "application/json" });
  response.end(JSON.stringify({ error: { ...error, type: status >= 500 ? "server_error" : "invalid_request_error" } }));
}

// Azure's path: learn.microsoft.com/azure/foundry/openai/api-version-lifecycle
const findPathFault = (path) =>
  /^(\/openai)?\/v1\/responses$/.test(path) ? undefined : fault(`Invalid URL (POST ${path})`, null, null, 404);

const canReason = (model) => !model.startsWith("gpt-4");

function findUnsupported({ model, include, reasoning }, isVerified) {
  // github.com/NousResearch/hermes-agent/pull/24234. That the error names `include` as its `param` is unchecked.
  if (!canReason(model) && include?.includes("reasoning.encrypted_content"))
    return fault("Encrypted content is not supported with this model.", "include");
  // github.com/BoundaryML/baml/pull/2708
  if (!canReason(model) && reasoning?.effort) {
    const message = "Unsupported parameter: 'reasoning.effort' is not supported with this model.";
    return fault(message, "reasoning.effort", "unsupported_parameter");
  }
  // github.com/continuedev/continue/issues/12031
  if (!isVerified && reasoning?.summary) {
    const message = "Your organization must be verified to generate reasoning summaries.";
    return fault(message, "reasoning.summary", "unsupported_value");
  }
}

function findToolFault({ tools = [] }) {
  for (const [index, { name, parameters, strict }] of tools.entries()) {
    // `name` is required at the top of a tool: FunctionTool in the openai package.
    if (!name) return missing(`tools[${index}].name`);
    const problem = findSchemaProblem(parameters, strict);
    const message = `Invalid schema for function '${name}': ${problem}.`;
    if (problem) return fault(message, `tools[${index}].parameters`, "invalid_function_parameters");
  }
}

function findSchemaProblem(schema, strict) {
  // github.com/langchain-ai/langchainjs/issues/9804
  if (schema.type !== "object" || ["oneOf", "anyOf", "allOf", "enum", "not"].some((keyword) => keyword in schema))
    return "schema must have type 'object' and not have 'oneOf'/'anyOf'/'allOf'/'enum'/'not' at the top level";
  // Both of these: github.com/bnb-chain/bnbchain-mcp/issues/68
  if (!schema.properties) return "In context=(), object schema missing properties";
  if (lacksItems(schema)) return "array schema missing items";
  // github.com/langchain-ai/langchain/pull/32930. With `strict` left out, the real service makes every property
  // required instead of refusing: spybara.com/openai/api/history/docs/en/2026-03-31-1624..2026-04-01-0553
  if (strict !== false && Object.keys(schema.properties).some((name) => !schema.required?.includes(name)))
    return "In context=(), 'required' is required to be supplied and to be an array including every key in properties";
}

const lacksItems = (schema) =>
  schema instanceof Object &&
  (([schema.type].flat().includes("array") && !schema.items) || Object.values(schema).some(lacksItems));

const missing = (param) => fault(`Missing required parameter: '${param}'.`, param, "missing_required_parameter");

function findInputFault({ model, input }) {
  const itemFault = input.map((item, index) => findItemFault(item, `input[${index}]`, input[index + 1], model));
  if (itemFault.some(Boolean)) return itemFault.find(Boolean);
  // Each call is paired with its output by `call_id`: github.com/james-6-23/codex2api/issues/414 and
  // github.com/openai/openai-agents-python/issues/673
  const open = new Set();
  for (const { type, call_id } of input) {
    if (type === "function_call") open.add(call_id);
    if (type === "function_call_output" && !open.delete(call_id))
      return fault(`No tool call found for function call output with call_id ${call_id}.`, "input");
  }
  if (open.size > 0) return fault(`No tool output found for function call ${[...open][0]}.`, "input");
}

function findItemFault(item, path, next, model) {
  // github.com/continuedev/continue/issues/9101 shows it for a reasoning item. For other items it is unchecked.
  if (item.id && !item.encrypted_content) {
    const message = `Item with id '${item.id}' not found. Items are not persisted when \`store\` is set to false.`;
    return fault(message, "input", null, 404);
  }
  if (item.type === "reasoning") return findReasoningFault(item, path, next, model);
  // github.com/AnswerDotAI/fastllm/issues/45
  if (item.call_id?.length > 64) {
    const message = `Invalid '${path}.call_id': string too long. Expected a string with maximum length 64, but got a string with length ${item.call_id.length} instead.`;
    return fault(message, `${path}.call_id`, "string_above_max_length");
  }
  // github.com/NousResearch/hermes-agent/issues/31666
  if (item.type === "function_call" && !/^[\w-]+$/.test(item.name)) {
    const message = `Invalid '${path}.name': string does not match pattern. Expected a string that matches the pattern '^[a-zA-Z0-9_-]+$'.`;
    return fault(message, `${path}.name`, "invalid_value");
  }
  // ResponseInputContent and ResponseOutputMessage in the openai package.
  const types = item.role === "assistant" ? ["output_text", "refusal"] : ["input_text", "input_image", "input_file"];
  const part = Array.isArray(item.content) && item.content.find(({ type }) => !types.includes(type));
  if (part) return fault(`Invalid value: '${part.type}'.`, `${path}.content`, "invalid_value");
}

function findReasoningFault({ id, summary, encrypted_content }, path, next, model) {
  // ResponseReasoningItem in the openai package.
  if (!summary) return missing(`${path}.summary`);
  // github.com/pydantic/pydantic-ai/issues/7185 shows that the content is bound to the id.
  // That it is bound to the model too is unchecked.
  if (encrypted_content !== encrypt(model, id))
    return fault(`The encrypted content for item ${id} could not be verified.`, null, "invalid_encrypted_content");
  // github.com/continuedev/continue/issues/8933
  if (next?.role !== "assistant" && !["reasoning", "function_call"].includes(next?.type))
    return fault(`Item '${id}' of type 'reasoning' was provided without its required following item.`, "input");
}

function toChatRequest({ model, input, tools }) {
  const messages = [];
  for (const { type, role, content, call_id, output, name, arguments: json } of input) {
    if (role) messages.push({ role, content: toChatContent(content) });
    if (type === "function_call_output") messages.push({ role: "tool", tool_call_id: call_id, content: output });
    if (type !== "function_call") continue;
    if (messages.at(-1)?.role !== "assistant") messages.push({ role: "assistant", content: "" });
    (messages.at(-1).tool_calls ??= []).push({ id: call_id, type: "function", function: { name, arguments: json } });
  }
  const toChatTool = ({ type, name, description, parameters }) => ({
    type,
    function: { name, description, parameters },
  });
  return { model, messages, tools: tools?.map(toChatTool) };
}

function toChatContent(content) {
  if (typeof content === "string") return content;
  if (content.every((part) => "text" in part)) return content.map(({ text }) => text).join("");
  return content.map(({ text, image_url: url }) =>
    url ? { type: "image_url", image_url: { url } } : { type: "text", text },
  );
}

function toOutput({ model, input, reasoning }, { text, reasoning: thought, calls = [] }) {
  const suffix = hash(input).slice(0, 16);
  const reasoningItem = {
    type: "reasoning",
    id: `rs_${suffix}`,
    summary: thought && reasoning?.summary ? [{ type: "summary_text", text: thought }] : [],
    encrypted_content: encrypt(model, `rs_${suffix}`),
  };
  const message = {
    type: "message",
    id: `msg_${suffix}`,
    role: "assistant",
    content: [{ type: "output_text", text, annotations: [] }],
    ...(canReason(model) && { phase: calls.length > 0 ? "commentary" : "final_answer" }),
  };
  const callItems = calls.map(([name, parameters], index) => ({
    type: "function_call",
    id: `fc_${suffix}${index}`,
    call_id: `call_${suffix}${index}`,
    name,
    arguments: typeof parameters === "string" ? parameters : JSON.stringify(parameters),
  }));
  return [canReason(model) && reasoningItem, text && message, ...callItems].filter(Boolean);
}

function toEvents(output, { finishReason }, usage) {
  const status = finishReason === "length" ? "incomplete" : "completed";
  const incomplete_details = status === "incomplete" ? { reason: "max_output_tokens" } : null;
  return [
    { type: "response.created", response: { status: "in_progress", output: [], error: null, usage: null } },
    ...output.flatMap(toItemEvents),
    { type: `response.${status}`, response: { status, output, error: null, incomplete_details, usage } },
  ];
}

function toItemEvents(item, output_index) {
  const [stream, text, empty] = {
    reasoning: ["reasoning_summary_text", item.summary?.[0]?.text ?? "", { summary: [] }],
    message: ["output_text", item.content?.[0].text, { content: [] }],
    function_call: ["function_call_arguments", item.arguments, { arguments: "" }],
  }[item.type];
  const pieces = [text.slice(0, text.length / 2), text.slice(text.length / 2)].filter(Boolean);
  return [
    { type: "response.output_item.added", output_index, item: { ...item, ...empty } },
    ...pieces.map((delta) => ({ type: `response.${stream}.delta`, output_index, item_id: item.id, delta })),
    { type: "response.output_item.done", output_index, item },
  ];
}

function measureUsage(request, output, { tokens }, cache) {
  const { input, read, written } = tokens ? { input: tokens.input, read: 0, written: 0 } : useCache(request, cache);
  return {
    input_tokens: input,
    input_tokens_details: { cached_tokens: read, cache_write_tokens: written },
    output_tokens: tokens?.output ?? countTokens(output),
  };
}

/**
 * An exact prefix of at least 1,024 tokens is cached, tools included. Before GPT-5.6 any prefix is read, in steps of
 * 128 tokens. From then on only a prefix that ended an earlier request is read, and writes are counted.
 * developers.openai.com/api/docs/guides/prompt-caching and github.com/openai/codex/issues/35300
 */
function useCache({ model, prompt_cache_key, tools = [], input }, cache) {
  const hasBreakpoints = Number(/^gpt-(\d+(\.\d+)?)/.exec(model)?.[1]) >= 5.6;
  let prefix = hash(model, prompt_cache_key);
  let total = 0;
  let read = 0;
  for (const block of [tools, ...input]) {
    prefix = hash(prefix, block);
    total += countTokens(block);
    if (total < MIN_CACHED_TOKENS) continue;
    if (cache.has(prefix)) read = hasBreakpoints ? total : total - (total % 128);
    if (!hasBreakpoints || block === input.at(-1)) cache.add(prefix);
  }
  return { input: total, read, written: hasBreakpoints && total >= MIN_CACHED_TOKENS ? total - read : 0 };
}
