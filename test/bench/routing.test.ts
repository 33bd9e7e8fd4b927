import { expect, test } from "vitest";
import { bundle } from "../simulation/bundle.mjs";
import { decide } from "../support/endpoint";
import { openStore } from "../support/store";
import { percentile, row, tokensIn } from "./measure";

test("a team's day", async () => {
  const { teamDay } = await bundle("load");
  for (const [name, slots, passThrough] of [
    ["8 slots", 8, true],
    ["1 slot", 1, true],
    ["8 slots, no pass-through", 8, false],
  ]) {
    const days = [];
    for (let seed = 1; seed <= 5; seed++) days.push(await teamDay(seed, { slots, passThrough }, tokensIn));
    const minutes = (key, share) =>
      percentile(
        days.flatMap((day) => day[key]),
        share,
      ) / 60_000;
    for (const share of [0.5, 0.95])
      row(`A team's day, ${name}, p${share * 100}`, minutes("took", share), "min", {
        baseline: minutes("ideal", share),
        of: "ideal",
        ratio: 1.05,
      });
    for (const key of ["calls", "decisions", "tokens"])
      row("  the Router, a day", days.reduce((sum, { router }) => sum + router[key], 0) / 5, key);
    expect(days.flatMap(({ took }) => took)).toHaveLength(100);
  }
});

test("the Router under load", async () => {
  const { routerLoad } = await bundle("load");
  for (const perMinute of [1, 40, 400]) {
    const { waits, router } = await routerLoad({ perMinute }, tokensIn);
    row(
      `Wait at ${perMinute} a minute, p95 (${router.calls} calls for ${waits.length})`,
      percentile(waits, 0.95) / 1000,
      "s",
      { limit: 10 },
    );
  }
  const { waits, router } = await routerLoad({ backlog: 5000 }, tokensIn);
  row(`A backlog of 5,000 drains in ${router.calls} calls and`, percentile(waits, 1) / 60_000, "min");
  expect(waits).toHaveLength(5000);
});

test.each([100, 100_000])("the Router's cost at %d triggers", async (total) => {
  let tokens;
  const scope =
    "Correct the total on the export page when a filter is on, and leave the layout and the other reports as they are.";
  const store = await openStore({
    router({ triggers }, messages, tools) {
      tokens = tokensIn(messages.map(({ text }) => text).join("") + JSON.stringify(tools));
      const title = "Fix the filtered total on the export page";
      return decide(
        ...triggers.map(({ id, overheard }) => ({
          trigger: id,
          action: overheard ? "ignore" : "accept",
          title,
          scope,
        })),
      );
    },
  });
  const text = "The export page shows the wrong total when a filter is on. Has anyone else seen that since Tuesday?";
  const place = "slack:C05J2K9QXYZ";
  const receive = (index, more) =>
    store.receive(text, {
      place,
      thread: `${place}:1803891602.${100_000 + index}`,
      sender: `slack:U05AB${index % 200}CDEF`,
      ...more,
    });
  const old = { sender: "slack:U05OLD", bot: true, addressed: false };
  for (let from = 0; from < total - 30; from += 1000)
    await Promise.all(
      Array.from({ length: Math.min(1000, total - 30 - from) }, (_, index) => receive(from + index, old)),
    );
  for (let index = 0; index < 30; index++) {
    await receive(total + index, { addressed: index < 25 });
    await store.route();
    if (index < 5) await store.finish(store.lastTicket(), "The total now counts only the rows that the filter shows.");
  }
  row(`A batch of one with 20 open tickets, at ${total.toLocaleString("en")} triggers`, tokens, "tokens", {
    limit: 2500,
  });
  expect(store.view.tickets.count("status = 'queued'")).toBe(20);
});
