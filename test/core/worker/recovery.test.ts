import { expect, test } from "vitest";
import { systemClock } from "../../../src/adapters/clock";
import { openStoreFolder } from "../../../src/adapters/disk/store-folder";
import { buildConfiguration } from "../../../src/config/configuration";
import { createEndpointModel } from "../../../src/config/model";
import { Settings } from "../../../src/config/settings";
import { receiveLocalMessage } from "../../../src/core/router/intake/local-message";
import { recordDecisions } from "../../../src/core/router/record-decisions";
import { createWorkerHost } from "../../../src/core/tickets/worker-host";
import { advanceWorker } from "../../../src/core/worker/advance";
import { buildOpeningEntries } from "../../../src/core/worker/opening-entries";
import { Session } from "../../../src/core/worker/session";
import { moveTicket } from "../../../src/domain/tickets/ticket-events";
import { createConfiguredChannels } from "../../../src/host/channels";
import { startRuntime } from "../../../src/host/runtime";
import { Journal } from "../../../src/store/journal";
import { never, openDevice } from "../../support/device";
import { call, calls, finish, scripted, startModel } from "../../support/endpoint";
import { makeRepository, scratchFolder } from "../../support/repository";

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
  return { requests, model: createEndpointModel(Settings.parse({ "superagent.model.baseUrl": url })) };
}

/** Drives one ticket by hand, with or without reading the session afresh from disk before every step. */
async function drive({ forgetful }) {
  const folder = scratchFolder();
  const storage = await openStoreFolder(folder, "");
  const journal = await Journal.open(storage.journal, storage.viewCache, systemClock);
  const ticket = await journal.commit((transaction) => {
    const trigger = receiveLocalMessage(transaction, {
      channel: "cli",
      key: "1",
      place: "cli",
      from: "user",
      text: "Work",
    });
    recordDecisions(transaction, trigger, "rule", [{ action: "accept", reason: "" }]);
    const [created] = transaction.view.tickets.where("1");
    transaction.emit(...moveTicket(created, "start"));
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
  const host = createWorkerHost({
    journal,
    clock: systemClock,
    budgets: () => buildConfiguration(Settings.parse({})).budgets,
  });
  const worker = {
    ticket,
    host,
    model,
    clock: systemClock,
    windowTokens: () => 200_000,
    reviewSettings: () => ({ enabled: false }),
  };
  let session = await reopen();
  await session.append(
    ...buildOpeningEntries(session.state, await device.prepare(ticket, null, never), { colleagues: [] }),
  );
  for (let next; next?.kind !== "rest";) {
    if (forgetful) session = await reopen();
    const jobStatus = { isJobRunning: (job) => device.isJobRunning(ticket, job) };
    next = await advanceWorker({ ...worker, session }, jobStatus, never);
    if (next.kind === "wait") await device.waitForJobEnd(ticket, next.jobs[0]);
    for (const deviceCall of next.calls ?? []) await session.append(await device.run(ticket, deviceCall, never));
  }
  const replies = journal.view.replies.where("1 ORDER BY seq").slice(1);
  return { requests: requests.worker, replies: replies.map(({ text, files }) => ({ text, files })) };
}

test("a Worker whose memory is dropped between any two steps behaves the same", async () => {
  const remembering = await drive({ forgetful: false });
  expect(remembering.replies.map(({ text }) => text)).toEqual(["Begun.", "Finished."]);
  expect(await drive({ forgetful: true })).toEqual(remembering);
});

/** Storage that takes `count` appends, to any of its logs, and then nothing more, as if its process had died. */
function dyingAfter(count, storage, onDeath) {
  const wrapLog = (log) => ({
    get length() {
      return log.length;
    },
    read: (from, to) => log.read(from, to),
    append: (records) => (count-- > 0 ? log.append(records) : (onDeath(), Promise.reject(new Error("dead")))),
  });
  return { ...storage, journal: wrapLog(storage.journal), session: async (id) => wrapLog(await storage.session(id)) };
}

test("a crash after any write loses nothing, duplicates nothing, and runs no command twice", async () => {
  const { model } = await scriptedModel();
  const configuration = () => buildConfiguration(Settings.parse({}), model);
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
        channels: createConfiguredChannels({}, () => ({})),
        runsWork: true,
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
    const [ticket, ...duplicates] = await rows("tickets");
    expect(duplicates).toEqual([]);
    expect(ticket.spend.calls).toBe(5);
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
