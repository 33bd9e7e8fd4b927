import { join } from "node:path";
import { expect, test } from "vitest";
import { call, calls, finish, gate, scripted } from "../../support/endpoint";
import { isAlive, pidsIn, sleeper } from "../../support/processes";
import { readText, scratchFolder } from "../../support/repository";
import { NEW, startSuperagent, to } from "../../support/runtime";

const delegate = (...tasks) => calls(...tasks.map((task) => ["delegate", { task }]));
const reportsIn = ({ messages }) =>
  messages.flatMap(({ content }) => /Sub-agent a\d has ended\. (.*)/.exec(content)?.[1] ?? []);

/** A Worker that delegates, waits by answering with no call, and finishes with the reports. */
const lead = (tasks, scripts) => (turn) => {
  if (!turn.text.startsWith("Request")) return scripted(scripts)(turn);
  if (turn.step === 0) return delegate(...tasks);
  return reportsIn(turn).length < tasks.length ? { text: "Waiting." } : finish(reportsIn(turn).sort().join(" "));
};

test("sub-agents work in parallel in the ticket's worktree, and the ticket pays for them", async () => {
  const gates = { left: gate(), right: gate() };
  const part = (own, other) => [
    () => (gates[own].open(), gates[other].passed.then(() => call("write", { path: `${own}.txt`, content: own }))),
    finish(`Wrote ${own}.`),
  ];
  const app = await startSuperagent({
    worker: lead(["Do left", "Do right"], { left: part("left", "right"), right: part("right", "left") }),
  });
  const ticket = await app.ticket("Both", NEW);
  expect(await app.said("result")).toEqual(["Wrote left. Wrote right."]);
  expect(["left", "right"].map((name) => readText(ticket.worktree, `${name}.txt`))).toEqual(["left", "right"]);
  expect(ticket.subAgents).toEqual([
    { id: "a1", task: "Do left", ended: true },
    { id: "a2", task: "Do right", ended: true },
    { id: "r1", task: "Review the result.", ended: true },
  ]);
  expect(ticket.spend.calls).toBe(app.requests.worker.length + app.requests.reviewer.length);
  const offered = app.requests.worker
    .find(({ messages }) => messages[1].content === "Do left")
    .tools.map((tool) => tool.function.name);
  expect(offered.filter((name) => ["delegate", "ask", "hand_back", "edit"].includes(name))).toEqual(["edit"]);
});

test("sub-agents stop with the ticket, and go on from their own logs after a restart and a resume", async () => {
  const pids = join(scratchFolder(), "pids");
  const steps = [
    call("write", { path: "a", content: "a" }),
    call("start", { command: sleeper(pids), wait: 600 }),
    ({ results }) => finish(results.join(" ")),
  ];
  const app = await startSuperagent({ worker: lead(["Build"], { Build: steps }) });
  const trigger = await app.send("Lead", NEW);
  await expect.poll(() => pidsIn(pids).map(isAlive)).toEqual([true]);
  const [{ id }] = await app.list("tickets");
  await app.call("stop", { ticket: id });
  expect(pidsIn(pids).map(isAlive)).toEqual([false]);
  await app.restart();
  await app.call("resume", { ticket: id });
  await app.settled(trigger);
  expect(await app.said("result")).toEqual([expect.stringMatching(/^Wrote 1 byte to a\. .*outcome unknown/)]);
  expect(pidsIn(pids)).toHaveLength(1);
});

test("a message reaches the Worker while it waits, and it can stop a sub-agent but not finish past one", async () => {
  const pids = join(scratchFolder(), "pids");
  const app = await startSuperagent({
    worker: scripted({
      Lead: [delegate("Build"), call("wait", { job: "a1" })],
      Build: [call("start", { command: sleeper(pids), wait: 600 })],
      Enough: [
        finish("Early."),
        call("stop", { job: "a1" }),
        () => finish(`Alive: ${pidsIn(pids).filter(isAlive).length}`),
      ],
    }),
  });
  await app.send("Lead", NEW);
  await expect.poll(() => pidsIn(pids)).toHaveLength(1);
  const ticket = await app.ticket("Enough", to((await app.list("tickets"))[0]));
  expect(await app.results(ticket)).toContain("Not run. Wait for a1 first, or stop them.");
  expect(await app.said("result")).toEqual(["Alive: 0"]);
});

test("a sub-agent that fails is a report, not the ticket's failure", async () => {
  const app = await startSuperagent({ worker: lead(["Break"], { Break: [{ status: 400, message: "No." }] }) });
  await app.run("Lead", NEW);
  expect(await app.said("result")).toEqual([expect.stringMatching(/^It failed\. .*refused the request/)]);
});

test("a sub-agent's approval is asked for once the others are done, and reaches it", async () => {
  const app = await startSuperagent({
    settings: { "superagent.sandbox.mode": "ask" },
    worker: lead(["Run", "Write"], {
      Run: [call("start", { command: "echo ran" }), ({ results }) => finish(results[0].split("\n")[0])],
      Write: [call("write", { path: "a", content: "a" }), finish("wrote")],
    }),
  });
  const asked = await app.run("Lead", NEW);
  expect([asked.need.command, asked.tickets[0].subAgents.map(({ ended }) => ended)]).toEqual([
    "echo ran",
    [false, true],
  ]);
  await app.choose(asked, "allow");
  expect(await app.said("result")).toEqual(["ran wrote"]);
});

test("sub-agents share the ticket's budget", async () => {
  const busy = Array.from({ length: 9 }, (_, n) => call("write", { path: "a", content: `${n}` }));
  const app = await startSuperagent({
    settings: { "superagent.budget.ticketSteps": 8 },
    worker: lead(["Busy"], { Busy: busy }),
  });
  const outcome = await app.run("Lead", NEW);
  expect([outcome.need.kind, app.requests.worker.length]).toEqual(["budget", 8]);
  expect((await app.choose(outcome, "allow")).tickets[0].status).toBe("done");
});
