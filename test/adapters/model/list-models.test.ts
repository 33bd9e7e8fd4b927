import { expect, test } from "vitest";
import { listModels, suggestModel } from "../../../src/adapters/model/list-models";
import { HOSTED_PROVIDERS } from "../../../src/adapters/model/providers";
import { buildConfiguration } from "../../../src/config/configuration";
import { createConfiguredModel } from "../../../src/config/model";
import { Settings } from "../../../src/config/settings";
import { serve, serveWeb } from "../../support/endpoint";

const { signal } = new AbortController();
const servePages = async (pages) => (await serve(() => {}, pages)).url;

test("a list has the newest models first, and none that cannot do a ticket", async () => {
  const data = [
    { id: "old", created: 1 },
    { id: "new", created: 2, supported_parameters: ["tools"] },
    { id: "no-tools", supported_parameters: ["temperature"] },
    ...["text-embedding-3-small", "whisper-1", "gpt-4o-mini-tts"].map((id) => ({ id })),
  ];
  const baseUrl = await servePages({
    "/v1/models": ({ headers }) => headers.authorization === "Bearer key" && { data },
  });
  expect(await listModels({ baseUrl, api: "auto", apiKey: "key" }, signal)).toEqual(["new", "old"]);
});

// @google/genai, listModelsResponseFromMldev
test("Gemini's list is read in its own shape, with its own header", async () => {
  const models = [
    { name: "models/gemini-2.5-pro", supportedGenerationMethods: ["generateContent"] },
    { name: "models/gemini-3.8-flash", supportedGenerationMethods: ["generateContent"] },
    { name: "models/aqa", supportedGenerationMethods: ["generateAnswer"] },
  ];
  const url = await servePages({
    "/v1beta/models": ({ headers }) => headers["x-goog-api-key"] === "key" && { models },
  });
  const names = await listModels({ baseUrl: new URL(url).origin, api: "gemini", apiKey: "key" }, signal);
  expect(names).toEqual(["gemini-3.8-flash", "gemini-2.5-pro"]);
});

test("a key does not follow a redirect", async () => {
  const other = await serveWeb((_request, response) => response.end());
  const { url } = await serveWeb((_request, response) => response.writeHead(307, { location: other.url }).end());
  await expect(listModels({ baseUrl: url, api: "anthropic", apiKey: "key" }, signal)).rejects.toThrow("307");
  expect(other.seen).toEqual([]);
});

test.each([
  ["openai", "gpt-6.1-sol gpt-6-luna", "gpt-5.5 gpt-6-sol gpt-5.5-pro gpt-5.4-mini"],
  ["anthropic", "claude-sonnet-5-5 claude-haiku-5-5", "claude-sonnet-5-20260301 claude-haiku-4-5-20251001"],
  ["gemini", "gemini-3.1-pro-preview gemini-3.8-flash", "gemini-2.5-pro gemini-3.5-flash"],
  ["deepseek", "deepseek-v4-pro deepseek-flash", "deepseek-chat"],
])("%s's newest strong and cheap models are suggested", (id, suggested, others) => {
  const { baseUrl } = HOSTED_PROVIDERS.find((provider) => provider.id === id);
  const names = `${others} ${suggested}`.split(" ");
  expect(["worker", "router"].map((role) => suggestModel(names, baseUrl, role)).join(" ")).toBe(suggested);
});

/** As in docs.ollama.com/api, a model is loaded by an empty prompt, and only then has a window. */
function createOllamaPages() {
  const models = [];
  return {
    "/api/ps": { models },
    "/api/show": { capabilities: ["completion", "vision"] },
    "/api/generate": () => (models.push({ name: "gpt-4:latest", context_length: 4096 }), { done: true }),
  };
}

test.each([
  ["Ollama", createOllamaPages(), 4096],
  // github.com/zed-industries/zed/pull/25606
  [
    "LM Studio",
    {
      "/api/v0/models": {
        data: [{ id: "gpt-4", type: "vlm", max_context_length: 131_072, loaded_context_length: 9000 }],
      },
    },
    9000,
  ],
  // github.com/ggml-org/llama.cpp, tools/server/README.md
  ["llama.cpp", { "/props": { default_generation_settings: { n_ctx: 6000 }, modalities: { vision: true } } }, 6000],
  ["a proxy", {}, 8192],
])("a model at %s has its real window, and takes pictures if its server says so", async (server, pages, tokens) => {
  const settings = Settings.parse({ "superagent.model.baseUrl": await servePages(pages) });
  const model = createConfiguredModel(settings, { keys: {}, secrets: {} });
  const { windowTokens, seesPictures } = buildConfiguration(settings, model);
  expect(await windowTokens("gpt-4")).toBe(tokens);
  expect(await seesPictures({ role: "worker", model: "gpt-4" })).toBe(server !== "a proxy");
});
