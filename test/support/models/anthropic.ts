import { createHash } from "node:crypto";
import { text as readBody } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { followScript, serveWeb } from "../endpoint";

// A source that starts with a slash is a page of https://platform.claude.com/docs/en.
// Unless its source quotes the service, an error's wording is unchecked.

/**
 * Any other name is one of the newest models, whose output limit is unchecked. Haiku 5.5 may in fact stop thinking.
 * Sources: /build-with-claude/thinking, /build-with-claude/thinking-troubleshooting,
 * /models/opus-5-5/whats-new-opus-5-5 and api-docs.deepseek.com/quick_start/pricing.
 */
const MODELS = [
  [/-4-5/, { thinking: ["enabled", "disabled"], maxTokens: 64_000 }],
  [/-4-6/, { thinking: ["enabled", "adaptive", "disabled"], maxTokens: 128_000 }],
  [/-4-[78]|(opus|sonnet)-5$/, { thinking: ["adaptive", "disabled"], maxTokens: 128_000 }],
  [/^deepseek/, { thinking: ["enabled", "disabled"], maxTokens: 393_216, isDeepSeek: true }],
  [/^/, { thinking: ["adaptive"], maxTokens: 128_000, bindsThinking: true }],
];

/** Source: /build-with-claude/prompt-caching. The minimum of models after version 5 is unchecked. */
const MIN_CACHED_TOKENS = [
  [/haiku-4-5|opus-4-[56]/, 4096],
  [/opus-4-7/, 2048],
  [/-4-|sonnet-5$/, 1024],
  [/^/, 512],
];

/** Source: /api/errors. */
const ERROR_TYPES = {
  401: "authentication_error",
  402: "billing_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
  529: "overloaded_error",
};

const LOOK_BACK_BLOCKS = 20;
/** About the most that a picture takes at the standard resolution. Source: /build-with-claude/vision. */
const PICTURE_TOKENS = 1600;

const digest = (...parts) => createHash("sha256").update(JSON.stringify(parts)).digest("base64");
const countTokens = (value) => Math.ceil(JSON.stringify(value).length / 4);
const toBlocks = (content = []) => (typeof content === "string" ? [{ type: "text", text: content }] : content);
const ofType = (content, type) => toBlocks(content).filter((block) => block.type === type);
const textOf = (content) =>
  ofType(content, "text")
    .map(({ text }) => text)
    .join("");

/**
 * A scripted model behind Anthropic's Messages API. It refuses what the real service refuses, and that also fails the
 * test, unless the test takes the refusal out of `faults`. A reply may also have `headers` to go with its `status`,
 * or a `streamError` with the status of an error that comes in mid-stream.
 */
export async function startAnthropic({ key, models = [], ...script } = {}) {
  const { requests, answer } = followScript(script);
  const received = [];
  const faults = [];
  const cache = new Set();
  const { url } = await serveWeb(async (request, response) => {
    const raw = await readBody(request).catch(() => undefined);
    if (raw === undefined) return;
    // The wording of these two refusals is unchecked.
    if (!/^(\/anthropic)?\/v1\/(messages$|models\?)/.test(request.url)) return refuse(response, 404, "Not Found");
    if (key && request.headers["x-api-key"] !== key) return refuse(response, 401, "invalid x-api-key");
    // @anthropic-ai/sdk, resources/models.d.ts
    if (request.method === "GET") return response.end(JSON.stringify({ data: models.map((id) => ({ id })) }));
    const body = JSON.parse(raw);
    received.push(body);
    const model = MODELS.find(([pattern]) => pattern.test(body.model))[1];
    const prompt = readPrompt(body);
    const [fault] = findFaults(body, request.headers, model, prompt);
    if (fault) {
      faults.push(fault);
      return refuse(response, 400, fault);
    }
    const reply = await answer(toChatRequest(body));
    if (reply.status) return refuse(response, reply.status, reply.message, reply.headers);
    const content = toContent(reply, body, model, prompt.at(-1).hash);
    const usage = reply.tokens
      ? { input_tokens: reply.tokens.input, output_tokens: reply.tokens.output }
      : { ...useCache(cache, prompt, body), output_tokens: countTokens(content) };
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of toEvents(reply, body, content, usage))
      response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    response.end();
  });
  onTestFinished(() => expect(faults).toEqual([]));
  return { url, requests, received, faults };
}

function toError(status, message) {
  const type = ERROR_TYPES[status] ?? (status >= 500 ? "api_error" : "invalid_request_error");
  return { type: "error", error: { type, message } };
}

