import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Machine } from "../../../src/adapters/machine/machine";
import { findRunaways } from "../../../src/adapters/machine/runaway";
import { isBuildCommand } from "../../../src/domain/machine";
import { never } from "../../support/device";
import { scratchFolder, writeFiles } from "../../support/repository";

const GB = 1e9;

function openMachine(home, free) {
  const capacity = { countFreeCores: () => free.cores, readAvailableMemory: async () => free.memory };
  return new Machine(home, () => ({ maxBuilds: null }), capacity);
}

test("repositories share turns in order, by free cores and memory, and a stop leaves the queue", async () => {
  const [home, free] = [scratchFolder(), { cores: 0, memory: 8 * GB }];
  const [one, other] = [openMachine(home, free), openMachine(home, free)];
  const turns = {};
  const take = (machine, name, since, signal = never) =>
    machine.takeTurn(name, signal, since).then((turn) => (turns[name] = turn));
  const waits = () => Object.fromEntries([...one.listWaits(), ...other.listWaits()]);
  await take(one, "a", 1);
  await expect.poll(() => readdirSync(join(home, "turns")).length).toBe(1);
  const stop = new AbortController();
  const stopped = take(other, "stopped", 2, stop.signal);
  const rest = [take(one, "c", 4), take(other, "b", 3)];
  await expect.poll(waits).toEqual({ stopped: "turn", b: "turn", c: "turn" });
  // An owner that has a turn waits neither for itself nor for those who wait for it.
  (await one.takeTurn("a", never)).release();
  stop.abort(new Error("Stopped"));
  await expect(stopped).rejects.toThrow("Stopped");

  Object.assign(free, { cores: 8, memory: 2.5 * GB });
  await expect.poll(waits).toEqual({ c: "memory" });
  turns.a.release();
  await Promise.all(rest);
  expect(Object.keys(turns)).toEqual(["a", "b", "c"]);
  for (const turn of Object.values(turns)) turn.release();
  await expect.poll(() => readdirSync(join(home, "turns"))).toEqual([]);
});

test("a killed or suspended process holds no turn, and a program waits for its memory", async () => {
  const [home, free] = [scratchFolder(), { cores: 1, memory: 0.5 * GB }];
  const holder = spawn("sleep", ["100"]);
  onTestFinished(() => holder.kill());
  const suspended = `turns/1-${process.pid}-b.running`;
  writeFiles(home, { [`turns/1-${holder.pid}-a.running`]: "", [suspended]: "" });
  utimesSync(join(home, suspended), 0, 0);
  const machine = openMachine(home, free);
  const [turn, memory] = [machine.takeTurn("build", never), machine.waitForMemory("agent", 0.4 * GB, never)];
  await expect.poll(() => [...machine.listWaits().keys()]).toEqual(["build", "agent"]);
  holder.kill("SIGKILL");
  await once(holder, "exit");
  (await turn).release();
  free.memory = GB;
  (await memory)();
  // A program that has ended leaves its memory to the next, which therefore has no wait that could be stopped.
  await machine.waitForMemory("next", 0.4 * GB, AbortSignal.abort());
  expect(machine.listWaits().size).toBe(0);
});

test("a machine that has run out loses only its largest command, and only if that would help", () => {
  const limits = { memory: 8 * GB, disk: 8 * GB, processes: 10 };
  const find = (sizes, memory) => {
    const usage = new Map(sizes.map((size, index) => [index, { memory: size * GB, disk: 0, processes: 1 }]));
    return [...findRunaways(usage, limits, { memory, disk: 100 * GB })];
  };
  expect(find([2, 3], GB)).toEqual([]);
  expect(find([2, 3], 0)).toEqual([[1, { resource: "memory", used: 3 * GB }]]);
  expect(find([0.2, 0.3], 0)).toEqual([]);
  expect(find([9, 3], 0)).toEqual([[0, { resource: "memory", used: 9 * GB, limit: 8 * GB }]]);
});

test("only a command that builds or tests needs a turn", () => {
  const builds = ["npm test", "cd a && CI=1 timeout 60 ./gradlew check", "python3 -m pytest|tail", "ls; make"];
  const others = ["ls", "grep -r npm .", "cat Makefile", "git log -- go", "gofmt -l .", "cat tsconfig.json"];
  expect([...builds, ...others].filter(isBuildCommand)).toEqual(builds);
});
