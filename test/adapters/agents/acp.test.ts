import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { systemClock } from "../../../src/adapters/clock";
import { Machine } from "../../../src/adapters/machine/machine";
import { handleNeeds } from "../../../src/cli/commands/needs";
import { exportStore } from "../../../src/client/export";
import { RecentSteps } from "../../../src/core/watchdog/recent-steps";
import { isAgentsTurn } from "../../../src/core/worker/agent-steps";
import { WorkerState } from "../../../src/core/worker/state";
import { readAgentNotes, scriptedAgent } from "../../support/agents";
import { call, finish, scripted } from "../../support/endpoint";
import { isAlive, pidsIn, sleeper } from "../../support/processes";
import { filesHolding, readText, scratchFolder } from "../../support/repository";
import { startSuperagent, to } from "../../support/runtime";

const MINE = { agent: "mine" };
const WRITE = { run: "echo work > work.txt" };

test("an agent at fault fails its ticket with one clear reason, and its work is kept", async () => {
  const login = { "session/new": { code: -32000, message: "Authentication required" } };
  const faults = {
    broken: [{ command: ["env", "no-such-program"] }, /could not be started.*no-such-program/],
    login: [scriptedAgent({}, { refuses: login }), /asks for a login: "Authentication required".* API key/],
    garbage: [{ command: ["yes", "Hello"] }, /does not speak the Agent Client Protocol.*Hello/],
    flood: [scriptedAgent({ Work: [WRITE, { flood: "x" }] }), /sent far more than any work needs/],
    greedy: [
      scriptedAgent({ Work: [WRITE, { run: "for n in $(seq 40); do sleep 100 & done; wait" }] }),
      /was ended with its commands.* processes, and the limit is 30/,
    ],
    crash: [scriptedAgent({ Work: [WRITE, { say: "Half" }, { exit: 3 }] }), /ended by itself, with exit code 3/],
  };
  const agents = Object.fromEntries(Object.entries(faults).map(([name, [agent]]) => [name, agent]));
  const app = await startSuperagent({
    settings: { "superagent.agents": agents, "superagent.machine.commandProcesses": 30 },
  });
  for (const [agent, [, reason]] of Object.entries(faults)) {
    const ticket = await app.ticket("Work", { agent });
    expect(ticket.reason).toMatch(reason);
    expect(ticket.status).toBe("failed");
    expect(existsSync(join(ticket.worktree, "work.txt"))).toBe(["flood", "greedy", "crash"].includes(agent));
    expect((await app.needs()).filter((need) => need.ticket === ticket.id)).toMatchObject([{ kind: "failure" }]);
  }
});

test("an agent that loops is seen by the Watchdog, and stops at its budget of steps", async () => {
  const mine = scriptedAgent({ Work: [...Array(16).fill({ run: "echo same" }), { waitFor: "never" }] });
  const app = await startSuperagent({
    settings: { "superagent.agents": { mine }, "superagent.budget.ticketSteps": 16 },
  });
  const { tickets, need } = await app.run("Work", MINE);
  expect(need).toMatchObject({ kind: "budget", limit: "16 steps" });
  const records = await app.session(tickets[0]);
  const recent = new RecentSteps({ length: records.length, read: async (from, to) => records.slice(from, to) });
  await recent.readNewEntries();
  expect(recent.findLoopEvidence()[1]).toMatch(/^16 × execute .*echo same.* → same$/);
});

test("an agent that hangs at its start is ended after three minutes", async () => {
  const pids = join(scratchFolder(), "pids");
  let passTime;
  const sleep = (ms, signal) =>
    ms === 180_000 ? new Promise((resolve) => (passTime = resolve)) : systemClock.sleep(ms, signal);
  const settings = { "superagent.agents": { mine: { command: ["sh", "-c", sleeper(pids)] } } };
  const app = await startSuperagent({ settings, clock: { ...systemClock, sleep } });
  const trigger = await app.send("Work", MINE);
  await expect.poll(() => pidsIn(pids)).toHaveLength(1);
  passTime();
  const [ticket] = (await app.settled(trigger)).tickets;
  expect(ticket.reason).toContain("did not open a session within 3 minutes");
  expect(pidsIn(pids).filter(isAlive)).toEqual([]);
});

