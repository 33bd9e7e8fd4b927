import { expect, onTestFinished, test, vi } from "vitest";
import { call, finish } from "../../support/endpoint";
import { NEW, startSuperagent, to } from "../../support/runtime";

/** The Worker makes five calls, each of 1,050 tokens and $0.0007524. */
const worker = ({ messages }) => {
  const step = messages.filter(({ role }) => role === "assistant").length;
  return step < 4 ? call("write", { path: "a", content: `${step}` }) : finish("Done.");
};

test.each([
  ["ticketSteps", 3, "3 steps"],
  ["ticketTokens", 3000, "3,000 tokens"],
  ["ticketUsd", 0.002, "$0.002"],
])(
  "at its %s a ticket waits, through a restart and a message, and goes on when told to",
  async (name, limit, words) => {
    const app = await startSuperagent({ worker, settings: { [`superagent.budget.${name}`]: limit } });
    const { need, tickets } = await app.run("Work", NEW);
    expect([need.text, tickets[0].status]).toEqual([expect.stringContaining(`budget of ${words}.`), "waiting"]);
    await app.restart();
    const again = await app.run("Hurry up", to(tickets[0]));
    expect([again.need.kind, app.requests.worker.length]).toEqual(["budget", 3]);
    expect((await app.choose(again, "allow")).tickets[0].status).toBe("done");
  },
);

test("a ticket that names a model with a small window is compacted for that window", async () => {
  const write = (path) => call("write", { path, content: "word ".repeat(1500) });
  const compactsWith = async (model) => {
    const steps = [finish("Not yet."), write("a"), write("b"), write("c"), finish("Done.")];
    const app = await startSuperagent({
      worker: ({ messages }) => ({
        ...(messages.at(-1).content.includes("Write the notes") ? { text: "Notes." } : steps.shift()),
        usage: {},
      }),
    });
    const { tickets } = await app.run("Work", NEW);
    await app.call("resume", { ticket: tickets[0].id, model });
    await expect.poll(async () => [steps.length, await app.statuses()]).toEqual([0, ["done"]]);
    return JSON.stringify(app.requests.worker.at(-1)).split("word ").length < 4500;
  };
  expect([await compactsWith("gpt-4"), await compactsWith("gpt-4o")]).toEqual([true, false]);
});

test("raising the budget in the settings lets a waiting ticket go on too", async () => {
  const app = await startSuperagent({ worker, settings: { "superagent.budget.ticketSteps": 2 } });
  await app.run("Work", NEW);
  app.setUp({});
  await app.call("retry");
  await expect.poll(app.statuses).toEqual(["done"]);
});

test("the day's budget holds every ticket and the Router behind one need", async () => {
  const app = await startSuperagent({ worker, settings: { "superagent.budget.dayTokens": 14_000 } });
  for (const text of ["One", "Two"]) await app.run(text, NEW);
  expect((await app.run("Three", NEW)).tickets[0].status).toBe("waiting");
  const unrouted = await app.run("Four");
  const { requests } = app;
  expect([unrouted.trigger.status, requests.router.length]).toEqual(["stored", 0]);
  expect([requests.worker.length, requests.reviewer.length]).toEqual([12, 2]);
  expect(await app.needs()).toMatchObject([{ text: expect.stringContaining("Today's budget of 14,000 tokens") }]);
  await app.choose(unrouted, "allow");
  await expect.poll(app.statuses).toEqual(Array(4).fill("done"));
});

test("a new day brings a new budget", async () => {
  vi.useFakeTimers({ toFake: ["Date"], now: new Date(2030, 0, 1, 23, 59, 59, 900) });
  onTestFinished(() => vi.useRealTimers());
  const app = await startSuperagent({ worker, settings: { "superagent.budget.dayTokens": 3000 } });
  expect((await app.run("Work", NEW)).need.kind).toBe("budget");
  vi.setSystemTime(new Date(2030, 0, 2, 0, 0, 1));
  await expect.poll(app.statuses).toEqual(["done"]);
});
