import { expect, test } from "vitest";
import { createQueuedModel } from "../../../src/adapters/model/availability/queued-model";
import { OverloadedError } from "../../../src/adapters/model/errors";
import { describeOutages } from "../../../src/domain/outage";
import { NO_SPEND } from "../../../src/domain/sessions/spend";
import { ModelError } from "../../../src/ports/model";
import { Time } from "../../simulation/time";

const MINUTE_MS = 60_000;
const overloaded = (retryAfterMs) => new OverloadedError("503 Overloaded.", retryAfterMs);

/** `refuse` returns the error for a call, if any. A refusal takes 100 ms, and an answer 2 s. */
function start(refuse, fallback) {
  const time = new Time();
  const [begin, clock] = [time.now, time.clockOf({})];
  const world = { sent: [], running: 0, notices: [], outages: [] };
  const complete = async ({ role, model = role, messages }) => {
    const call = { model, text: messages.at(-1).text, at: time.now - begin, running: world.running };
    world.sent.push(call);
    call.error = refuse(call);
    if (call.error) throw (await time.wait(100), call.error);
    world.running++;
    await time.wait(2000);
    world.running--;
    return { model, spend: NO_SPEND };
  };
  const model = createQueuedModel({
    clock,
    signal: new AbortController().signal,
    configuration: () => ({ providerOf: () => "api.example.com", fallback }),
    getModel: () => ({ complete }),
    windowTokens: async () => 1000,
    onStatus: ({ outages }) => Object.assign(world, { outages, notices: describeOutages(outages) }),
  });
  /** Returns an object that gets the `model` that has answered, or the `error`. */
  const ask = (text, role = "worker", signal = new AbortController().signal, more = {}) => {
    const outcome = {};
    model.complete({ role, messages: [{ role: "user", text }], tools: [], ...more }, signal).then(
      (completion) => (outcome.model = completion.model),
      (error) => (outcome.error = error),
    );
    return outcome;
  };
  const pass = async (ms) => {
    let hasPassed = false;
    time.after(ms, () => (hasPassed = true));
    await new Promise(setImmediate);
    while (!hasPassed) await time.step();
  };
  return Object.assign(world, { ask, pass, askMany: (count) => Array.from({ length: count }, (_, n) => ask(`${n}`)) });
}

test.each([
  ["an overload", overloaded()],
  ["a server error", new ModelError("transient", "500")],
  ["a lost network", new ModelError("offline", "No network.")],
])("calls wait out an hour of %s, and take turns to probe", async (_name, error) => {
  const { askMany, pass, sent } = start(({ at }) => at < 60 * MINUTE_MS && error);
  const outcomes = askMany(10);
  await pass(62 * MINUTE_MS);
  expect(outcomes).toEqual(Array(10).fill({ model: "worker" }));
  expect(sent.slice(10, 20).map(({ text }) => text)).toEqual([..."0123456789"]);
  expect(sent.filter((call) => call.error).length).toBeLessThan(140);
});

test("no call goes before Retry-After has passed, though an earlier one succeeds", async () => {
  const { ask, pass, sent } = start(({ text, at }) => text === "b" && at === 0 && overloaded(45_000));
  const outcomes = [ask("a"), ask("b")];
  await pass(10_000);
  outcomes.push(ask("c"));
  await pass(MINUTE_MS);
  expect(outcomes).toEqual(Array(3).fill({ model: "worker" }));
  expect(sent[2].at).toBeGreaterThan(45_000);
});

test("the limit is found, the Router goes first under it, and it grows back", async () => {
  const { ask, askMany, pass, sent } = start(({ running, at }) => at < MINUTE_MS && running >= 3 && overloaded());
  askMany(20);
  await pass(500);
  askMany(200);
  ask("route", "router");
  await pass(2 * MINUTE_MS);
  expect(sent[20].text).toBe("route");
  expect(sent.slice(20).filter(({ error }) => error).length).toBeLessThan(15);
  expect(Math.max(...sent.map(({ running }) => running))).toBeGreaterThan(20);
});

