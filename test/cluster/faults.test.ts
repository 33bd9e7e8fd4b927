import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startBreakableProxy, startCluster } from "../support/cluster";
import { acceptAll, call, finish, gate, scripted, write } from "../support/endpoint";
import { isAlive, pidsIn, sleeper, waitFor } from "../support/processes";
import { readText, scratchFolder } from "../support/repository";

const run = (command, wait = 600) => call("start", { command, wait });

test("20 tickets are each done once, though a loop, the hub and a device are killed and PostgreSQL restarts", async () => {
  const [ledger, pids] = ["ledger", "pids"].map((name) => join(scratchFolder(), name));
  writeFileSync(ledger, "");
  const jobs = Array.from({ length: 20 }, (_, index) => `Job ${index}`);
  const [inModelCall, inBatch, lastJobsRun] = [gate(), gate(), gate()];
  const held = new Set();
  const holdOnce = (at, value) => !held.has(at) && (held.add(at), at.open(value), gate().passed);
  const cluster = await startCluster(
    {
      router: (batch) => (JSON.stringify(batch.triggers).includes("Job 10") && holdOnce(inBatch)) || acceptAll(batch),
      worker({ text, step, results }) {
        const [job, number] = /Job (\d+)/.exec(text);
        const [enter, keep] = [`echo "${job}" >> "${ledger}"`, `echo "${job}" > job.txt`];
        if (number >= 15) lastJobsRun.open();
        if (step === 0) return run(`${enter}; ${number === "7" ? sleeper(pids) : keep}`);
        if (results.at(-1).includes("outcome unknown"))
          return run(`grep -qx "${job}" "${ledger}" || ${enter}; ${keep}`);
        return (
          (number === "3" && holdOnce(inModelCall, cluster.requests.worker.at(-1).model)) || finish(`${job} is done.`)
        );
      },
    },
    { settings: { "superagent.maxWorkers": 8 } },
  );
  const hubs = [await cluster.hub(0), await cluster.hub(1)];
  expect(hubs.map((hub) => hub.said().state)).toEqual(["active", "standby"]);
  const machines = [await cluster.machine("d0"), await cluster.machine("d1")];
  const loop = (name) => cluster.loop({ SUPERAGENT_WORKER_MODEL: name });
  const [loop0, loop1, ...devices] = await Promise.all([loop("0"), loop("1"), ...machines.map((one) => one.start())]);
  const ada = await cluster.person("ada");
  const send = (from, to) => Promise.all(jobs.slice(from, to).map((job) => ada.send(job)));

  await send(0, 10);
  await [loop0, loop1][await inModelCall.passed].kill();
  await loop("2");

  await expect.poll(() => pidsIn(pids)).toHaveLength(1);
  await send(10, 15);
  await inBatch.passed;
  await hubs[0].kill();
  await expect.poll(() => hubs[1].said().state).toBe("active");
  await cluster.hub(0);
  expect(pidsIn(pids).map(isAlive)).toEqual([true]);

  const holder = (await ada.ticket("Job 7")).device.at(-1);
  await devices[holder].kill();
  await expect.poll(() => pidsIn(pids).map(isAlive)).toEqual([false]);
  await machines[holder].start();

  await send(15, 18);
  await lastJobsRun.passed;
  await Promise.all([cluster.database.restart(), send(18, 20)]);

  const statuses = async () => (await ada.tickets()).map(({ request, status, reason }) => [request, status, reason]);
  await expect.poll(statuses, { interval: 500 }).toEqual(jobs.map((job) => [job, "done", null]));
  expect(readText(ledger).trim().split("\n").sort()).toEqual(jobs.toSorted());
  expect(pidsIn(pids)).toHaveLength(1);
  const [tickets, replies] = [await ada.tickets(), await ada.replies()];
  expect(new Set(tickets.map(({ device }) => device)).size).toBe(2);
  for (const { id, request, worktree } of tickets) {
    const said = replies.filter(({ ticket, kind }) => ticket === id && kind !== "notice");
    expect(said).toMatchObject([{ kind: "ack" }, { kind: "result", text: `${request} is done.` }]);
    expect(readText(worktree, "job.txt")).toBe(`${request}\n`);
  }
  expect(await ada.call("status")).toMatchObject({ arrived: 20, evaluated: 20, accepted: 20 });
});