test("with no sandbox, one yes covers the whole ticket, and a no starts nothing", async () => {
  const pids = join(scratchFolder(), "pids");
  const leaveRunning = { run: `setsid ${sleeper(pids)} >/dev/null 2>&1 & until [ -s ${pids} ]; do sleep 0.05; done` };
  const mine = scriptedAgent({ Work: [WRITE, leaveRunning, { say: "Done." }] });
  const settings = { "superagent.sandbox.mode": "ask", "superagent.verify": "test -e work.txt" };
  const app = await startSuperagent({ settings: { ...settings, "superagent.agents": { mine } } });
  const asked = await app.run("Work", MINE);
  expect(asked.need.text).toContain("Let the agent mine do this whole ticket with no sandbox?");
  expect(asked.need.choices.map(({ id }) => id)).toEqual(["allow", "deny"]);
  const [allowed] = (await app.choose(asked, "allow")).tickets;
  expect(allowed.evidence.label).toBe("verified");
  expect(pidsIn(pids).map(isAlive)).toEqual([false]);

  const [denied] = (await app.choose(await app.run("Work", MINE), "deny")).tickets;
  expect(denied).toMatchObject({ status: "failed", reason: expect.stringContaining("was not allowed") });
  expect(readAgentNotes(app, denied).methods).toEqual([]);
});

test("an agent that loses its sandbox while it waits for memory is not started, and one yes can cover two tickets", async () => {
  const printFenced = { run: "printf '```console\\nworking\\n```'" };
  const settings = { "superagent.agents": { mine: scriptedAgent({ Work: [printFenced, { say: "Done." }] }) } };
  const app = await startSuperagent({ settings });
  const wait = vi.spyOn(Machine.prototype, "waitForMemory").mockImplementationOnce(async () => {
    app.setUp({ ...settings, "superagent.sandbox.mode": "ask" });
    return () => {};
  });
  onTestFinished(() => wait.mockRestore());
  const first = await app.ticket("Work", MINE);
  expect(first).toMatchObject({ status: "failed", reason: expect.stringContaining("The sandbox was lost") });
  expect(readAgentNotes(app, first).methods).toEqual([]);

  await app.rested(await app.call("resume", { ticket: first.id }));
  const second = await app.ticket("Work", MINE);
  const { text } = await handleNeeds({ client: app.connection() });
  expect(text).toMatch(/do these 2 tickets with no sandbox[^]*# Allow All for These Tickets/);
  const [need, other] = await app.needs();
  await app.call("choose", { need: need.id, choice: "allow", others: [other.id] });
  await expect.poll(app.statuses).toEqual(["done", "done"]);
  expect([await app.results(first), await app.results(second)]).toEqual([["working"], ["working"]]);
});

test("our own Worker makes the plan, and the agent is told it once it is approved", async () => {
  const app = await startSuperagent({
    settings: { "superagent.agents": { mine: scriptedAgent({ Work: [WRITE, { say: "Done." }] }) } },
    worker: scripted({ Work: [call("plan", { text: "Write one file." }), finish("Not the agent.")] }),
  });
  const asked = await app.run("Work", { ...MINE, planFirst: true });
  expect(readAgentNotes(app, asked.tickets[0]).methods).toEqual([]);
  const [ticket] = (await app.choose(asked, "allow")).tickets;
  expect(readText(ticket.worktree, "work.txt")).toBe("work\n");
  expect(readAgentNotes(app, ticket).prompts).toEqual([expect.stringMatching(/Write one file[^]*Approved/)]);
});

test("an investigation, or a fork's code, never goes to an agent", () => {
  const ticket = { agent: "mine", silent: false, base: { kind: "commit" } };
  const tickets = [ticket, { ...ticket, silent: true }, { ...ticket, base: { kind: "commit", foreign: true } }];
  expect(tickets.map((one) => isAgentsTurn(one, new WorkerState(undefined)))).toEqual([true, false, false]);
});

test("an agent's work is found and exported, and erasure reaches its own copy of the session", async () => {
  const steps = [{ run: "echo quokka" }, WRITE, { say: "Counted the wombats." }];
  const mine = scriptedAgent({ Work: steps, "PIN 4711": [], Again: [] }, { features: ["load"] });
  const app = await startSuperagent({ settings: { "superagent.agents": { mine } } });
  const ticket = await app.ticket("Work", MINE);
  expect(JSON.stringify(await app.call("recall", { query: "wombats" }))).toContain(ticket.id);
  const exported = scratchFolder();
  await exportStore(app.connection(), exported);
  expect(filesHolding(exported, "echo quokka")).toEqual([`sessions/worker-${ticket.id}.jsonl`]);

  await app.run("PIN 4711", { ...to(ticket), thread: "aside" });
  expect(readAgentNotes(app, ticket).prompts.at(-1)).toContain("PIN 4711");
  await app.call("erase", { thread: "aside" });
  expect(filesHolding(app.home, "PIN 4711")).toEqual([]);
  await app.run("Again", to(ticket));
  expect(readAgentNotes(app, ticket).methods.join(" ")).toBe("initialize session/load session/new session/prompt");
  expect(filesHolding(app.home, "PIN 4711")).toEqual([]);

  await app.call("erase", { ticket: ticket.id });
  expect(filesHolding(app.home, "quokka")).toEqual([]);
});
