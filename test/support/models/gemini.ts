import { createHash, randomUUID } from "node:crypto";
import { expect, onTestFinished } from "vitest";
import { followScript, serve } from "../endpoint";

// A source that starts with "docs/" is a page under ai.google.dev/gemini-api/.
// Unless its source quotes the service, an error's wording is unchecked.

const ROUTE = /^\/v1beta\/models\/([^/:]+):streamGenerateContent\?alt=sse$/;
/** docs/thought-signatures offers these for a history that came from another model. */
const DUMMY_SIGNATURES = ["skip_thought_signature_validator", "context_engineering_is_the_way_to_go"];
/** docs/image-understanding */
const PICTURE_TYPES = ["image/png", "image/jpeg", "image/webp", "image/heic", "image/heif"];
/** docs/media-resolution */
const PICTURE_TOKENS = 1120;
/** google/rpc/code.proto in github.com/googleapis/googleapis */
const STATUS_NAMES = {
  400: "INVALID_ARGUMENT",
  403: "PERMISSION_DENIED",
  404: "NOT_FOUND",
  429: "RESOURCE_EXHAUSTED",
  500: "INTERNAL",
  503: "UNAVAILABLE",
  504: "DEADLINE_EXCEEDED",
};

/**
 * A scripted model that speaks Google's `streamGenerateContent`. A request that Gemini would refuse also fails the
 * test, unless the test takes it out of `faults`.
 */
export async function startGemini({ key, ...script } = {}) {
  const { requests, answer } = followScript(script);
  const received = [];
  const faults = [];
  const cache = new Set();
  const { url } = await serve(async (body, response, headers) => {
    received.push(body);
    if (key && headers["x-goog-api-key"] !== key) return refuseKey(response, headers["x-goog-api-key"]);
    const model = ROUTE.exec(response.req.url)?.[1];
    // The refusal of a wrong path is unchecked.
    const fault = model ? faultIn(body, model) : `${response.req.url} is not found.`;
    if (fault) {
      faults.push(fault);
      return refuseAsGemini(response, model ? 400 : 404, fault);
    }
    const reply = await answer(toChatRequest(body, model));
    if (reply.status) return refuseAsGemini(response, reply.status, reply.message);
    streamAsGemini(response, toChunks(reply, body, model, countInput(body, model, cache)));
  });
  onTestFinished(() => expect(faults).toEqual([]));
  return { url: new URL("/v1beta", url).href, requests, received, faults };
}

/**
 * A refusal of a streamed call is JSON, but not labelled so, which makes the SDK wrap it as it does in
 * github.com/microsoft/vscode/issues/334581. Which label it has instead is unchecked.
 */
export function refuseAsGemini(response, code, message, details) {
  response.writeHead(code, { "content-type": "text/event-stream" });
  response.end(JSON.stringify({ error: { code, message, status: STATUS_NAMES[code], details } }, null, 2));
}

export function streamAsGemini(response, chunks) {
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const chunk of chunks) response.write(`data: ${JSON.stringify(chunk)}\r\n\r\n`);
  response.end();
}

export const candidate = (parts, finishReason) => ({
  candidates: [{ content: { role: "model", parts }, finishReason, index: 0 }],
});

/**
 * No key is a 403: github.com/gunpal5/Google_GenerativeAI/issues/15
 * A wrong key is a 400: github.com/continuedev/continue/issues/10290
 */
function refuseKey(response, key) {
  if (!key) return refuseAsGemini(response, 403, "Method doesn't allow unregistered callers. Please use API Key.");
  const details = [{ "@type": "type.googleapis.com/google.rpc.ErrorInfo", reason: "API_KEY_INVALID" }];
  refuseAsGemini(response, 400, "API key not valid. Please pass a valid API key.", details);
}

const hash = (text) => createHash("sha256").update(text).digest("base64");
const sign = (model, nonce = randomUUID()) => btoa(`${nonce} ${hash(model + nonce)}`);
const isSignedBy = (model, signature) =>
  signature ===
  sign(
    model,
    Buffer.from(signature, "base64")
      .toString()
      .split(" ")[0]
      .replace(/[^\w-]/g, ""),
  );
const pick = (content, field) => content?.parts.flatMap((part) => part[field] ?? []) ?? [];
const declarationsOf = ({ tools = [] }) => tools.flatMap(({ functionDeclarations }) => functionDeclarations);
const isGemini2 = (model) => model.startsWith("gemini-2");

