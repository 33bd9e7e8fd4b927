import { join } from "node:path";
import { expect, test } from "vitest";
import { call, finish, gate, HELLO, scripted } from "../../support/endpoint";
import { isAlive, pidsIn, sleeper } from "../../support/processes";
import { readText, scratchFolder, writeFiles } from "../../support/repository";
import { NEW, startSuperagent, to } from "../../support/runtime";

test("tickets take free slots oldest first, and start from the checkout as it was when they were sent", async () => {
  const gates = { one: gate(), two: gate(), three: gate(), four: gate() };
  const app = await startSuperagent({
    settings: { "superagent.maxWorkers": 2 },
    worker: ({ text }) => gates[/\n\n(\w+)/.exec(text)[1]].passed.then(() => finish("Done.")),
  });
  for (const text of Object.keys(gates)) await app.send(text, NEW);
  writeFiles(app.repo, { "README.md": "changed later" });
  await expect.poll(app.statuses).toEqual(["running", "running", "queued", "queued"]);
  gates.two.open();
  await expect.poll(app.statuses).toEqual(["running", "done", "running", "queued"]);
  for (const { open } of Object.values(gates)) open();
  await expect.poll(app.statuses).toEqual(["done", "done", "done", "done"]);
  expect(readText((await app.list("tickets"))[3].worktree, "README.md")).toBe("# Shop\n");
});

test("a stopped ticket shows so only when its processes are gone, stays stopped, and can be resumed", async () => {
  const pids = join(scratchFolder(), "pids");
  const app = await startSuperagent({
    worker: scripted({
      Build: [
        call("start", { command: `while true; do ${sleeper(pids)} & sleep 0.2; done` }),
        ({ results }) => finish(results[0]),
      ],
    }),
  });
  const trigger = await app.send("Build", NEW);
  await expect.poll(() => pidsIn(pids).length).toBeGreaterThan(1);
  const [{ id }] = await app.list("tickets");
  await expect(app.call("resume", { ticket: id })).rejects.toThrow("is running");
  expect(await app.call("stop", { ticket: id.slice(0, 4) })).toMatchObject({ status: "stopped" });
  expect(pidsIn(pids).filter(isAlive)).toEqual([]);
  await app.restart();
  expect(await app.statuses()).toEqual(["stopped"]);
  await app.call("resume", { ticket: id });
  expect((await app.settled(trigger)).replies.at(-1).text).toContain("outcome unknown, check first");
});

test("a host that exits stops nothing, however often it does", async () => {
  const answered = gate();
  const app = await startSuperagent({ worker: () => answered.passed.then(() => finish("Done.")) });
  const trigger = await app.send("Think", NEW);
  for (let exits = 1; exits <= 4; exits++) {
    await expect.poll(async () => (await app.statuses(), app.requests.worker.length)).toBe(exits);
    await app.restart();
  }
  answered.open();
  expect((await app.settled(trigger)).replies.map(({ kind }) => kind)).toEqual(["ack", "result"]);
});

test("a question makes the ticket wait without a slot, and the answer takes it on", async () => {
  const app = await startSuperagent({
    settings: { "superagent.maxWorkers": 1 },
    worker: scripted({
      Paint: [call("ask", { question: "Which colour?", options: ["Red", "Blue"] })],
      Blue: [finish("It is blue.")],
    }),
  });
  const asked = await app.run("Paint it", NEW);
  expect(asked).toMatchObject({ tickets: [{ status: "waiting" }], need: { kind: "answer", options: ["Red", "Blue"] } });
  expect(await app.ticket("Other work", NEW)).toMatchObject({ status: "done" });
  await app.restart();
  expect((await app.run("Blue", to(asked.tickets[0]))).replies).toMatchObject([{ text: "It is blue." }]);
  expect(await app.needs()).toEqual([]);
});

