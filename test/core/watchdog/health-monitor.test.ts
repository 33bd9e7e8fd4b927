import { expect, test } from "vitest";
import { HealthMonitor } from "../../../src/core/watchdog/health-monitor";
import { openStore } from "../../support/store";

const DAY_MS = 86_400_000;

async function startMonitor() {
  const store = await openStore();
  const world = { free: 5e9, slack: "connected" };
  const monitor = new HealthMonitor({
    ...store,
    isRouterDown: () => false,
    freeBytes: async () => world.free,
    channelHealth: () => [{ channel: "slack", state: world.slack, detail: "The token was revoked." }],
  });
  /** Resolves to the open findings after that time. */
  const pass = async (minutes) => {
    for (let tick = 0; tick < minutes * 2; tick++) {
      store.time.now += 30_000;
      await monitor.tick();
    }
    return store.view.findings.where("open = 1").map(({ kind, evidence }) => `${kind}: ${evidence.join(" ")}`);
  };
  const emit = (...events) => store.journal.commit((transaction) => transaction.emit(...events));
  return { ...store, world, pass, emit };
}

test("a queue that grows is a finding, and one that is paused or drains is not", async () => {
  const { receive, pass, emit } = await startMonitor();
  await Promise.all(Array.from({ length: 30 }, () => receive("Hello")));
  for (let trigger = 1; trigger <= 5; trigger++) {
    await emit({ type: "trigger.evaluated", trigger: `T${trigger}`, by: "model", decisions: [] });
    expect(await pass(5)).toEqual([]);
  }
  await receive("Hello");
  expect(await pass(6)).toEqual([expect.stringMatching(/^queue: .*26 triggers, from T6 on/)]);
  await emit({ type: "routing.paused", paused: true });
  expect(await pass(30)).toEqual([]);
});

test("a stuck outbox and a dead channel are one finding each, and end when they do", async () => {
  const { receive, route, pass, emit, world, time, view } = await startMonitor();
  await receive("Work");
  await route();
  time.now += DAY_MS;
  expect(await pass(14)).toEqual([]);
  expect(await pass(30)).toEqual([expect.stringMatching(/^outbox: A reply to slack:eng:1/)]);
  world.slack = "down";
  expect(await pass(9)).toEqual([]);
  expect(await pass(30)).toEqual([expect.stringMatching(/^channel: .*The token was revoked/)]);
  world.slack = "connected";
  await emit({ type: "reply.delivered", reply: 1 });
  expect([await pass(30), view.findings.count("1")]).toEqual([[], 2]);
});

test("low disk and a jump in spend are findings", async () => {
  const { pass, emit, world, time } = await startMonitor();
  const spend = (costUsd) =>
    emit({
      type: "model.called",
      ticket: null,
      model: "",
      spend: { calls: 1, inputTokens: 1, cachedTokens: 0, outputTokens: 1, costUsd },
    });
  for (const dollars of [0.1, 6, 0.1, 17]) {
    time.now += DAY_MS;
    await spend(dollars);
    expect(await pass(1)).toEqual([]);
  }
  await spend(2);
  world.free = 4e8;
  expect(await pass(1)).toEqual([
    expect.stringMatching(/^disk: 400 MB/),
    expect.stringMatching(/^spend: .*\$19.00.*\$6.00/),
  ]);
});
