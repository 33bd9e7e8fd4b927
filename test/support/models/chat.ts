import { createHash } from "node:crypto";
import { expect, onTestFinished } from "vitest";
import { delta, followScript, serve } from "../endpoint";

// Unless its source quotes the service, an error's wording is unchecked.

const hash = (...values) => createHash("sha256").update(JSON.stringify(values)).digest("base64");
const countTokens = (value) => Math.ceil(JSON.stringify(value).length / 4);
const halve = (text = "") => {
  const letters = [...text];
  const middle = Math.ceil(letters.length / 2);
  return [letters.slice(0, middle).join(""), letters.slice(middle).join("")].filter(Boolean);
};
const partsOf = ({ content }) => (Array.isArray(content) ? content : [{ type: "text", text: content ?? "" }]);
const toolCallPieces = (calls) =>
  calls.flatMap(({ id, function: { name, arguments: json } }, index) => [
    { tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] },
    ...halve(json).map((piece) => ({ tool_calls: [{ index, function: { arguments: piece } }] })),
  ]);

/** Every service wants each tool call answered before the conversation goes on, and no result without its call. */
function hasUnpairedCall(messages) {
  let open = [];
  for (const { role, tool_call_id, tool_calls = [] } of messages) {
    if (role === "tool" ? !open.includes(tool_call_id) : open.length > 0) return true;
    open = role === "tool" ? open.filter((id) => id !== tool_call_id) : tool_calls.map(({ id }) => id);
  }
  return open.length > 0;
}

const DEEPSEEK = {
  // github.com/continuedev/continue/issues/11820, where the message also has the end of the key.
  wrongKey: [401, "Authentication Fails, Your api key is invalid"],
  toError: (_status, message) => ({ error: { message, type: "invalid_request_error", code: "invalid_request_error" } }),
  findFault({ model, messages, tools, tool_choice, thinking }) {
    const isThinking = thinking?.type !== "disabled";
    // github.com/TurixAI/TuriX-CUA/issues/15, which also shows the shape of an error.
    if (hasUnpairedCall(messages))
      return "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'.";
    // api-docs.deepseek.com/quick_start/pricing: only Flash takes pictures.
    // The words: github.com/esengine/DeepSeek-Reasonix/issues/7859
    if (model === "deepseek-v4-pro" && messages.flatMap(partsOf).some(({ type }) => type !== "text"))
      return "Failed to deserialize the JSON body into the target type: unknown variant `image_url`, expected `text`";
    // api-docs.deepseek.com/guides/thinking_mode and github.com/NousResearch/hermes-agent/issues/16137
    if (isThinking && tools && messages.some((one) => one.role === "assistant" && one.reasoning_content === undefined))
      return "The `reasoning_content` in the thinking mode must be passed back to the API.";
    // github.com/osaurus-ai/osaurus/pull/1940
    if (isThinking && tool_choice === "required") return "Thinking mode does not support this tool_choice";
  },
  toDeltas: (_model, { text, reasoning }, calls) => [
    ...halve(reasoning).map((piece) => ({ reasoning_content: piece })),
    ...halve(text).map((content) => ({ content })),
    ...toolCallPieces(calls),
  ],
  // api-docs.deepseek.com/guides/kv_cache: automatic, by prefix. The real cache is stricter, and reads only a prefix
  // that it stored whole, such as an earlier request. The units of 64 tokens are unchecked.
  useCache: (prefixes, cache) => ({ read: Math.floor(useAutomaticCache(prefixes, cache) / 64) * 64 }),
  toUsage: ({ input, output, read }) => ({
    prompt_tokens: input,
    completion_tokens: output,
    total_tokens: input + output,
    prompt_cache_hit_tokens: read,
    prompt_cache_miss_tokens: input - read,
  }),
};

