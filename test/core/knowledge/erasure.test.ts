import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import * as z from "zod";
import { exportStore } from "../../../src/client/export";
import { Eraser } from "../../../src/core/knowledge/eraser";
import { IDENTIFIER_FIELDS } from "../../../src/core/knowledge/scrub";
import { JournalEvent } from "../../../src/domain/event";
import { MemoryLog } from "../../../src/store/memory-log";
import { call, decide, finish, gate, scripted, write } from "../../support/endpoint";
import { filesHolding, git, readText, scratchFolder } from "../../support/repository";
import { NEW, startSuperagent, to } from "../../support/runtime";
import { openStore } from "../../support/store";

const SECRET = "zyzzyva";
const upload = (text) => ({ name: `${text}.txt`, base64: btoa(text) });

/** Makes a thread whose secret word has been copied everywhere that it can be, and a ticket that is to stay. */
async function spreadSecret() {
  const app = await startSuperagent({
    router: ({ triggers: [{ id, text }] }) =>
      text.includes("chat")
        ? decide({ trigger: id, action: "ignore", reason: SECRET, reply: SECRET })
        : decide({
            trigger: id,
            action: "accept",
            title: SECRET,
            scope: SECRET,
            reason: SECRET,
            remember: `Always ${SECRET}.`,
          }),
    worker: scripted({
      Always: [
        call("report", { text: SECRET }),
        write(`${SECRET}.txt`, SECRET),
        call("start", { command: `echo ${SECRET}` }),
        call("ask", { question: SECRET, options: [SECRET] }),
      ],
      Answer: [call("finish", { summary: SECRET, details: SECRET, check: `echo ${SECRET}` })],
      "By the way": [call("recall", { query: "way" }), finish()],
      Stay: [call("recall", { id: "T1" }), call("recall", { id: "T4" }), finish("I stay.")],
    }),
  });
  const thread = "private";
  await app.run(`Some chat about ${SECRET}`, { thread });
  const gone = await app.ticket(`Always ${SECRET}.`, {
    thread,
    key: "once",
    uploads: [upload(SECRET), upload("shared")],
  });
  await app.run(`Answer ${SECRET}`, { ...to(gone), thread: "elsewhere" });
  const stays = await app.ticket("Stay", { ...NEW, uploads: [upload("shared")] });
  await app.run(`By the way, ${SECRET}`, { ...to(stays), thread });
  // So many records make a snapshot worth saving.
  await Promise.all(Array.from({ length: 500 }, (_, index) => app.call("pause", { paused: index % 2 === 1 })));
  await app.send(`Unrouted ${SECRET}`, { thread });
  return { app, gone, stays, store: app.paths.store };
}

test("an export holds everything, and an erased thread is in no log, copy or snapshot, though its keys stay", async () => {
  const { app, gone, stays, store } = await spreadSecret();
  await app.restart();
  const before = join(scratchFolder(), "out");
  expect(await exportStore(app, before)).toEqual({ tickets: 2, triggers: 6 });
  await expect(exportStore(app, before)).rejects.toThrow("is not empty");
  const places = (folder) => [...new Set(filesHolding(folder, SECRET).map((path) => path.split(/[\\/.]/)[0]))].sort();
  expect(places(before)).toEqual([
    "attachments",
    "evaluations",
    "journal",
    "notes",
    "replies",
    "sessions",
    "tickets",
    "triggers",
  ]);
  expect(places(store)).toEqual([
    "attachments",
    "checks",
    "journal",
    "output",
    "sessions",
    "summary",
    "view",
    "worktrees",
  ]);

  const { revision } = await app.call("triggers", {});
  expect(await app.call("erase", { thread: "private" })).toMatchObject({ tickets: [gone.id], notes: ["N1"] });
  expect([
    filesHolding(store, SECRET),
    existsSync(gone.worktree),
    git(app.repo, "branch", "--list", gone.branch),
  ]).toEqual([[], false, ""]);
  expect((await app.call("triggers", { since: revision })).rows.map(({ text }) => text)).toEqual(
    Array(5).fill("[erased]"),
  );
  expect(await app.call("recall", { query: SECRET })).toEqual({ tickets: [], triggers: [], replies: [] });
  expect((await app.send(`Always ${SECRET}.`, { key: "once" })).id).toBe(gone.trigger);

  await app.restart();
  await app.call("pause", { paused: false });
  expect((await app.ticket("Go on", to(stays))).status).toBe("done");
  const request = JSON.stringify(app.requests.worker.at(-1));
  expect([request.includes(SECRET), request.includes("Stay")]).toEqual([false, true]);
  expect((await app.results(stays)).slice(0, 2)).toEqual(["[erased]", expect.stringContaining("Stay")]);
  const after = join(scratchFolder(), "out");
  await exportStore(app, after);
  expect([filesHolding(store, SECRET), filesHolding(after, SECRET)]).toEqual([[], []]);
  expect(readdirSync(join(after, "attachments")).map((name) => readText(after, "attachments", name))).toEqual([
    "shared",
  ]);
});

test("an export into the repository is not committed to a ticket's branch", async () => {
  const app = await startSuperagent({ worker: scripted({ Paint: [write("paint.txt", "Red")] }) });
  await app.call("remember", { text: SECRET });
  await exportStore(app, join(app.repo, "exports", "today"));
  const { branch } = await app.ticket("Paint", NEW);
  expect(git(app.repo, "ls-tree", "-r", "--name-only", branch)).not.toContain("exports");
  expect(git(app.repo, "status", "--porcelain")).toBe("");
});

