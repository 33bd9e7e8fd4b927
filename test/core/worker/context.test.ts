import { expect, test } from "vitest";
import { handOverTool } from "../../../src/core/worker/tools/team";
import { call, calls, finish, HELLO, scripted } from "../../support/endpoint";
import { makeRepository } from "../../support/repository";
import { NEW, startSuperagent, to } from "../../support/runtime";

const WINDOW = 32_000;
const SMALL = { "superagent.model.contextWindow": WINDOW };
const TOO_LONG = { status: 400, message: "This model's maximum context length is 32000 tokens." };

/** Counts more tokens than the runtime estimates, so that only the reported usage can keep requests in the window. */
const tokensOf = ({ messages, tools }) => Math.ceil(Buffer.byteLength(JSON.stringify([messages, tools])) / 2.7);
const wantsNotes = ({ messages }) => messages.at(-1).content.includes("Write the notes");
const lines = (name, count) => Array.from({ length: count }, (_, n) => `${name} 第${n}行 of the file`).join("\n");

/** A model that counts its input and refuses too much of it. `next` gets the number of the step. */
function strictModel(next, { notes = () => ({ text: "Notes so far." }), window = WINDOW } = {}) {
  const model = (turn) => {
    const prompt_tokens = tokensOf(turn);
    if (prompt_tokens > window) return (model.overflows++, TOO_LONG);
    return {
      ...(wantsNotes(turn) ? notes(turn) : next(model.steps++, turn)),
      usage: { prompt_tokens, completion_tokens: 20 },
    };
  };
  return Object.assign(model, { steps: 0, overflows: 0 });
}

test("2,000 steps in a 32,000-token window keep their instructions, and each request extends the last", async () => {
  const [request, correction] = ["Go through the files. Never touch 金庫.txt.", "Also: use tabs, not spaces."];
  let previous = { count: 0, json: "[]" };
  let [breaks, cachedSummaries, missing, last] = [0, 0, 0, undefined];
  const strict = strictModel((step) => {
    if (step === 700) void app.send(correction, to(first));
    if (step === 1999) return finish("All done.");
    if (step % 7 === 0)
      return {
        reasoning: "Hmm. ".repeat(80),
        ...call("write", { path: `out/${step % 5}.txt`, content: lines(step, 30) }),
      };
    return call("read", { path: "big.txt", offset: step, limit: step % 97 === 0 ? 900 : 25 });
  });
  const app = await startSuperagent({
    repo: makeRepository({ "big.txt": lines("big", 4000), "AGENTS.md": "Always whistle." }),
    settings: { ...SMALL, "superagent.budget.ticketUsd": 1000, "superagent.budget.dayUsd": 1000 },
    worker(turn) {
      const { messages } = (last = turn);
      app.requests.worker.length = 0;
      const extended = JSON.stringify(messages.slice(0, previous.count)) === previous.json;
      // The request for a summary is part of a compaction, and is pruned itself if it would not fit.
      if (wantsNotes(turn)) return ((cachedSummaries += Number(extended)), strict(turn));
      if (!extended) breaks++;
      if (!messages[0].content.includes("Always whistle.") || !messages[1].content.includes(request)) missing++;
      previous = { count: messages.length, json: JSON.stringify(messages) };
      return strict(turn);
    },
  });
  const trigger = await app.send(request, NEW);
  await expect.poll(() => app.list("tickets")).toHaveLength(1);
  const [first] = await app.list("tickets");
  const [ticket] = (await app.settled(trigger)).tickets;

  const compactions = (await app.session(ticket)).filter(({ kind }) => kind === "compacted");
  const summaries = compactions.filter(({ summary }) => summary !== undefined).length;
  expect([ticket.status, strict.steps, strict.overflows, missing]).toEqual(["done", 2000, 0, 0]);
  expect(breaks).toBe(compactions.length);
  expect([cachedSummaries > 0, summaries < compactions.length, compactions.length < 200]).toEqual([true, true, true]);
  expect(last.messages.filter(({ content }) => content.endsWith(correction))).toHaveLength(1);
  expect(ticket.spend.calls).toBe(2000 + summaries + app.requests.reviewer.length);
}, 300_000);

