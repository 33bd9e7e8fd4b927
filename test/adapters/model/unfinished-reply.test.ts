import { describe, expect, test } from "vitest";
import { createWireModel } from "../../../src/adapters/model/endpoint-model";
import { chooseFormat } from "../../../src/adapters/model/formats";
import { never } from "../../support/device";
import { delta, serve } from "../../support/endpoint";

const request = { role: "worker", messages: [{ role: "user", text: "Hi" }], tools: [] };

describe("a reply that breaks off before its usage", () => {
  const text = "x".repeat(30_000);
  const failure = { error: { code: 503, type: "api_error", message: "Overloaded" } };
  const EVENTS = {
    chat: [delta({ content: text })],
    responses: [{ type: "response.output_text.delta", delta: text }],
    anthropic: [
      { type: "message_start", message: { usage: { input_tokens: 20, output_tokens: 1 } } },
      { type: "content_block_delta", delta: { text } },
    ],
    gemini: [{ candidates: [{ content: { parts: [{ text }] } }] }],
  };

  async function fail(api, events, end = "") {
    const named = (event) => (event.type ? `event: ${event.type}\n` : "");
    const body = events.map((event) => `${named(event)}data: ${JSON.stringify(event)}\n\n`).join("") + end;
    const { url } = await serve((_body, response) => response.end(body));
    const prices = { model: { input: 1, cachedInput: 1, output: 1 } };
    const endpoint = { baseUrl: url, models: { worker: "model" }, prices, idleTimeoutMs: 60_000 };
    return createWireModel(endpoint, chooseFormat(api, url, "model"))
      .complete(request, never)
      .catch((error) => error);
  }

  test.each(Object.keys(EVENTS))("is estimated from its text on %s, if it stops or fails", async (api) => {
    for (const end of ["", `event: error\ndata: ${JSON.stringify(failure)}\n\n`]) {
      const { kind, billed } = await fail(api, EVENTS[api], end);
      const { spend } = billed;
      expect([kind, spend.costUsd, spend.estimatedUsd]).toEqual(["transient", expect.closeTo(0.01, 3), spend.costUsd]);
    }
  });

  test("is free if the model had not begun", async () => {
    const error = await fail("anthropic", [EVENTS.anthropic[0], { type: "error", ...failure }]);
    expect([error.kind, error.billed]).toEqual(["transient", undefined]);
  });
});
