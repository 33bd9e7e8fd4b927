import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { manualClock } from "../support/clock";
import { acceptAll, call, calls, finish, gate, onTrack } from "../support/endpoint";
import { scratchFolder } from "../support/repository";
import { NEW, startSuperagent } from "../support/runtime";

const OVERLOADED = { status: 503, message: "Overloaded." };

/** Starts tickets of three steps each whose first calls are all under way when the provider goes down. Later it takes `limit` calls at once. */
async function startInOutage(count, limit = Infinity) {
  const clock = manualClock();
  const provider = { isDown: true, running: 0, refused: 0, overLimit: 0 };
  const allHaveCalled = gate();
  const serve = (reply) => async (turn) => {
    if (provider.isDown || provider.running >= limit) {
      if (++provider.refused === count) allHaveCalled.open();
      if (!provider.isDown) provider.overLimit++;
      await allHaveCalled.passed;
      return provider.isDown ? OVERLOADED : { status: 429, message: "Too many calls at once." };
    }
    provider.running++;
    if (limit < Infinity) await clock.sleep(2000, new AbortController().signal);
    provider.running--;
    return reply(turn);
  };
  const worker = ({ step }) => (step < 2 ? call("recall", { query: `step ${step}` }) : finish("Done."));
  const settings = { "superagent.maxWorkers": count };
  const script = { router: serve(acceptAll), worker: serve(worker) };
  const app = await startSuperagent({ repo: scratchFolder(), clock, settings, ...script });
  for (let index = 0; index < count; index++) await app.send(`Job ${index}`, NEW);
  await allHaveCalled.passed;
  const pass = async (seconds) => {
    for (let second = 0; second < seconds; second++) await Promise.all([clock.jump(1000), setTimeout(5)]);
  };
  const recover = async () => {
    provider.isDown = false;
    const isBusy = async () => (await pass(1), (await app.statuses()).includes("running"));
    await expect.poll(isBusy, { interval: 50 }).toBe(false);
    return app.statuses();
  };
  return { app, clock, provider, pass, recover };
}

test("twenty tickets outlast a 90-second outage and then a limit of three calls, with few calls refused", async () => {
  const { provider, pass, recover } = await startInOutage(20, 3);
  await pass(90);
  expect(await recover()).toEqual(Array(20).fill("done"));
  expect(provider.overLimit).toBeGreaterThan(0);
  expect(provider.refused).toBeLessThanOrEqual(100);
});

test("fifty tickets outlast 75 seconds of 503", async () => {
  const { pass, recover } = await startInOutage(50);
  await pass(75);
  expect(await recover()).toEqual(Array(50).fill("done"));
});

test("a long outage makes one notice, and no need or finding", async () => {
  const { app, clock, pass, recover } = await startInOutage(3);
  const trigger = await app.send("One more job");
  for (let tick = 0; tick < 60; tick++) await Promise.all([clock.pass(0.5), pass(1)]);
  const notice = expect.stringMatching(
    /^Calls to 127.0.0.1:\d+ have failed since Mar 1, 9:0\d.*Overloaded.*trying again/,
  );
  await expect.poll(async () => (await pass(1), app.call("status"))).toMatchObject({ alerts: [notice] });
  expect(await app.call("status")).toMatchObject({ needs: 0, watchdog: 0 });
  await recover();
  await expect.poll(recover).toEqual(Array(4).fill("done"));
  expect([(await app.settled(trigger)).alerts, await app.decisions()]).toEqual([
    [],
    expect.arrayContaining(["T4 accept model"]),
  ]);
});

/** The provider takes one call at a time. "First" has that call, which ends at `answer`, and "Second" waits for its turn. */
async function startUnderLimit(steps) {
  const clock = manualClock();
  const provider = { calls: [], refused: 0, reviews: 0 };
  const worker = ({ step }) => {
    if (provider.calls.length > 0) return (provider.refused++, { status: 429, message: "Too many calls at once." });
    return new Promise((resolve) => provider.calls.push(() => resolve(steps(step))));
  };
  const assess = () => (provider.calls.length > 0 ? provider.refused++ : provider.reviews++, onTrack());
  const app = await startSuperagent({ repo: scratchFolder(), clock, worker, assess });
  await app.send("First", NEW);
  await expect.poll(() => provider.calls.length).toBe(1);
  await app.send("Second", NEW);
  await expect.poll(() => provider.refused).toBe(1);
  return { app, clock, provider };
}

test("under a lasting limit, only the ticket whose call waits is excused for its silence", async () => {
  const { app, clock } = await startUnderLimit(() => finish("Done."));
  await clock.pass(22);
  const first = (await app.list("tickets")).find(({ title }) => title === "First");
  expect(await app.call("findings")).toMatchObject([{ kind: "silent", ticket: first.id }]);
});

test("under a lasting limit, the Watchdog's review takes its turn", async () => {
  const many = (step) => calls(...Array.from({ length: 40 }, (_, n) => ["recall", { query: `${step} ${n}` }]));
  const { clock, provider } = await startUnderLimit(many);
  const goOn = () => {
    // A review that waits for its turn holds up the jump, so that is not awaited.
    if (provider.calls.length > 0) void clock.jump(30_000).then(() => undefined);
    return setTimeout(50)
      .then(() => provider.calls.shift()?.())
      .then(() => provider.reviews);
  };
  await expect.poll(goOn, { interval: 50 }).toBeGreaterThan(0);
});

test("what a call cost before it failed for good is counted, for a Worker and for the Router", async () => {
  const usage = { prompt_tokens: 900_000, completion_tokens: 100_000 };
  const filtered = () => ({ text: "Hel", finishReason: "content_filter", usage });
  const price = { input: 1, cachedInput: 1, output: 1 };
  const settings = { "superagent.model.prices": { "deepseek-flash": price, "deepseek-v4-pro": price } };
  const app = await startSuperagent({ repo: scratchFolder(), settings, router: filtered, worker: filtered });
  expect(await app.ticket("Job", NEW)).toMatchObject({ status: "failed", spend: { costUsd: 1 } });
  expect((await app.run("Another job")).trigger.status).toBe("held");
  expect((await app.call("status")).spend.costUsd).toBe(2);
});
