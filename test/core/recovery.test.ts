import { expect, test } from "vitest";
import { systemClock } from "../../src/adapters/clock";
import { openStoreFolder } from "../../src/adapters/disk/store-folder";
import { receive } from "../../src/core/router/intake";
import { carryOut } from "../../src/core/router/verdict";
import { createDesk } from "../../src/core/tickets/desk";
import { advance } from "../../src/core/worker/advance";
import { beginning } from "../../src/core/worker/begin";
import { Session } from "../../src/core/worker/session";
import { move } from "../../src/domain/ticket-events";
import { channelsOf } from "../../src/host/channels";
import { configure, endpointModel } from "../../src/host/configuration";
import { startRuntime } from "../../src/host/runtime";
import { Settings } from "../../src/host/settings";
import { Journal } from "../../src/store/journal";
import { never, openDevice } from "../support/device";
import { call, calls, finish, scripted, startModel } from "../support/endpoint";
import { makeRepository, scratchFolder } from "../support/repository";

const worker = scripted({
  Work: [
    calls(["write", { path: "a.txt", content: "a" }], ["report", { text: "Begun." }]),
    calls(["read", { path: "a.txt" }], ["search", { pattern: "a$" }], ["nonsense", {}]),
    call("start", { command: "echo ran >> count.txt; sleep 0.1; cat count.txt" }),
    finish("Finished."),
  ],
});

async function scriptedModel() {
  const { url, requests } = await startModel({ worker });
  return { requests, model: endpointModel(Settings.parse({ "superagent.model.baseUrl": url })) };
}

/** Drives one ticket by hand, with or without reading the session afresh from disk before every step. */
async function drive({ forgetful }) {
  const folder = scratchFolder();
  const storage = await openStoreFolder(folder, "");
  const journal = await Journal.open(storage.journal, storage.viewCache, systemClock);
  const ticket = await journal.commit((transaction) => {
    const trigger = receive(transaction, { channel: "cli", key: "1", place: "cli", from: "user", text: "Work" });
    carryOut(transaction, trigger, "rule", [{ action: "accept", reason: "" }]);
    const [created] = transaction.view.tickets.where("1");
    transaction.emit(...move(created, "start"));
    return created.id;
  });
  const { model, requests } = await scriptedModel();
  const device = await openDevice(makeRepository());
  const reopen = async () =>
    Session.open({
      log: await (await openStoreFolder(folder, "")).session("worker"),
      clock: systemClock,
      secrets: () => [],
    });
  const desk = createDesk({ journal, clock: systemClock, budgets: () => configure(Settings.parse({})).budgets });
  let session = await reopen();
  await session.append(...beginning(session.state, await device.prepare(ticket, null, never), { colleagues: [] }));
  for (let next; next?.kind !== "rest";) {
    if (forgetful) session = await reopen();
    const sight = { isLive: (job) => device.isLive(ticket, job) };
    next = await advance(
      { ticket, session, desk, model, clock: systemClock, windowTokens: () => 200_000 },
      sight,
      never,
    );
    if (next.kind === "wait") await device.jobEnd(ticket, next.jobs[0]);
    for (const one of next.calls ?? []) await session.append(await device.run(ticket, one, never));
  }
  const replies = journal.view.replies.where("1 ORDER BY seq").slice(1);
  return { requests: requests.worker, replies: replies.map(({ text, files }) => ({ text, files })) };
}

test("a Worker whose memory is dropped between any two steps behaves the same", async () => {
  const steady = await drive({ forgetful: false });
  expect(steady.replies.map(({ text }) => text)).toEqual(["Begun.", "Finished."]);
  expect(await drive({ forgetful: true })).toEqual(steady);
});

/** Storage that takes `count` appends, to any of its logs, and then nothing more, as if its process had died. */
function dyingAfter(count, storage, onDeath) {
  const mortal = (log) => ({
    get length() {
      return log.length;
    },
    read: (from, to) => log.read(from, to),
    append: (records) => (count-- > 0 ? log.append(records) : (onDeath(), Promise.reject(new Error("dead")))),
  });
  return { ...storage, journal: mortal(storage.journal), session: async (id) => mortal(await storage.session(id)) };
}

test("a crash after any write loses nothing, doubles nothing, and runs no command twice", async () => {
  const { model } = await scriptedModel();
  const configuration = () => configure(Settings.parse({}), model);
  const repo = makeRepository();
  let writes = 0;
  for (let died = true; died;) {
    died = false;
    const [folder, device] = [scratchFolder(), await openDevice(repo)];
    const start = async (wrap) =>
      startRuntime({
        storage: wrap(await openStoreFolder(folder, "")),
        device,
        clock: systemClock,
        configuration,
        channels: channelsOf({}, () => ({})),
        working: true,
      });
    const isDone = async ({ service }) => (await service.call("tickets", {})).rows[0]?.status === "done";

    writes++;
    const first = await start((storage) => dyingAfter(writes, storage, () => (died = true)));
    await first.service.call("send", { channel: "cli", key: "1", text: "Work" });
    await expect.poll(async () => died || (await isDone(first))).toBe(true);
    await first.close();

    const second = await start((storage) => storage);
    await expect.poll(() => isDone(second), { message: `after ${writes} writes` }).toBe(true);
    const rows = async (name) => (await second.service.call(name, {})).rows;
    const [ticket, ...doubles] = await rows("tickets");
    expect(doubles).toEqual([]);
    expect(ticket.spend.calls).toBe(4);
    expect((await rows("replies")).map(({ kind }) => kind).join(" "), `after ${writes} writes`).toMatch(
      /^ack (progress )?result$/,
    );
    const { entries } = await second.service.call("session", { ticket: ticket.id });
    expect(entries.filter(({ kind }) => kind === "message")).toHaveLength(1);
    expect((await device.run(ticket.id, { op: "read", call: "", path: "count.txt" }, never)).text).not.toContain(
      "ran\nran",
    );
    await second.close();
  }
  expect(writes).toBeGreaterThan(20);
}, 300_000);