test("a message that arrives just before the Worker finishes is not left unread, and both threads get the result", async () => {
  const finishing = gate();
  const app = await startSuperagent({
    worker: scripted({ First: [() => finishing.passed.then(() => finish("One."))], Second: [finish("Two.")] }),
  });
  await app.send("First", { thread: "a", ...NEW });
  await expect.poll(() => app.requests.worker.length).toBe(1);
  const [ticket] = await app.list("tickets");
  const late = await app.send("Second", { thread: "b", ...to(ticket) });
  await expect.poll(app.decisions).toHaveLength(2);
  finishing.open();
  await app.settled(late);
  await app.run("Third", { thread: "c", ...to(ticket) });
  const results = (await app.list("replies"))
    .filter(({ kind }) => kind === "result")
    .map(({ thread, text }) => `${thread} ${text}`);
  expect(results).toEqual(["a One.", "b One.", "a Two.", "b Two.", "c Done."]);
});

test("an error that cannot be retried fails the ticket with its cause, and a resume tries again", async () => {
  let broken = true;
  const app = await startSuperagent({
    worker: () => (broken ? { status: 400, message: "It is malformed" } : finish("Done.")),
  });
  const { trigger, tickets, replies } = await app.run("Do it", NEW);
  expect(tickets).toMatchObject([{ status: "failed", reason: expect.stringContaining("is malformed") }]);
  expect(replies.at(-1).text).toMatch(/failed.*is malformed[^]*Resume it/);
  broken = false;
  await app.call("resume", { ticket: tickets[0].id });
  expect((await app.settled(trigger)).tickets).toMatchObject([{ status: "done", reason: null }]);
});

test("a rejected key makes all work wait behind one need, and nothing fails or is lost", async () => {
  const app = await startSuperagent({ key: "right", apiKey: "wrong" });
  await Promise.all([app.run("one", NEW), app.run("two", NEW)]);
  expect(await app.run(HELLO)).toMatchObject({ trigger: { status: "stored" } });
  expect(await app.needs()).toMatchObject([{ kind: "model", text: expect.stringContaining("rejected the API key") }]);
  app.setUp({}, "right");
  await app.call("retry");
  await expect.poll(app.statuses).toEqual(["done", "done", "done"]);
  expect(await app.said("notice")).toEqual([]);
});

test("an empty balance makes work wait, and it goes on at the next start", async () => {
  let balance = 0;
  const app = await startSuperagent({
    worker: () => (balance ? finish("Done.") : { status: 402, message: "Insufficient Balance" }),
  });
  expect(await app.ticket("Do it", NEW)).toMatchObject({
    status: "waiting",
    reason: expect.stringContaining("no balance"),
  });
  await app.restart(() => (balance = 1));
  await expect.poll(app.statuses).toEqual(["done"]);
});

test("usage and cost add up for the ticket with its review and, with the Router's, in all", async () => {
  const app = await startSuperagent();
  const { spend } = await app.ticket(HELLO);
  expect(spend).toMatchObject({ calls: 4, inputTokens: 4000, cachedTokens: 2400, outputTokens: 200 });
  expect(spend.costUsd).toBeCloseTo((4 * (400 * 1.32 + 600 * 0.044 + 50 * 3.96)) / 1e6, 9);
  expect((await app.call("status")).spend.calls).toBe(5);
});

test("a reply waits in the outbox across a restart, and only one taker gets it", async () => {
  const app = await startSuperagent();
  await app.run(HELLO, { channel: "editor" });
  await app.restart();
  const replies = (await app.call("undelivered", { channel: "editor" })).map(({ id }) => id);
  const taken = await Promise.all([app.call("take", { replies }), app.call("take", { replies })]);
  expect(taken.map((some) => some.map(({ kind }) => kind))).toEqual([["ack", "result"], []]);
  expect(await app.call("undelivered", { channel: "editor" })).toEqual([]);
});

test("lists are paged, and can give only what has changed", async () => {
  const app = await startSuperagent();
  await app.call("pause", { paused: true });
  await Promise.all(
    Array.from({ length: 700 }, (_, n) => app.call("send", { channel: "cli", key: `k${n}`, text: `m${n}` })),
  );
  const { rows, revision } = await app.call("triggers", { limit: 2 });
  expect(rows.map(({ text }) => text)).toEqual(["m698", "m699"]);
  await app.send("new");
  expect(await app.call("triggers", { since: revision })).toMatchObject({ rows: [{ text: "new" }], older: null });
  expect((await app.list("triggers")).map(({ id }) => id)).toEqual(Array.from({ length: 701 }, (_, n) => `T${n + 1}`));
});