test("a device that was cut off obeys a stop before any new command, and its other tickets wait without a slot", async () => {
  const [pids, late, go] = ["pids", "late", "go"].map((name) => join(scratchFolder(), name));
  const answers = { Brief: gate(), Long: gate() };
  const stepsToInterrupt = (name) => [
    run(sleeper(pids), 0),
    () => answers[name].passed.then(() => run(`touch "${late}"`)),
  ];
  const cluster = await startCluster(
    {
      worker: scripted({
        Brief: stepsToInterrupt("Brief"),
        Long: stepsToInterrupt("Long"),
        Patient: [run(waitFor(go)), () => finish(`Alive: ${pidsIn(pids).filter(isAlive).length}`)],
      }),
    },
    { settings: { "superagent.maxWorkers": 2 } },
  );
  await cluster.hub();
  const [ada, bo] = [await cluster.person("ada"), await cluster.person("bo")];
  const proxies = [
    await startBreakableProxy(cluster.addresses[0]),
    await startBreakableProxy(cluster.temporal.address),
  ];
  const env = { SUPERAGENT_HUB: proxies[0].address, SUPERAGENT_TEMPORAL_ADDRESS: proxies[1].address };
  const laptop = await cluster.machine("laptop", { key: ada.key, settings: {}, env });
  const desk = await cluster.machine("desk", { key: bo.key, settings: {} });
  await Promise.all([cluster.loop(), laptop.start(), desk.start()]);
  const countRequests = (name) =>
    cluster.requests.worker.filter(({ messages }) => messages[1].content.includes(name)).length;
  /** The Worker's next command is on its way to the device when the stop is stored. */
  async function stopWhileCutOff(name, running) {
    await ada.send(name);
    await expect.poll(() => [countRequests(name), pidsIn(pids).length]).toEqual([2, running]);
    const { id } = await ada.ticket(name);
    for (const proxy of proxies) proxy.cut();
    answers[name].open();
    await expect.poll(async () => JSON.stringify(await ada.call("session", { ticket: id }))).toContain("touch");
    const stopped = ada.call("stop", { ticket: id });
    await expect.poll(async () => (await ada.ticket(name)).stopping).toBe(true);
    return { stopped };
  }

  const brief = await stopWhileCutOff("Brief", 1);
  for (const proxy of proxies) proxy.mend();
  await brief.stopped;
  expect(pidsIn(pids).map(isAlive)).toEqual([false]);

  await ada.send("Patient");
  await expect.poll(() => countRequests("Patient")).toBe(1);
  const long = await stopWhileCutOff("Long", 2);
  await bo.send("Other");
  await long.stopped;
  await expect
    .poll(() => ada.ticket("Patient"))
    .toMatchObject({
      status: "waiting",
      reason: "Its device, ada/laptop, is offline. The ticket continues when the device is back.",
    });
  await expect.poll(() => bo.ticket("Other")).toMatchObject({ status: "done", device: "bo/desk" });
  expect((await ada.call("status")).running).toBe(0);
  expect(pidsIn(pids).map(isAlive)).toEqual([false, true]);

  writeFileSync(go, "");
  for (const proxy of proxies) proxy.mend();
  await expect.poll(() => ada.ticket("Patient")).toMatchObject({ status: "done", device: "ada/laptop" });
  expect((await ada.replies()).at(-1).text).toBe("Alive: 0");
  expect((await ada.tickets()).map(({ status }) => status)).toEqual(["stopped", "done", "stopped", "done"]);
  expect(existsSync(late)).toBe(false);
});

test("a ticket can leave an offline device only before it has files, and warns if its device has lost them", async () => {
  const worker = scripted({ Paint: [write("paint.txt", "Red")], Varnish: [write("varnish.txt", "Gloss")] });
  const cluster = await startCluster({ worker });
  await cluster.hub();
  const ada = await cluster.person("ada");
  const first = await (await cluster.machine("first")).start();

  // With no loop, the ticket gets a device and no worktree.
  await ada.send("Paint");
  await expect.poll(() => ada.ticket("Paint")).toMatchObject({ device: "first/first", worktree: null });
  await first.kill("SIGTERM");
  const key = await cluster.token("second", "device");
  const [second] = await Promise.all([(await cluster.machine("second", { key })).start(), cluster.loop()]);
  await expect.poll(() => ada.ticket("Paint")).toMatchObject({ status: "done", device: "second/second" });

  // The same name, on a machine that has been wiped.
  await second.kill("SIGTERM");
  const wiped = await cluster.machine("second", { key });
  await wiped.start();
  await ada.cli.json("run", "--ticket", (await ada.ticket("Paint")).id, "Varnish");
  const { worktree } = await ada.ticket("Paint");
  expect(worktree).toContain(wiped.home);
  expect(["paint.txt", "varnish.txt"].map((name) => existsSync(join(worktree, name)))).toEqual([false, true]);
  const warnings = (await ada.replies()).filter(({ text }) => text.includes("no longer has this ticket's files"));
  expect(warnings).toHaveLength(1);
});