test("a history that is already larger than the model's window recovers, also if no summary can be had", async () => {
  const repo = makeRepository({ "big.txt": lines("big", 4000) });
  const read = (step) => call("read", { path: "big.txt", offset: step + 1, limit: 12 });
  let worker = strictModel((step) => (step < 200 ? read(step) : finish("One.")), { window: Infinity });
  const app = await startSuperagent({ repo, worker: (turn) => worker(turn) });
  const ticket = await app.ticket("Read it all", NEW);
  worker = strictModel(() => finish("Two."), { notes: () => ({ status: 400, message: "No." }), window: 12_000 });
  await app.run("Go on", to(ticket));
  expect([worker.overflows > 0, await app.said("result")]).toEqual([true, ["One.", "Two."]]);
  const seen = app.requests.worker
    .at(-1)
    .messages.map(({ content }) => content)
    .join("\n");
  expect(seen).toMatch(/Read it all[^]*#\d+ read \{"path":"big.txt"[^]*Go on/);
});

test("one step that is larger than the window is cut, and recall gives back what was cut", async () => {
  const worker = strictModel((step, { messages }) => {
    const text = messages.map(({ content }) => content).join("\n");
    return [
      () => calls(...["a", "b", "c"].map((name) => ["read", { path: name }])),
      () => call("recall", { query: "a 第900行" }),
      () => call("recall", { id: /#\d+(?= \(offset)/.exec(text)[0], offset: Number(/\(offset (\d+)/.exec(text)[1]) }),
      () => finish(messages.at(-1).content.includes("a 第901行") ? "Found." : "Lost."),
    ][step]();
  });
  const repo = makeRepository(Object.fromEntries(["a", "b", "c"].map((name) => [name, lines(name, 1900)])));
  const app = await startSuperagent({ repo, settings: SMALL, worker });
  await app.run("Read three files", NEW);
  expect(app.requests.worker[1].messages.at(-1).content).toMatch(
    /^c 第0行[^]*\[Cut. recall #\d+ has all of it.\][^]*第1899行 of the file$/,
  );
  expect(JSON.stringify(app.requests.worker[1])).not.toContain("a 第900行");
  expect([worker.overflows, await app.said("result")]).toEqual([0, ["Found."]]);
});

test("a request that is itself larger than the window is cut as a last resort", async () => {
  const worker = strictModel(() => finish("Read."));
  const app = await startSuperagent({ settings: SMALL, worker });
  await app.run(`Start ${"日志".repeat(45_000)} end`, NEW);
  expect(app.requests.worker[0].messages[1].content).toMatch(/Start 日志.*\n\[Cut. recall #\d+.*\n.* end\n\nThe scope/);
  expect(await app.said("result")).toEqual(["Read."]);
});

test("a window that is too small even for the prompt fails the ticket, and says so", async () => {
  const app = await startSuperagent({ worker: () => TOO_LONG });
  expect(await app.ticket("Work", NEW)).toMatchObject({
    status: "failed",
    reason: expect.stringContaining("window is too small"),
  });
});

test("the system prompt and all the tools stay under 10,000 characters, and the browser is offered only if found", async () => {
  const site = { "superagent.site": { command: "npm run dev", url: "http://localhost:5173" } };
  const app = await startSuperagent({
    worker: scripted({}),
    settings: { ...site, "superagent.browser.path": process.execPath },
  });
  await app.run(HELLO, { ...NEW, planFirst: true });
  app.setUp({ ...site, "superagent.browser.path": "/no/such/browser" });
  await app.run(HELLO, NEW);
  const offersBrowser = ({ tools }) => tools.some((tool) => tool.function.name === "browser");
  expect(app.requests.worker.map(offersBrowser)).toEqual([true, false]);
  const [{ messages, tools }] = app.requests.worker;
  const handOver = { type: "function", function: handOverTool.spec };
  expect(messages[0].content.length + JSON.stringify([...tools, handOver]).length).toBeLessThan(10_000);
});