function faultIn(body, model) {
  return faultInConfig(body, model) ?? faultInTurns(body.contents) ?? faultInSignatures(body.contents, model);
}

function faultInConfig(body, model) {
  for (const [index, { name, parameters }] of declarationsOf(body).entries()) {
    const path = `tools[0].function_declarations[${index}]`;
    // FunctionDeclaration.name in the types of @google/genai.
    if (!/^[a-z_][\w.:-]{0,127}$/i.test(name))
      return `* GenerateContentRequest.${path}.name: Invalid function name. Must start with a letter or an underscore.`;
    // github.com/danny-avila/LibreChat/issues/13845 and issue 11761 there. `$ref` and `$defs` are unchecked.
    const unknown = /"(\$schema|\$ref|\$defs|const|exclusiveMinimum)":/.exec(JSON.stringify(parameters ?? {}))?.[1];
    if (unknown) return `Invalid JSON payload received. Unknown name "${unknown}" at '${path}.parameters'`;
  }
  const { thinkingLevel, thinkingBudget } = body.generationConfig?.thinkingConfig ?? {};
  // github.com/microsoft/vscode/issues/334581
  if (thinkingLevel && isGemini2(model)) return "Thinking level is not supported for this model.";
  // github.com/vercel/ai/issues/8027
  if (thinkingBudget === 0 && model.includes("pro"))
    return "Budget 0 is invalid. This model only works in thinking mode.";
}

function faultInTurns(contents) {
  for (const [index, content] of contents.entries()) {
    // Content.role in the types of @google/genai.
    if (!["user", "model"].includes(content.role)) return "Please use a valid role: user, model.";
    // github.com/vercel/ai/issues/3775
    if (!content.parts?.length)
      return `* GenerateContentRequest.contents[${index}].parts: contents.parts must not be empty.`;
    // Seen at Vertex AI: github.com/envoyproxy/ai-gateway/pull/2686
    if (content.parts.some(({ text, thoughtSignature }) => text === "" && !thoughtSignature))
      return "Unable to submit request because Model input cannot be empty.";
    const picture = pick(content, "inlineData").find(({ mimeType }) => !PICTURE_TYPES.includes(mimeType));
    if (picture) return `Unsupported MIME type: ${picture.mimeType}`;
    // github.com/google-gemini/gemini-cli/issues/11814
    if (pick(content, "functionCall").length > 0 && contents[index - 1]?.role !== "user")
      return "Please ensure that function call turn comes immediately after a user turn or after a function response turn.";
    const calls = pick(contents[index - 1], "functionCall");
    const results = pick(content, "functionResponse");
    // github.com/google-gemini/deprecated-generative-ai-js/issues/267
    if (calls.length === 0 && results.length > 0)
      return "Please ensure that function response turn comes immediately after a function call turn.";
    // github.com/google-gemini/gemini-cli/issues/16543. That the ids, names and order must match too is unchecked.
    if (
      results.length !== calls.length ||
      calls.some(({ id, name }, n) => results[n].id !== id || results[n].name !== name)
    )
      return "Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.";
  }
  // Text after results in one turn counts as the model's: github.com/google/oss-rebuild/pull/1559
  const last = contents.at(-1);
  if (last.role === "model" || (last.parts[0].functionResponse && !last.parts.at(-1).functionResponse))
    return "Requests ending with a model turn are not supported.";
}

function faultInSignatures(contents, model) {
  // github.com/decolua/9router/issues/4136 shows it for Claude's signature. For another Gemini model's it is unchecked.
  const signatures = contents.flatMap((content) => pick(content, "thoughtSignature"));
  if (!signatures.every((signature) => DUMMY_SIGNATURES.includes(signature) || isSignedBy(model, signature)))
    return "Corrupted thought signature.";
  // docs/thought-signatures: from Gemini 3 on, the first call of each step since the user's last text must be signed.
  const turnStart = contents.findLastIndex((content) => content.role === "user" && pick(content, "text").length > 0);
  const unsigned = contents
    .slice(turnStart + 1)
    .map(({ parts }) => parts.find(({ functionCall }) => functionCall))
    .find((part) => part && !part.thoughtSignature);
  if (unsigned && !isGemini2(model))
    return `Function call is missing a thought_signature in functionCall parts. Additional data, function call \`default_api:${unsigned.functionCall.name}\``;
}