test("requests that keep failing among others that succeed end, and hold up none", async () => {
  const world = start(({ text }) => text === "bad" && overloaded());
  const bad = [world.ask("bad"), world.ask("bad")];
  for (let round = 0; round < 60; round++) {
    const good = world.ask("good");
    // Until another request has succeeded, the failures look like an outage.
    await world.pass(round < 2 ? 15_000 : 4000);
    expect(good).toEqual({ model: "worker" });
  }
  for (const { error } of bad) expect(error.message).toMatch(/failed \d+ times, though the model answers others.*503/);
});

test("a lone request that always gets a server error ends, once test requests show that the model works", async () => {
  const world = start(({ text }) => text === "bad" && new ModelError("transient", "500"));
  const bad = world.ask("bad");
  await world.pass(3 * MINUTE_MS);
  expect([bad.error.kind, world.notices]).toEqual(["rejected", []]);
});

test("the Router's successes do not count against a Worker whose model is down", async () => {
  const { ask, pass } = start(({ model, at }) => model === "worker" && at < 10 * MINUTE_MS && overloaded());
  const work = ask("work");
  for (let round = 0; round < 66; round++) {
    ask("route", "router");
    await pass(10_000);
  }
  expect(work).toEqual({ model: "worker" });
});

test("an address where nothing listens is left to a person, unless it has answered before", async () => {
  const isUp = (at) => (at >= MINUTE_MS && at < 2 * MINUTE_MS) || at > 9 * MINUTE_MS;
  const { ask, pass } = start(({ at }) => !isUp(at) && new ModelError("unreachable", "Nothing answers."));
  const outcomes = [];
  for (const minutes of [1, 1, 8]) {
    outcomes.push(ask("work"));
    await pass(minutes * MINUTE_MS);
  }
  expect(outcomes).toMatchObject([{ error: { kind: "setup" } }, { model: "worker" }, { model: "worker" }]);
});

test("a stop ends the wait and the notice", async () => {
  const [world, stop] = [start(() => overloaded()), new AbortController()];
  const outcome = world.ask("work", "worker", stop.signal);
  await world.pass(10.5 * MINUTE_MS);
  expect(world.outages).toMatchObject([{ waitMinutes: 10 }]);
  stop.abort("stopped");
  await world.pass(1000);
  expect([outcome, world.notices]).toEqual([{ error: "stopped" }, []]);
});

const FALLBACK = { model: "spare", afterMs: 2 * MINUTE_MS };

test("the fallback takes over after its time, and hands back when a probe succeeds", async () => {
  const world = start(({ model, at }) => model === "worker" && at < 5 * MINUTE_MS && overloaded(), FALLBACK);
  const [short, long] = [world.ask("short"), world.ask("long ".repeat(2000))];
  await world.pass(115_000);
  expect([short, world.notices]).toEqual([{}, [expect.stringContaining("is trying again")]]);
  await world.pass(15_000);
  expect([short, long]).toEqual([{ model: "spare" }, {}]);
  expect(world.notices).toEqual([expect.stringMatching(/spare has taken over.*too long for its context window/)]);
  await world.pass(4 * MINUTE_MS);
  const later = world.ask("later");
  await world.pass(3000);
  expect([long, later, world.notices]).toEqual([{ model: "worker" }, { model: "worker" }, []]);
});

test.each([new ModelError("setup", "No such model."), new OverloadedError("Spare is down.")])(
  "a fallback that fails with $message fails no call",
  async (error) => {
    const world = start(({ model, at }) => (model === "spare" ? error : at < 5 * MINUTE_MS && overloaded()), FALLBACK);
    const outcome = world.ask("work");
    await world.pass(3 * MINUTE_MS);
    expect(world.notices).toEqual([expect.stringContaining(error.message)]);
    await world.pass(3 * MINUTE_MS);
    expect(outcome).toEqual({ model: "worker" });
  },
);

test("a call that allows only a short outage is rejected after it, and the others wait on", async () => {
  const { ask, pass } = start(({ at }) => at < 5 * MINUTE_MS && overloaded());
  const [brief, patient] = [ask("Review", "worker", undefined, { maxOutageMs: MINUTE_MS }), ask("Work")];
  await pass(MINUTE_MS - 2000);
  expect(brief).toEqual({});
  await pass(5000);
  expect(brief.error).toMatchObject({ kind: "rejected", message: "503 Overloaded." });
  await pass(5 * MINUTE_MS);
  expect(patient).toEqual({ model: "worker" });
});
