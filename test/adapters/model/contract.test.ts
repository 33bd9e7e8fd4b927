// The same tickets run over every wire format. Each stand-in fails the test if it has to refuse a request.
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Worktrees } from "../../../src/adapters/device/worktrees";
import { snapshotCheckout } from "../../../src/adapters/git/checkout";
import { findRepositoryPaths } from "../../../src/config/repository-paths";
import { commandLine } from "../../support/cli";
import { call, calls, finish, scripted, write } from "../../support/endpoint";
import { startAnthropic } from "../../support/models/anthropic";
import { startChat } from "../../support/models/chat";
import { startGemini } from "../../support/models/gemini";
import { startResponses } from "../../support/models/responses";
import { makeRepository, readText, scratchFolder } from "../../support/repository";
import { NEW, startSuperagent, to } from "../../support/runtime";

const PROVIDERS = [
  { api: "chat", standIn: startChat, model: "anthropic/claude-opus-5.5" },
  { api: "responses", standIn: startResponses, model: "gpt-6.1-sol" },
  { api: "anthropic", standIn: startAnthropic, model: "claude-opus-5-5" },
  { api: "gemini", standIn: startGemini, model: "gemini-3.8-flash" },
];
const KEY = "sk-made-up-for-the-contract";
const PICTURE = { name: "shot.png", base64: readFileSync("media/icon.png", "base64") };

const settingsOf = ({ api, model }) => ({
  "superagent.model.api": api,
  "superagent.model.router": model,
  "superagent.model.worker": model,
});
const start = (provider, { settings = {}, ...script }) =>
  startSuperagent({
    standIn: provider.standIn,
    key: KEY,
    apiKey: KEY,
    settings: { ...settingsOf(provider), ...settings },
    ...script,
  });
const thinking = (reply) => ({ ...reply, reasoning: "Let me see." });

const SCRIPTS = {
  Compare: [
    thinking(calls(["read", { path: "a.txt" }], ["read", { path: "b.txt" }])),
    ({ results }) => thinking(finish(results.map((text) => /apple|banana/.exec(text)).join(" and "))),
  ],
  Also: [thinking(write("c.txt", "cherry")), thinking(finish("Added."))],
};
/**
 * A text from each of two sessions in the store of format 1. Between them they have parallel calls, a sub-agent,
 * arguments that are not JSON, an empty reply and a failure.
 */
const STORED_TEXTS = { "882e9b5e161c": "Task #653886461", "670e9907e59e": "Not mine." };
const fruitShop = () => makeRepository({ "a.txt": "apple", "b.txt": "banana" });

/** A Worker that reads one more part of a long file at each step, and then finishes. */
function reader(steps) {
  let step = 0;
  const lines = Array.from({ length: steps * 30 }, (_, line) => `Line ${line} of a file that is read in many parts.`);
  return {
    repo: makeRepository({ "long.txt": lines.join("\n") }),
    worker({ note }) {
      if (note.includes("Write the notes")) return { text: "Notes so far." };
      const offset = 30 * step++ + 1;
      return thinking(step < steps ? call("read", { path: "long.txt", offset, limit: 30 }) : finish("Read it."));
    },
  };
}