function toChatRequest(body, model) {
  const system = pick(body.systemInstruction, "text").map((content) => ({ role: "system", content }));
  const tools = declarationsOf(body).map(({ name, description, parameters, parametersJsonSchema }) => ({
    type: "function",
    function: { name, description, parameters: parametersJsonSchema ?? parameters },
  }));
  return { model, messages: [...system, ...body.contents.flatMap(toChatMessages)], ...(tools.length > 0 && { tools }) };
}

function toChatMessages(content) {
  if (content.role === "model") {
    const tool_calls = pick(content, "functionCall").map(({ id, name, args }) => ({
      id,
      type: "function",
      function: { name, arguments: JSON.stringify(args) },
    }));
    return [
      { role: "assistant", content: pick(content, "text").join(""), ...(tool_calls.length > 0 && { tool_calls }) },
    ];
  }
  const messages = [];
  for (const { text, inlineData, functionResponse: result } of content.parts) {
    if (result) messages.push({ role: "tool", tool_call_id: result.id, content: result.response.output });
    else if (!inlineData) messages.push({ role: "user", content: text });
    else {
      const last = messages.at(-1);
      if (typeof last.content === "string") last.content = [{ type: "text", text: last.content }];
      const url = `data:${inlineData.mimeType};base64,${inlineData.data}`;
      last.content.push({ type: "image_url", image_url: { url } });
    }
  }
  return messages;
}

const countTokens = (value) => Math.ceil(JSON.stringify(value).length / 4);

/** docs/caching: a prefix that the model has seen is read from the cache, if it has the minimum size. Writes are free. */
function countInput(body, model, cache) {
  const parts = body.contents.flatMap((content) => content.parts.map((part) => ({ role: content.role, ...part })));
  let [prefix, input, seen] = [model, 0, 0];
  for (const piece of [{ system: body.systemInstruction, tools: body.tools, mode: body.toolConfig }, ...parts]) {
    prefix = hash(prefix + JSON.stringify(piece));
    input += piece.inlineData ? PICTURE_TOKENS : countTokens(piece);
    if (cache.has(prefix)) seen = input;
    cache.add(prefix);
  }
  // After a short addition, Gemini 4 reads the end of the earlier request afresh. The docs are quoted on this in
  // discuss.ai.google.dev/t/200820
  if (model.startsWith("gemini-4") && input - seen < 2050) seen -= 2050;
  return { input, cached: seen >= (isGemini2(model) ? 2048 : 4096) ? seen : 0 };
}

function parseArguments(parameters) {
  try {
    return typeof parameters === "string" ? JSON.parse(parameters) : parameters;
  } catch {
    return undefined;
  }
}

function halve(text = "") {
  const characters = [...text];
  return [characters.splice(0, characters.length / 2), characters].map((half) => half.join("")).filter(Boolean);
}

/** docs/thought-signatures: the first call is signed, or else the last part, whose text may be empty. */
function toChunks({ text, reasoning, calls = [], finishReason, cut, tokens }, body, model, { input, cached }) {
  const callParts = calls.map(([name, parameters], index) => ({
    functionCall: { id: isGemini2(model) ? undefined : randomUUID(), name, args: parseArguments(parameters) },
    thoughtSignature: index === 0 ? sign(model) : undefined,
  }));
  // A call is never streamed in pieces, says FunctionCall.partialArgs in the types of @google/genai.
  // That one which is not valid JSON is withheld is unchecked.
  const isWhole = callParts.every(({ functionCall }) => functionCall.args);
  const thoughts = body.generationConfig?.thinkingConfig?.includeThoughts ? halve(reasoning) : [];
  const chunks = [
    ...thoughts.map((piece) => ({ text: piece, thought: true })),
    ...halve(text).map((piece) => ({ text: piece })),
    ...(isWhole ? callParts : []),
  ].map((part) => ({ ...candidate([part]), usageMetadata: { promptTokenCount: tokens?.input ?? input } }));
  if (cut) return chunks.slice(0, Math.ceil(chunks.length / 2));
  const usageMetadata = tokens
    ? { promptTokenCount: tokens.input, candidatesTokenCount: tokens.output }
    : {
        promptTokenCount: input,
        cachedContentTokenCount: cached || undefined,
        candidatesTokenCount: countTokens([text, calls]),
        thoughtsTokenCount: reasoning ? countTokens(reasoning) : undefined,
      };
  const ending = finishReason === "length" ? "MAX_TOKENS" : isWhole ? "STOP" : "MALFORMED_FUNCTION_CALL";
  const lastPart = { text: "", thoughtSignature: calls.length === 0 ? sign(model) : undefined };
  return [...chunks, { ...candidate([lastPart], ending), usageMetadata }];
}
