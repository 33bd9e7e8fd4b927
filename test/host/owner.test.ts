import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { tryLockFile } from "../../src/adapters/disk/lock";
import { commandLineWithModel } from "../support/cli";
import { call, finish, gate, HELLO, scripted } from "../support/endpoint";
import { isAlive, pidsIn, sleeper, waitFor } from "../support/processes";
import { git, scratchFolder } from "../support/repository";

const statuses = async (cli) => (await cli.json("tickets")).map(({ status }) => status);

test("of several that start together one is the owner, and all see everything", async () => {
  const cli = await commandLineWithModel();
  const servers = await Promise.all([cli.serve(), cli.serve(), cli.serve()]);
  expect(new Set(servers.map(({ ready }) => ready.host)).size).toBe(1);
  await cli.json("run", HELLO);
  for (const { seen } of servers) await expect.poll(() => seen.stderr).toContain("done");
  expect(cli.requests.router).toHaveLength(1);
});

test("with no host, commands that run at once each record their message and start nothing", async () => {
  const cli = await commandLineWithModel();
  const sent = await Promise.all([1, 2, 3, 4, 5].map((n) => cli.json("send", `message ${n}`)));
  expect(sent.map(({ trigger }) => trigger).sort()).toEqual(["T1", "T2", "T3", "T4", "T5"]);
  expect((await cli.json("triggers")).map(({ status }) => status)).toEqual(Array(5).fill("stored"));
  expect(cli.requests.router).toEqual([]);
});

test("when the owner is killed its commands die, and a client takes over and finishes the work", async () => {
  const pids = join(scratchFolder(), "pids");
  const cli = await commandLineWithModel({
    worker: scripted({
      Build: [call("start", { command: `${sleeper(pids)} & ${sleeper(pids)}` }), ({ results }) => finish(results[0])],
    }),
  });
  const owner = await cli.serve();
  const client = cli.start(["run", "Build"]);
  await expect.poll(() => pidsIn(pids).length).toBe(2);
  await owner.kill();
  await expect.poll(() => pidsIn(pids).filter(isAlive)).toEqual([]);
  expect(await client.ended).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("outcome unknown, check first"),
  });
  expect(pidsIn(pids)).toHaveLength(2);
});

test.skipIf(process.platform === "win32")("a suspended owner is never replaced", async () => {
  const cli = await commandLineWithModel();
  const owner = await cli.serve();
  process.kill(owner.pid, "SIGSTOP");
  expect(await cli.run(["send", "lost?"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(`Process ${owner.pid} hosts this repository but does not answer`),
  });
  process.kill(owner.pid, "SIGCONT");
  expect(await cli.json("send", "heard")).toMatchObject({ trigger: "T1" });
});

test.skipIf(process.platform === "win32")(
  "a command ends though its owner died halfway through an answer",
  async () => {
    const cli = await commandLineWithModel();
    await cli.json("send", "first");
    const lock = await tryLockFile(join(cli.store(), "owner.lock"));
    const address = join(scratchFolder(), "dying.sock");
    const owner = createServer((socket) => {
      socket.once("data", () => socket.end('Content-Length: 100\r\n\r\n{"id":'));
      owner.close(() => lock.close());
    });
    await once(owner.listen(address), "listening");
    writeFileSync(join(cli.store(), "owner.json"), JSON.stringify({ pid: process.pid, address }));
    expect(await cli.json("send", "second")).toMatchObject({ trigger: "T2" });
  },
);

test("three crashes with no progress fail a ticket", async () => {
  const cli = await commandLineWithModel({ worker: () => gate().passed });
  await cli.json("send", "--new", "Crash");
  for (const [crashes, status] of ["queued", "queued", "failed"].entries()) {
    const owner = await cli.serve();
    await expect.poll(() => cli.requests.worker.length).toBe(crashes + 1);
    await owner.kill();
    expect(await statuses(cli)).toEqual([status]);
  }
  expect((await cli.json("replies")).at(-1).text).toContain("crashed 3 times");
});

test("kill -9 at any moment loses no acknowledged trigger, doubles no ticket or reply, and leaves no command", async () => {
  const pids = join(scratchFolder(), "pids");
  const steps = [
    call("write", { path: "a.txt", content: "a" }),
    call("start", { command: sleeper(pids), wait: 0.2 }),
    call("read", { path: "README.md" }),
  ];
  const cli = await commandLineWithModel({ worker: scripted({ Job: steps }) });
  const delays = fc.sample(fc.noBias(fc.integer({ min: 0, max: 900 })), 12);
  for (const [round, delayMs] of delays.entries()) {
    const owner = await cli.serve();
    const sending = cli.json("send", `Job ${round}`);
    await setTimeout(delayMs);
    await owner.kill();
    await sending;
    await expect.poll(() => pidsIn(pids).filter(isAlive)).toEqual([]);
  }
  await cli.serve();
  // A ticket that these kills caught three times in one place has failed, as it should.
  for (const { id, status } of await cli.json("tickets")) if (status === "failed") await cli.json("resume", id);
  await expect.poll(() => statuses(cli)).toEqual(delays.map(() => "done"));

  const [tickets, replies] = [await cli.json("tickets"), await cli.json("replies")];
  expect(tickets.map(({ request }) => request)).toEqual(delays.map((_, round) => `Job ${round}`));
  for (const { id } of tickets) {
    expect(replies.filter(({ ticket, kind }) => ticket === id && kind !== "notice").map(({ kind }) => kind)).toEqual([
      "ack",
      "result",
    ]);
  }
  expect(git(cli.repo, "branch", "--list", "superagent/*").split("\n")).toHaveLength(delays.length);
  expect(pidsIn(pids).filter(isAlive)).toEqual([]);
}, 300_000);

test("a run that hosts another run's ticket stays until that is done", async () => {
  const [first, go] = [gate(), join(scratchFolder(), "go")];
  const cli = await commandLineWithModel({
    worker: scripted({
      First: [() => first.passed.then(() => finish("One."))],
      Second: [call("start", { command: `${waitFor(go)}; echo whole` }), ({ results }) => finish(results[0])],
    }),
  });
  const host = cli.start(["run", "First"]);
  await expect.poll(() => cli.requests.worker.length).toBe(1);
  const guest = cli.start(["run", "Second"]);
  await expect.poll(() => guest.seen.stderr).toContain("start while");
  first.open();
  await expect.poll(() => host.seen.stderr).toContain("Staying to host 1 other ticket");
  writeFileSync(go, "");
  expect([await host.ended, await guest.ended]).toMatchObject([{ code: 0 }, { stdout: "whole\n[Exit code 0.]\n" }]);
});

test.skipIf(process.platform === "win32")("Ctrl+C ends a run whose host is suspended", async () => {
  const cli = await commandLineWithModel({ worker: () => gate().passed });
  const owner = await cli.serve();
  const run = cli.start(["run", "Work"]);
  await expect.poll(() => run.seen.stderr).toContain("Received");
  process.kill(owner.pid, "SIGSTOP");
  expect(await run.kill("SIGINT")).toMatchObject({ code: 130 });
});