const CLAUDE_THROUGH_OPENROUTER = {
  // github.com/apurvsinghgautam/robin/issues/103
  wrongKey: [401, "User not found."],
  // github.com/router-for-me/CLIProxyAPI/issues/497: a provider's refusal is relayed in `metadata`.
  toError(code, message) {
    const raw = JSON.stringify({ type: "error", error: { type: "invalid_request_error", message } });
    const relayed = { message: "Provider returned error", metadata: { raw, provider_name: "Anthropic" } };
    return { error: { code, ...(code === 400 ? relayed : { message }) } };
  },
  findFault({ model, messages }) {
    // platform.claude.com/docs/en/agents-and-tools/tool-use/handle-tool-calls
    if (hasUnpairedCall(messages)) return "`tool_use` ids were found without `tool_result` blocks immediately after";
    // platform.claude.com/docs/en/build-with-claude/prompt-caching
    const marked = messages.flatMap(partsOf).filter((part) => part.cache_control);
    if (marked.length > 4) return `A maximum of 4 blocks with cache_control may be provided. Found ${marked.length}.`;
    // github.com/anthropics/claude-code/issues/50082
    if (marked.some(({ text }) => text === "")) return "cache_control cannot be set for empty text blocks";
    // github.com/anthropics/anthropic-sdk-python/issues/1598
    const details = messages.flatMap(({ reasoning_details = [] }) => reasoning_details);
    if (details.some(({ text, signature }) => signature !== hash(model, text)))
      return "Invalid `signature` in `thinking` block";
  },
  // github.com/OpenRouterTeam/ai-sdk-provider/issues/423: the signature comes last, in a piece of its own.
  toDeltas(model, { text, reasoning }, calls) {
    const block = { type: "reasoning.text", format: "anthropic-claude-v1", index: 0 };
    return [
      ...halve(reasoning).map((piece) => ({ reasoning: piece, reasoning_details: [{ ...block, text: piece }] })),
      ...(reasoning ? [{ reasoning_details: [{ ...block, signature: hash(model, reasoning) }] }] : []),
      ...halve(text).map((content) => ({ content })),
      ...toolCallPieces(calls),
    ];
  },
  // platform.claude.com/docs/en/build-with-claude/prompt-caching: only a mark writes, and it looks 20 blocks back.
  // The minimum is simplified: the page has 2,048 tokens for Opus 4.7 and Haiku 3.5, and 512 for Opus 5.
  useCache(prefixes, cache, model) {
    const minimum = /haiku|opus-4.[56]/.test(model) ? 4096 : 1024;
    const marks = prefixes.filter(({ isMarked, tokens }) => isMarked && tokens >= minimum);
    const inSight = marks.flatMap((mark) => prefixes.slice(0, prefixes.indexOf(mark) + 1).slice(-20));
    const read = Math.max(0, ...inSight.filter(({ key }) => cache.has(key)).map(({ tokens }) => tokens));
    for (const { key } of marks) cache.add(key);
    return { read, written: (marks.at(-1)?.tokens ?? 0) - read };
  },
  // openrouter.ai/docs/use-cases/usage-accounting, at $5 and $25 for a million tokens
  toUsage: ({ input, output, read, written = 0 }) => ({
    prompt_tokens: input,
    completion_tokens: output,
    total_tokens: input + output,
    prompt_tokens_details: { cached_tokens: read, cache_write_tokens: written },
    cost: ((input - read - written + read * 0.1 + written * 1.25) * 5 + output * 25) / 1e6,
    is_byok: false,
  }),
};

const GEMINI = {
  // As at Gemini's own address. For the compatible one it is unchecked.
  wrongKey: [400, "API key not valid. Please pass a valid API key."],
  // github.com/TokenRhythm/opensquilla/issues/225
  toError: (code, message) => [{ error: { code, message, ...(code === 400 && { status: "INVALID_ARGUMENT" }) } }],
  findFault({ model, messages }) {
    // As at Gemini's own address: github.com/google-gemini/gemini-cli/issues/16543. For this one it is unchecked.
    if (hasUnpairedCall(messages))
      return "Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.";
    // ai.google.dev/gemini-api/docs/thought-signatures: each step since the last user message signs its first call.
    const turnStart = messages.findLastIndex(({ role }) => role === "user");
    for (const [position, { tool_calls: [first] = [] }] of messages.entries()) {
      const signature = first?.extra_content?.google?.thought_signature;
      if (first && !signature && position > turnStart)
        return "Function call is missing a thought_signature in functionCall parts. This is required for tools to work correctly, and missing thought_signature may lead to degraded model performance.";
      // github.com/lbjlaq/Antigravity-Manager/issues/970
      if (signature && ![hash(model, first.id), "skip_thought_signature_validator"].includes(signature))
        return "Corrupted thought signature.";
    }
  },
  // github.com/THU-MAIC/OpenMAIC/issues/1556: a call comes whole, with no index. The real stream then ends with
  // `stop`, not `tool_calls`: github.com/googleapis/python-genai/issues/2868
  toDeltas: (model, { text }, calls) => [
    ...halve(text).map((content) => ({ content })),
    ...calls.map((call, position) => ({
      tool_calls: [
        { ...call, ...(position === 0 && { extra_content: { google: { thought_signature: hash(model, call.id) } } }) },
      ],
    })),
  ],
  // ai.google.dev/gemini-api/docs/caching: automatic, by prefix, above a minimum size. These are the minimums of
  // May 2026. Since then the page has 2,048 tokens for Gemini 2.5, and 4,096 for later models.
  useCache(prefixes, cache, model) {
    const read = useAutomaticCache(prefixes, cache);
    return { read: read >= (model.includes("pro") ? 4096 : 1024) ? read : 0 };
  },
  toUsage: ({ input, output, read }) => ({
    prompt_tokens: input,
    completion_tokens: output,
    total_tokens: input + output,
    prompt_tokens_details: { cached_tokens: read },
  }),
};

