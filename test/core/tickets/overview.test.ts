import { expect, test } from "vitest";
import { buildOverview } from "../../../src/core/tickets/overview";
import { NO_SPEND } from "../../../src/domain/sessions/spend";
import { openStore } from "../../support/store";

const HOUR_MS = 3_600_000;

test("what was spent and delivered follows the period, the status and the words", async () => {
  const store = await openStore();
  const spend = (ticket, costUsd) =>
    store.propose(ticket, { kind: "spent", model: "m", spend: { ...NO_SPEND, calls: 1, costUsd } });
  const start = async (text) => {
    await store.receive(text);
    await store.route();
    return store.lastTicket();
  };
  const [old, long] = [await start("Fix the export"), await start("Speed up the cart")];
  await Promise.all([spend(old, 0.5), spend(long, 0.21)]);
  await store.finish(old, "Fixed.", ["a.ts"]);
  store.time.now += 5 * HOUR_MS;
  await spend(long, 1.79);

  const figures = (filter) => {
    const { days, tickets, delivered } = buildOverview(store.view, { days: 1, words: "", ...filter }, store.time.now);
    const spent = days.reduce((sum, day) => sum + day.spend.costUsd, 0);
    return [spent.toFixed(3), tickets.map(({ costUsd }) => costUsd), delivered];
  };
  // Each of the Router's two calls costs $0.001, and belongs to no ticket.
  expect(figures({})).toEqual(["2.502", [2, 0.5], 1]);
  expect(figures({ days: 1 / 24 })).toEqual(["1.790", [1.79], 0]);
  expect(figures({ status: "done" })).toEqual(["0.500", [0.5], 1]);
  expect(figures({ words: "cart" })).toEqual(["2.000", [2], 0]);
  expect(figures({ words: "zebra" })).toEqual(["0.000", [], 0]);
});

test.each([
  ["Über uns", "über"],
  ["über uns", "ÜBER"],
  ["Über uns", "uber"],
  ["Починить Корзину", "корзину"],
  ["ﾛｸﾞｲﾝできません", "ログイン"],
])("the overview finds %s by %s", async (text, words) => {
  const store = await openStore();
  await Promise.all([store.receive("Something else"), store.receive(text)]);
  await store.route();
  expect(buildOverview(store.view, { days: 1, words }, store.time.now).tickets.map(({ title }) => title)).toEqual([
    text,
  ]);
});