function refuse(response, status, message, headers = {}) {
  response.writeHead(status, { "content-type": "application/json", ...headers });
  response.end(JSON.stringify(toError(status, message)));
}

/** Lists the blocks in the order in which the model reads them, each with the hash and size of all up to its end. */
function readPrompt({ tools = [], system, messages }) {
  const located = [
    ...[...tools, ...toBlocks(system)].map((block) => ({ block })),
    ...messages.flatMap(({ role, content }, i) =>
      toBlocks(content).map((block, j) => ({ block, role, path: `messages.${i}.content.${j}` })),
    ),
  ];
  let hash = "";
  let tokens = 0;
  return located.map(({ block: { cache_control, ...block }, role, path }) => {
    const before = hash;
    hash = digest(before, role, block);
    tokens += block.type === "image" ? PICTURE_TOKENS : countTokens(block);
    return { block, path, before, hash, tokens, isMarked: Boolean(cache_control) };
  });
}

/**
 * Only a mark writes an entry, and only from the model's minimum size. A read looks back 20 blocks from each mark.
 * Changing thinking or the tool choice voids the entries of messages. Source: /build-with-claude/prompt-caching.
 */
function useCache(cache, prompt, { model, thinking, tool_choice }) {
  const [, minCached] = MIN_CACHED_TOKENS.find(([pattern]) => pattern.test(model));
  const keyOf = ({ hash, path }) => digest(model, hash, path && [thinking, tool_choice]);
  const marks = prompt.filter(({ isMarked, tokens }) => isMarked && tokens >= minCached);
  const inReach = marks.flatMap((mark) => prompt.slice(0, prompt.indexOf(mark) + 1).slice(-LOOK_BACK_BLOCKS));
  const read = Math.max(0, ...inReach.filter((entry) => cache.has(keyOf(entry))).map(({ tokens }) => tokens));
  for (const mark of marks) cache.add(keyOf(mark));
  const marked = marks.at(-1)?.tokens ?? 0;
  return {
    input_tokens: prompt.at(-1).tokens - marked,
    cache_read_input_tokens: read,
    cache_creation_input_tokens: marked - read,
  };
}

function isThinking({ thinking }, model) {
  return thinking ? thinking.type !== "disabled" : Boolean(model.bindsThinking || model.isDeepSeek);
}

function* findFaults(body, headers, model, prompt) {
  // Sources: /api/versioning and /api/messages/create.
  if (!headers["anthropic-version"]) yield "anthropic-version: header is required";
  if (!body.max_tokens) yield "max_tokens: Field required";
  if (body.max_tokens > model.maxTokens)
    yield `max_tokens: ${body.max_tokens} > ${model.maxTokens}, which is the maximum allowed number of output tokens for ${body.model}`;
  // Source: github.com/devoxx/DevoxxGenieIDEAPlugin/issues/567.
  if (body.messages.length === 0) yield "messages: at least one message is required";
  // Source: /build-with-claude/prompt-caching.
  const marks = prompt.filter(({ isMarked }) => isMarked).length;
  if (marks > 4) yield `A maximum of 4 blocks with cache_control may be provided. Found ${marks}.`;
  yield* findThinkingFaults(body, model);
  yield* findToolFaults(body, prompt);
  yield* findMessageFaults(body, model);
  for (const entry of prompt) yield* findBlockFaults(entry, body, model);
}

function* findThinkingFaults(body, model) {
  const { thinking, tool_choice, output_config } = body;
  // Source: /build-with-claude/thinking-troubleshooting, which has other words for a refusal of `adaptive`.
  if (thinking && !model.thinking.includes(thinking.type))
    yield `"thinking.type.${thinking.type}" is not supported for this model.`;
  // Source of both rules on the budget: /build-with-claude/extended-thinking.
  if (thinking?.budget_tokens < 1024)
    yield "thinking.enabled.budget_tokens: Input should be greater than or equal to 1024";
  if (thinking?.budget_tokens >= body.max_tokens) yield "`max_tokens` must be greater than `thinking.budget_tokens`.";
  const isForced = ["any", "tool"].includes(tool_choice?.type);
  // Source: /models/opus-5-5/whats-new-opus-5-5.
  if (isForced && model.bindsThinking) yield 'tool_choice: type "tool" and "any" are not supported for this model.';
  // Source: /build-with-claude/thinking. It says so of `enabled` only, so for `adaptive` this is stricter.
  if (isForced && isThinking(body, model)) yield "Thinking may not be enabled when tool_choice forces tool use.";
  // Source: /build-with-claude/effort.
  if (output_config?.effort && /(haiku|sonnet)-4-5/.test(body.model))
    yield "This model does not support the effort parameter.";
}

