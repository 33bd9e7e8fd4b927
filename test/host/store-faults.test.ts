import { existsSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { systemClock } from "../../src/adapters/clock";
import { diskWriteError } from "../../src/adapters/disk/durable";
import { FileLog } from "../../src/adapters/disk/file-log";
import { connectToSocket } from "../../src/api/transports/local-socket";
import { readOwnerFile } from "../../src/host/owner-socket";
import { commandLine } from "../support/cli";
import { acceptAll, call, finish } from "../support/endpoint";
import { isAlive, pidsIn, sleeper } from "../support/processes";
import { filesHolding, scratchFolder } from "../support/repository";
import { NEW, startSuperagent } from "../support/runtime";

/** Pauses of a few seconds, such as those before a retry, take a hundredth of their time. */
const clock = { ...systemClock, sleep: (ms, signal) => systemClock.sleep(ms <= 5000 ? ms / 100 : ms, signal) };

/** A disk with no room for the records that match `disk.rejects`. */
function fillableDisk() {
  const disk = { rejects: undefined, failures: 0 };
  const { append } = FileLog.prototype;
  const spy = vi.spyOn(FileLog.prototype, "append").mockImplementation(function (records) {
    if (!disk.rejects?.test(JSON.stringify(records))) return append.call(this, records);
    disk.failures++;
    return Promise.reject(diskWriteError("the store", Object.assign(new Error(), { code: "ENOSPC" })));
  });
  onTestFinished(() => spy.mockRestore());
  return disk;
}

async function startBuild() {
  const pids = join(scratchFolder(), "pids");
  const worker = ({ text }) =>
    text.includes("Build") ? call("start", { command: sleeper(pids), wait: 600 }) : finish();
  const app = await startSuperagent({ clock, worker });
  await app.send("Build", NEW);
  await expect.poll(() => pidsIn(pids)).toHaveLength(1);
  return { app, ticket: (await app.list("tickets"))[0].id, isBuilding: () => isAlive(pidsIn(pids)[0]) };
}

test("on a full disk the Router pays once, says why it waits, and records that call when there is room", async () => {
  const disk = fillableDisk();
  const app = await startSuperagent({ clock, router: acceptAll, worker: () => finish() });
  disk.rejects = /model\.called/;
  const trigger = await app.send("Paint");
  await expect.poll(() => disk.failures).toBeGreaterThan(3);
  expect(app.requests.router).toHaveLength(1);
  expect((await app.call("status")).alerts).toEqual([expect.stringContaining("is full")]);
  disk.rejects = undefined;
  await app.settled(trigger);
  const calls = app.requests.router.length + app.requests.worker.length;
  expect(await app.call("status")).toMatchObject({ alerts: [], spend: { calls } });
  expect(app.requests.router).toHaveLength(1);
});

test.each([
  ["any record", /./],
  ["the end of the stop", /"to":"stopped"/],
])("on a disk with no room for %s, a stop ends the commands, answers, and is saved later", async (_name, rejects) => {
  const disk = fillableDisk();
  const { app, ticket, isBuilding } = await startBuild();
  disk.rejects = rejects;
  await expect(app.call("stop", { ticket })).rejects.toThrow(/has been ended.*is full/);
  expect(isBuilding()).toBe(false);
  disk.rejects = undefined;
  await expect.poll(app.statuses).toEqual(["stopped"]);
});

const unix = test.skipIf(process.platform === "win32");

unix.each([".", "journal"])("when %s of the store is deleted, its owner ends its work and says so", async (part) => {
  const { app, isBuilding } = await startBuild();
  rmSync(join(app.paths.store, part), { recursive: true });
  await expect.poll(isBuilding).toBe(false);
  await expect.poll(() => app.call("status").catch(({ message }) => message)).toContain("has been deleted");
  await app.restart();
  expect(await app.call("status")).toMatchObject({ arrived: 0 });
});

unix("an owner whose store was deleted writes nothing into the next one", async () => {
  const first = await startSuperagent({ worker: () => finish() });
  await first.call("remember", { text: "Old" });
  rmSync(first.paths.store, { recursive: true });
  const second = await startSuperagent({ repo: first.repo, home: first.home });
  await second.call("remember", { text: "New" });
  await expect(first.call("remember", { text: "Stray" })).rejects.toThrow("has been deleted");
  await first.restart();
  expect(filesHolding(first.paths.store, "Stray")).toEqual([]);
  expect(await first.call("notes")).toMatchObject([{ text: "New" }]);
});

unix("an owner whose socket or notice is deleted can be reached again", async () => {
  const app = await startSuperagent({ clock });
  await app.call("status");
  for (const path of [dirname((await readOwnerFile(app.paths)).address), join(app.paths.store, "owner.json")]) {
    rmSync(path, { recursive: true });
    await expect.poll(async () => existsSync((await readOwnerFile(app.paths))?.address ?? "")).toBe(true);
    const client = await connectToSocket((await readOwnerFile(app.paths)).address);
    expect(await client.call("status", {})).toMatchObject({ host: process.pid });
    client.close();
  }
});

unix("serve exits with the cause when its store is deleted", async () => {
  const cli = commandLine();
  const serve = cli.start(["serve"]);
  await expect.poll(() => serve.seen.stdout).toContain("ready");
  rmSync(cli.store(), { recursive: true });
  expect(await serve.ended).toMatchObject({ code: 2, stderr: expect.stringContaining("has been deleted") });
});
