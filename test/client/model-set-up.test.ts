import { expect, onTestFinished, test, vi } from "vitest";
import { toModelSettings } from "../../src/client/model-set-up/choices";
import { detectProviders, listProviders } from "../../src/client/model-set-up/providers";
import { askForModels } from "../../src/client/model-set-up/questions";
import { createModelSetUpWording } from "../../src/client/text/model-set-up";
import { formatInEnglish } from "../../src/client/text/translate";
import { serveWeb, startModel } from "../support/endpoint";

test.each([
  ["", "http://localhost:11434/v1"],
  ["0.0.0.0", "http://localhost:11434/v1"],
  [":8000", "http://localhost:8000/v1"],
  ["box.lan/ollama", "http://box.lan:11434/ollama/v1"],
  ["[::1]", "http://[::1]:11434/v1"],
  ["https://box.lan/", "https://box.lan/v1"],
])("OLLAMA_HOST=%s means %s", (OLLAMA_HOST, baseUrl) => {
  expect(listProviders({ OLLAMA_HOST }).find(({ id }) => id === "ollama").baseUrl).toBe(baseUrl);
});

test("a key in the environment and a running server come first, and another program on the port is no server", async () => {
  const ollama = await startModel({ pages: { "/v1/models": { data: null } } });
  const site = await serveWeb((_request, response) => response.end("<h1>Welcome</h1>"));
  const env = { OLLAMA_HOST: new URL(ollama.url).host, LM_STUDIO_API_BASE: site.url, GEMINI_API_KEY: "key" };
  const found = (await detectProviders(env)).map(({ id, isFound }) => isFound && id);
  expect(found).toEqual(["gemini", "ollama", false, false, false, false, false]);
});

test("a Worker at an endpoint can have one of VS Code's models as its Router, and other endpoints are kept", () => {
  const worker = { model: "big", endpoint: { baseUrl: "https://a.example", api: "auto" }, key: "secret" };
  const earlier = { spare: { baseUrl: "https://b.example" }, "copilot/small": { baseUrl: "https://c.example" } };
  expect(toModelSettings({ worker, router: { model: "copilot/small" } }, earlier)).toEqual({
    "superagent.model.provider": "vscode",
    "superagent.model.worker": "big",
    "superagent.model.router": "copilot/small",
    "superagent.model.endpoints": { spare: earlier.spare, big: { baseUrl: "https://a.example" } },
  });
});

test("someone who has a provider's key takes the first item of two lists, and only that provider sees the key", async () => {
  const keysSeen = [];
  const fetch = vi.spyOn(globalThis, "fetch").mockImplementation(async (url, { headers }) => {
    if (Object.values(headers).some((value) => value.includes("secret"))) keysSeen.push(url);
    const data = ["claude-haiku-5-5", "claude-opus-5-5", "claude-sonnet-5-5"].map((id) => ({ id }));
    return url.includes("api.anthropic.com") ? Response.json({ data }) : new Response("", { status: 404 });
  });
  onTestFinished(() => fetch.mockRestore());
  const picked = [];
  const { worker, router } = await askForModels({
    words: createModelSetUpWording(formatInEnglish),
    env: { ANTHROPIC_API_KEY: "secret" },
    current: {},
    pick: async (_question, [first]) => (picked.push(first.label), first),
    askForKey: async () => "secret",
    showProgress: (_title, work) => work,
  });
  expect(picked).toEqual(["Anthropic", "claude-sonnet-5-5 for tickets, and claude-haiku-5-5 for routing"]);
  expect([worker.model, router.model]).toEqual(["claude-sonnet-5-5", "claude-haiku-5-5"]);
  expect(keysSeen).toEqual(["https://api.anthropic.com/v1/models?limit=1000"]);
});