function* findToolFaults({ tools = [], tool_choice }, prompt) {
  // Source: a comment in _anthropic_client.py of github.com/microsoft/autogen.
  if (tool_choice?.type === "any" && tools.length === 0)
    yield "tool_choice.any may only be specified while providing tools";
  for (const [i, { name, input_schema }] of tools.entries()) {
    // Source: github.com/bug-ops/zeph/pull/1311. /agents-and-tools/tool-use/define-tools allows only 64 characters.
    if (!/^[\w-]{1,128}$/.test(name))
      yield `tools.${i}.custom.name: String should match pattern '^[a-zA-Z0-9_-]{1,128}$'`;
    // Source: /api/messages/create.
    if (input_schema?.type !== "object") yield `tools.${i}.custom.input_schema.type: Field required`;
    // Source: github.com/anthropics/claude-code/issues/44788.
    if (input_schema.oneOf || input_schema.allOf || input_schema.anyOf)
      yield `tools.${i}.custom.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level`;
  }
  // Source: github.com/trycua/cua/issues/524.
  const uses = prompt.filter(({ block }) => block.type === "tool_use");
  const repeated = uses.find((use) => uses.find(({ block }) => block.id === use.block.id) !== use);
  if (repeated) yield `${repeated.path}: \`tool_use\` ids must be unique`;
}

function* findMessageFaults(body, model) {
  let open = [];
  for (const [i, { role, content }] of body.messages.entries()) {
    const blocks = toBlocks(content);
    // Source: /build-with-claude/mid-conversation-system-messages, by which a few models do take `system` here.
    if (!["user", "assistant"].includes(role)) yield `messages: Unexpected role "${role}".`;
    // Source: github.com/anthropics/claude-code/issues/6774.
    if (blocks.length === 0)
      yield `messages.${i}: all messages must have non-empty content except for the optional final assistant message`;
    // Source: github.com/tailcallhq/forgecode/issues/2107.
    if (blocks.at(-1).type === "thinking")
      yield `messages.${i}: The final block in an assistant message cannot be \`thinking\`.`;
    // The results come first in the very next message.
    // Sources: /agents-and-tools/tool-use/handle-tool-calls and github.com/anthropics/claude-code/issues/1237.
    const missing = open.filter((id) => !blocks.slice(0, open.length).some((block) => block.tool_use_id === id));
    if (missing.length > 0)
      yield `messages.${i - 1}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${missing.join(", ")}.`;
    // Source: github.com/router-for-me/CLIProxyAPI/issues/497.
    const stray = ofType(blocks, "tool_result").find(({ tool_use_id }) => !open.includes(tool_use_id));
    if (stray) yield `messages.${i}: unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${stray.tool_use_id}.`;
    open = ofType(blocks, "tool_use").map(({ id }) => id);
    // Source: github.com/NousResearch/hermes-agent/issues/16748.
    if (model.isDeepSeek && isThinking(body, model) && open.length > 0 && ofType(blocks, "thinking").length === 0)
      yield "The `content[].thinking` in the thinking mode must be passed back to the API.";
  }
  // Source: /api/errors, which says so of Claude 4.6 and later.
  if (body.messages.at(-1).role === "assistant")
    yield "This model does not support assistant message prefill. The conversation must end with a user message.";
}

function* findBlockFaults({ block, path, before }, body, model) {
  // Source: github.com/anthropics/claude-code/issues/59812. White space is refused in other words: issue 23369 there.
  if (block.type === "text" && !block.text.trim()) yield "messages: text content blocks must be non-empty";
  // Source: github.com/LibreChat-AI/agents/pull/153.
  if (block.type === "tool_use" && !/^[\w-]+$/.test(block.id))
    yield `${path}.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'`;
  // Source of this rule and the next: /api/messages/create.
  if (block.type === "tool_use" && block.input?.constructor !== Object)
    yield `${path}.tool_use.input: Input should be a valid dictionary`;
  if (block.type === "image" && !/^image\/(jpeg|png|gif|webp)$/.test(block.source.media_type))
    yield `${path}.image.source.base64.media_type: Input should be 'image/jpeg', 'image/png', 'image/gif' or 'image/webp'`;
  if (block.type !== "thinking" || model.isDeepSeek) return;
  // Sources: github.com/anthropics/anthropic-sdk-python/issues/1598 and
  // /build-with-claude/preserved-thinking/fix-bound-to-a-different-conversation.
  const [seal, prefix] = block.signature.split(".");
  const invalid = `${path}: Invalid \`signature\` in \`thinking\` block`;
  if (seal !== digest(body.model, block.thinking)) yield invalid;
  if (model.bindsThinking && prefix !== before) yield `${invalid}. The block is bound to a different conversation.`;
}