describe.each(PROVIDERS)("over $api", (provider) => {
  test("a routed ticket makes parallel calls, sees a picture, and goes on after a restart", async () => {
    const app = await start(provider, { repo: fruitShop(), worker: scripted(SCRIPTS) });
    const ticket = await app.ticket("Compare the files", { uploads: [PICTURE] });
    expect(await app.said("result")).toEqual(["apple and banana"]);
    expect(JSON.stringify(app.requests.worker[0].messages)).toContain(PICTURE.base64);
    expect((await app.session(ticket)).find(({ kind }) => kind === "completion").reasoning.text).toBe("Let me see.");
    await app.restart();
    expect(readText((await app.ticket("Also add one", to(ticket))).worktree, "c.txt")).toBe("cherry");
  });

  test("a stream that is cut is asked for again, and none of it is acted on", async () => {
    const replies = [{ ...write("cut.txt", "half"), cut: true }, write("whole.txt", "all"), finish("Done.")];
    const app = await start(provider, { worker: () => replies.shift() });
    const { id } = await app.ticket("Write", NEW);
    expect(await app.call("changes", { ticket: id })).toEqual([{ path: "whole.txt", change: "added" }]);
  });

  test("a ticket that outgrows its window is compacted, and finishes", async () => {
    const app = await start(provider, { ...reader(30), settings: { "superagent.model.contextWindow": 12_000 } });
    const ticket = await app.ticket("Read the file", NEW);
    expect(await app.said("result")).toEqual(["Read it."]);
    expect((await app.session(ticket)).map(({ kind }) => kind)).toContain("compacted");
  });

  test("a fifty-step ticket reads at least 90% of its input from the cache", async () => {
    const app = await start(provider, reader(50));
    const { status, spend } = await app.ticket("Read the file", NEW);
    expect([status, spend.calls]).toEqual(["done", 50]);
    expect(spend.cachedTokens / spend.inputTokens).toBeGreaterThanOrEqual(0.9);
  });

  test("with default settings, a model that never finishes is stopped within one call of $10", async () => {
    let step = 0;
    const tokens = { input: 60_000, output: 30_000 };
    const app = await start(provider, { worker: () => ({ ...write(`${step++}.txt`, "more"), tokens }) });
    const { need, tickets } = await app.run("Go on for ever", NEW);
    const { costUsd, calls: callCount } = tickets[0].spend;
    expect(need.kind).toBe("budget");
    expect(costUsd).toBeGreaterThanOrEqual(10);
    expect(costUsd - costUsd / callCount).toBeLessThan(10);
  });

  test("a ticket moves on to each other provider in mid-session", async () => {
    const app = await start(provider, { repo: fruitShop(), worker: scripted(SCRIPTS) });
    const ticket = await app.ticket("Compare the files", NEW);
    for (const next of PROVIDERS.filter((other) => other !== provider)) {
      const { url, requests } = await next.standIn({ key: KEY, worker: scripted(SCRIPTS) });
      app.setUp({ ...settingsOf(next), "superagent.model.baseUrl": url }, KEY);
      expect((await app.ticket(`Also with ${next.api}`, to(ticket))).status).toBe("done");
      expect(JSON.stringify(requests.worker[0].messages)).toContain("banana");
    }
  });

  test("the open tickets of a store of format 1 go on to a result", async () => {
    const [repo, home] = [makeRepository(), scratchFolder()];
    const { store, checkout } = await findRepositoryPaths(repo, home);
    cpSync("test/store/fixtures/1/store", store, { recursive: true });
    // The fixture has no repository, so its tickets are given branches in this one.
    const base = await snapshotCheckout(checkout);
    const worktrees = new Worktrees(checkout, join(store, "worktrees"));
    for (const id of Object.keys(STORED_TEXTS)) await worktrees.adopt(id, base, base.commit);
    const app = await start(provider, { repo, home, worker: scripted(SCRIPTS) });
    for (const [id, storedText] of Object.entries(STORED_TEXTS)) {
      if ((await app.call("ticket", { ticket: id })).status === "stopped") await app.call("resume", { ticket: id });
      const ticket = await app.ticket("Also add one", to({ id }));
      expect([ticket.status, ticket.reason]).toEqual(["done", null]);
      expect(readText(ticket.worktree, "c.txt")).toBe("cherry");
      expect(JSON.stringify(app.requests.worker.at(-1).messages)).toContain(storedText);
    }
  });

  test("the built command line loads the format and its prices", async () => {
    const { url } = await provider.standIn({ key: KEY, worker: () => finish("Hello.") });
    const env = {
      ...{ SUPERAGENT_BASE_URL: url, SUPERAGENT_API_KEY: KEY, SUPERAGENT_MODEL_API: provider.api },
      ...{ SUPERAGENT_ROUTER_MODEL: provider.model, SUPERAGENT_WORKER_MODEL: provider.model },
    };
    const { code, stdout } = await commandLine({ env }).run(["run", "Say hello"]);
    expect([code, stdout]).toEqual([0, expect.stringContaining("Hello.")]);
  });
});