function useAutomaticCache(prefixes, cache) {
  const read = prefixes.findLast(({ key }) => cache.has(key))?.tokens ?? 0;
  for (const { key } of prefixes) cache.add(key);
  return read;
}

/** Lists the prompt up to the end of each of its blocks. A mark is no part of what is cached. */
function listPrefixes({ model, tools = [], messages }) {
  const blocks = messages.flatMap((message) => [
    ...(message.reasoning_details ?? []),
    ...partsOf(message).map((part) => ({ role: message.role, reasoning: message.reasoning_content, ...part })),
    ...(message.tool_calls ?? []),
  ]);
  let [key, tokens] = [model, 0];
  return [...tools, ...blocks].map(({ cache_control, ...block }) => {
    key = hash(key, block);
    tokens += countTokens(block);
    return { key, tokens, isMarked: Boolean(cache_control) };
  });
}

/** Scripts expect plain text wherever a message has no picture. */
function toPlainMessage(message) {
  const parts = partsOf(message);
  const isText = parts.every(({ type }) => type === "text");
  return isText ? { ...message, content: parts.map(({ text }) => text).join("") } : message;
}

function findService(model) {
  if (model.startsWith("anthropic/")) return CLAUDE_THROUGH_OPENROUTER;
  return model.startsWith("gemini-") ? GEMINI : DEEPSEEK;
}

/**
 * A strict server of chat completions. By the model's name it is Claude through OpenRouter (`anthropic/…`), Gemini's
 * compatible address (`gemini-…`) or DeepSeek. A refusal fails the test, unless the test takes it out of `faults`.
 */
export async function startChat({ key, ...script } = {}) {
  const { requests, answer } = followScript(script);
  const [received, faults, cache] = [[], [], new Set()];
  const { url } = await serve(async (body, response, headers) => {
    received.push(body);
    const { model, messages, tools } = body;
    const service = findService(model);
    const refuse = (status, message) =>
      response
        .writeHead(status, { "content-type": "application/json" })
        .end(JSON.stringify(service.toError(status, message)));
    if (key && headers.authorization !== `Bearer ${key}`) return refuse(...service.wrongKey);
    const fault = service.findFault(body);
    if (fault) {
      faults.push(fault);
      return refuse(400, fault);
    }
    const request = { model, messages: messages.map(toPlainMessage), tools };
    const reply = await answer(request);
    if (reply.status) return refuse(reply.status, reply.message);

    const calls = (reply.calls ?? []).map(([name, parameters], index) => ({
      id: `call_${messages.length}_${index}`,
      type: "function",
      function: { name, arguments: typeof parameters === "string" ? parameters : JSON.stringify(parameters) },
    }));
    const pieces = [{ role: "assistant", content: "" }, ...service.toDeltas(model, reply, calls)].map((one) =>
      delta(one),
    );
    const send = (chunks) => chunks.forEach((chunk) => response.write(`data: ${JSON.stringify(chunk)}\n\n`));
    response.writeHead(200, { "content-type": "text/event-stream" });
    if (reply.cut) {
      send(pieces.slice(0, -1));
      return response.end();
    }
    const prefixes = listPrefixes(body);
    const output = countTokens([reply.text, reply.reasoning, calls]);
    const tokens = reply.tokens
      ? { ...reply.tokens, read: 0 }
      : { input: prefixes.at(-1).tokens, output, ...service.useCache(prefixes, cache, model) };
    const finishReason = reply.finishReason ?? (calls.length > 0 ? "tool_calls" : "stop");
    send([...pieces, delta({}, finishReason), { choices: [], usage: service.toUsage(tokens) }]);
    response.end("data: [DONE]\n\n");
  });
  onTestFinished(() => expect(faults).toEqual([]));
  // Google's address is recognised by its path. The other two services may have any path.
  return { url: new URL("/v1beta/openai", url).href, requests, received, faults };
}
