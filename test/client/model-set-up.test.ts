import { expect, test } from "vitest";
import { toModelSettings } from "../../src/client/model-set-up/choices";
import { detectProviders, listProviders } from "../../src/client/model-set-up/providers";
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