test("an erased ticket takes the follow-ups that wait for it, and leaves other requests", async () => {
  const app = await startSuperagent({ worker: () => finish("Done.") });
  const gone = await app.ticket("Paint", { ...NEW, thread: "chat" });
  await app.call("pause", { paused: true });
  await app.send(`Sent to it: ${SECRET}`, { ...to(gone), thread: "elsewhere" });
  await app.send(`Said in its thread: ${SECRET}`, { thread: "chat" });
  const other = await app.send("Another request", { ...NEW, thread: "chat" });
  expect(await app.call("erase", { ticket: gone.id })).toMatchObject({ triggers: ["T1", "T2", "T3"] });
  await app.call("pause", { paused: false });
  await app.settled(other);
  expect((await app.list("tickets")).map(({ request }) => request)).toEqual(["[erased]", "Another request"]);
  expect(filesHolding(app.paths.store, SECRET)).toEqual([]);
});

test("a follow-up whose ticket is discarded while it waits starts nothing, says so, and is erased with it", async () => {
  const app = await startSuperagent({ worker: () => finish("Done.") });
  const gone = await app.ticket("Paint", NEW);
  await app.call("pause", { paused: true });
  const followUp = await app.send(SECRET, to(gone));
  await app.call("discard", { ticket: gone.id });
  await app.call("pause", { paused: false });
  expect((await app.settled(followUp)).replies.at(-1).text).toContain("discarded before this message reached it");
  expect(await app.statuses()).toEqual(["closed"]);
  await app.call("erase", { ticket: gone.id });
  expect(filesHolding(app.paths.store, SECRET)).toEqual([]);
});

test("an erasure that fails half-way is completed at the next start", async () => {
  const app = await startSuperagent({ worker: () => finish(SECRET) });
  const { id } = await app.ticket(SECRET, NEW);
  const obstacle = join(app.paths.store, "journal", "000000000000.log.new");
  mkdirSync(obstacle);
  await expect(app.call("erase", { ticket: id })).rejects.toThrow("cannot write");
  expect(filesHolding(app.paths.store, SECRET)).not.toEqual([]);
  await app.restart(() => rmSync(obstacle, { recursive: true }));
  await expect.poll(() => app.list("tickets")).toMatchObject([{ title: "[erased]", status: "closed", erased: true }]);
  expect(filesHolding(app.paths.store, SECRET)).toEqual([]);
});

test("a running ticket is not erased, and a message that another ticket has too goes with the last", async () => {
  const working = gate();
  const app = await startSuperagent({
    router: () =>
      decide({ trigger: "T1", action: "accept", title: "One" }, { trigger: "T1", action: "accept", title: "Two" }),
    worker: () => working.passed.then(() => finish("Done.")),
  });
  const trigger = await app.send("Do both");
  await expect.poll(app.statuses).toEqual(["running", "running"]);
  const [{ id }] = await app.list("tickets");
  await expect(app.call("erase", { ticket: id })).rejects.toThrow("Stop it first");
  await expect(app.call("erase", { thread: "none" })).rejects.toThrow('no thread "none"');
  working.open();
  await app.settled(trigger);
  expect(await app.call("erase", { ticket: id })).toMatchObject({ triggers: [] });
  expect((await app.list("tickets")).map(({ title, request }) => [title, request])).toEqual([
    ["[erased]", "[erased]"],
    ["Two", "Do both"],
  ]);
  await app.call("erase", { ticket: (await app.list("tickets"))[1].id });
  expect(filesHolding(app.paths.store, "Do both")).toEqual([]);
});

test("a damaged session of another ticket is named, and holds up no erasure", async () => {
  const app = await startSuperagent({ worker: () => finish("Done.") });
  const [gone, damaged] = [await app.ticket(SECRET, NEW), await app.ticket("Other", NEW)];
  const file = join(app.paths.store, "sessions", damaged.session, "000000000000.log");
  writeFileSync(file, readText(file).replace("Other", "Otter"));
  await app.call("forget", { note: (await app.call("remember", { text: SECRET })).id });
  for (const subject of [{ ticket: gone.id }, { note: "n1" }]) await app.call("erase", subject);
  expect(filesHolding(app.paths.store, SECRET)).toEqual([]);
  await expect(app.call("patch", { ticket: gone.id })).rejects.toThrow("has been erased");
  expect(await app.needs()).toMatchObject([
    { ticket: damaged.id, text: expect.stringMatching(/Erase it too.*damaged/) },
  ]);
});

test("an erased thread leaves no subject in an address, also of a ticket that stays", async () => {
  const store = await openStore({
    router: ({ tickets: [one], triggers: [{ id }] }) =>
      decide({ trigger: id, action: one ? "attach" : "accept", ticket: one?.id }),
  });
  for (const more of [{}, { thread: "mail", spot: SECRET }]) {
    await store.receive("Work", more);
    await store.route();
  }
  await new Eraser({ ...store, sessionLog: async () => new MemoryLog(), publishSummary: async () => {} }).erase({
    thread: "mail",
  });
  expect([JSON.stringify(await store.log.read(0, 99)).includes(SECRET), store.lastTicket().askers.length]).toEqual([
    false,
    1,
  ]);
});

test("erasing spares every field that must have one of a few values", () => {
  const isFixed = (schema) => schema?.type === "string" && (schema.enum ?? schema.const ?? schema.pattern);
  const fixed = new Set();
  JSON.stringify(z.toJSONSchema(JournalEvent), (key, value) => {
    if (isFixed(value) || value?.anyOf?.some(isFixed)) fixed.add(key);
    // A field that may be null is a union, whose members have no names of their own.
    return value?.anyOf?.filter((member) => !isFixed(member)) ?? value;
  });
  // `install` is in an event that is never erased, and the others are in lists that are emptied.
  expect([...fixed].filter((key) => !IDENTIFIER_FIELDS.has(key)).sort()).toEqual(["change", "flow", "install", "side"]);
});