function toChatRequest({ model, system, messages, tools = [], tool_choice }) {
  const offered = tool_choice?.type === "none" ? [] : tools;
  return {
    model,
    messages: [...(system ? [{ role: "system", content: textOf(system) }] : []), ...messages.flatMap(toChatMessages)],
    tools: offered.map(({ name, description, input_schema }) => ({
      type: "function",
      function: { name, description, parameters: input_schema },
    })),
  };
}

function toChatMessages({ role, content }) {
  if (role === "assistant") {
    const tool_calls = ofType(content, "tool_use").map(({ id, name, input }) => ({
      id,
      type: "function",
      function: { name, arguments: JSON.stringify(input) },
    }));
    return [{ role, content: textOf(content), ...(tool_calls.length > 0 && { tool_calls }) }];
  }
  const messages = [];
  for (const { type, text, source, tool_use_id, content: result } of toBlocks(content)) {
    if (type === "tool_result") messages.push({ role: "tool", tool_call_id: tool_use_id, content: textOf(result) });
    if (type === "text") messages.push({ role, content: text });
    if (type !== "image") continue;
    const picture = { type: "image_url", image_url: { url: `data:${source.media_type};base64,${source.data}` } };
    messages.at(-1).content = [...toBlocks(messages.at(-1).content), picture];
  }
  return messages;
}

/**
 * A model that thinks signs a block in every reply. The newest leave its text out unless a summary is asked for.
 * Source: /build-with-claude/thinking, by which Opus 4.7 to 5 and Sonnet 5 leave it out too.
 */
function toContent({ text, reasoning = "", calls = [] }, body, model, prefix) {
  const thinking = model.bindsThinking && body.thinking?.display !== "summarized" ? "" : reasoning;
  const signature = `${digest(body.model, thinking)}.${prefix}`;
  return [
    ...(isThinking(body, model) ? [{ type: "thinking", thinking, signature }] : []),
    ...(text ? [{ type: "text", text }] : []),
    ...calls.map(([name, input], index) => ({
      type: "tool_use",
      id: `toolu_${digest(prefix, index).replace(/\W/g, "").slice(0, 24)}`,
      name,
      json: typeof input === "string" ? input : JSON.stringify(input),
    })),
  ];
}

/** Source: /build-with-claude/streaming. */
function toEvents(reply, { model }, content, usage) {
  const message = { id: "msg_1", type: "message", role: "assistant", model, content: [], stop_reason: null };
  const events = [
    { type: "message_start", message: { ...message, usage: { ...usage, output_tokens: 1 } } },
    { type: "ping" },
    ...content.flatMap(toBlockEvents),
  ];
  if (reply.cut) return events.slice(0, -2);
  if (reply.streamError) return [...events.slice(0, -2), toError(reply.streamError, reply.message)];
  const ordinary = reply.calls?.length ? "tool_use" : "end_turn";
  const stop_reason = { length: "max_tokens", content_filter: "refusal" }[reply.finishReason] ?? ordinary;
  return [
    ...events,
    { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: usage.output_tokens } },
    { type: "message_stop" },
  ];
}

function toBlockEvents({ type, text, thinking, signature, id, name, json }, index) {
  const inHalves = (deltaType, field, whole = "") =>
    [whole.slice(0, whole.length >> 1), whole.slice(whole.length >> 1)].map((part) => ({
      type: deltaType,
      [field]: part,
    }));
  const [start, ...deltas] = {
    text: [{ text: "" }, ...inHalves("text_delta", "text", text)],
    tool_use: [{ id, name, input: {} }, ...inHalves("input_json_delta", "partial_json", json)],
    thinking: [
      { thinking: "", signature: "" },
      ...inHalves("thinking_delta", "thinking", thinking),
      { type: "signature_delta", signature },
    ],
  }[type];
  return [
    { type: "content_block_start", index, content_block: { type, ...start } },
    ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
    { type: "content_block_stop", index },
  ];
}
