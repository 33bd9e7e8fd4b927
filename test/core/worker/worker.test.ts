import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, calls, finish, gate, HELLO, helloSteps, scripted } from "../../support/endpoint";
import { isAlive, pidsIn, sleeper, waitFor } from "../../support/processes";
import { git, readText, scratchFolder, writeFiles } from "../../support/repository";
import { NEW, startSuperagent, to } from "../../support/runtime";

const lastMessageToModel = (app) => app.requests.worker.at(-1).messages.at(-1).content;

async function work(steps) {
  const app = await startSuperagent({ worker: typeof steps === "function" ? steps : scripted({ Work: steps }) });
  const { tickets, replies } = await app.run("Work", NEW);
  return { app, ticket: tickets[0], replies };
}

test("finishing commits the work on the ticket's branch, whose name comes from the id", async () => {
  const app = await startSuperagent({
    worker: scripted({ 文档: [call("write", { path: "说明 文档.md", content: "好" }), finish()] }),
  });
  const {
    tickets: [ticket],
    replies,
  } = await app.run("写说明文档", NEW);
  expect(ticket).toMatchObject({
    branch: `superagent/${ticket.id.slice(0, 8)}`,
    evidence: { label: "unchecked", commit: git(app.repo, "rev-parse", ticket.branch) },
  });
  expect(git(app.repo, "show", "--name-only", "--format=%s", ticket.branch)).toBe("写说明文档\n\n说明 文档.md");
  expect(replies.at(-1)).toMatchObject({
    kind: "result",
    text: "已完成。",
    files: [{ path: "说明 文档.md", change: "added" }],
  });
});

test("a plain answer counts as finishing, and a report goes out as progress", async () => {
  const { replies } = await work([call("report", { text: "Half way." }), { text: "It is in cart.js." }]);
  expect(replies.slice(1)).toMatchObject([
    { kind: "progress", text: "Half way." },
    { kind: "result", text: "It is in cart.js.", files: [] },
  ]);
});

test("each request extends the one before it, with its reasoning whole, across a restart", async () => {
  const thinking = helloSteps.map((step, n) => (turn) => ({
    ...(step.call ? step(turn) : step),
    reasoning: `Thought ${n}`,
  }));
  const app = await startSuperagent({ worker: scripted({ [HELLO]: thinking }) });
  const ticket = await app.ticket(HELLO);
  await app.restart();
  await app.run("And again", to(ticket));
  const requests = app.requests.worker;
  expect(requests).toHaveLength(4);
  for (const [index, before] of requests.slice(0, -1).entries()) {
    const after = requests[index + 1];
    expect({ ...after, messages: after.messages.slice(0, before.messages.length) }).toEqual(before);
  }
  expect(requests[3].messages.flatMap(({ reasoning_content }) => reasoning_content ?? [])).toEqual([
    "Thought 0",
    "Thought 1",
    "Thought 2",
  ]);
});

test("a message cuts a wait short, the command goes on, and its end arrives as a message", async () => {
  const folder = scratchFolder();
  const ended = gate();
  const app = await startSuperagent({
    worker: scripted({
      Build: [call("start", { command: `echo building; ${waitFor(join(folder, "go"))}; echo built`, wait: 3000 })],
      "in blue": [
        () => (writeFiles(folder, { go: "" }), call("start", { command: "sleep 100", wait: 3000 })),
        () => (ended.open(), finish("Done.")),
      ],
    }),
  });
  await app.send("Build", NEW);
  await expect.poll(async () => (await app.list("tickets")).length).toBe(1);
  const [ticket] = await app.list("tickets");
  await expect
    .poll(
      () =>
        existsSync(join(app.paths.store, "output", ticket.id, "j1.log")) &&
        readText(app.paths.store, "output", ticket.id, "j1.log"),
    )
    .toBe("building\n");
  await app.run("Make it in blue", to(ticket));
  await ended.passed;
  const [, interrupted, last] = app.requests.worker.map(({ messages }) =>
    messages.slice(-2).map(({ content }) => content),
  );
  expect(interrupted).toEqual(["building\n[Still running as job j1.]", expect.stringContaining("Make it in blue")]);
  expect(last).toEqual(["[Still running as job j2.]", "[runtime] Job j1 ended with exit code 0.\nbuilt"]);
});

test("a job can be waited for and stopped, and finishing ends the others", async () => {
  const pids = join(scratchFolder(), "pids");
  const started = () => expect.poll(() => pidsIn(pids).length).toBe(2);
  const { replies } = await work([
    calls(["start", { command: sleeper(pids), wait: 0 }], ["start", { command: sleeper(pids), wait: 0 }]),
    () =>
      started().then(() =>
        calls(["wait", { job: "j1", seconds: 0.1 }], ["stop", { job: "j1" }], ["wait", { job: "j1" }]),
      ),
    ({ results }) => finish([...results.slice(2), pidsIn(pids).filter(isAlive).length].join("|")),
  ]);
  expect(replies.at(-1).text).toBe(
    "[Still running as job j1.]|[Job j1 is stopped.]|Not run. No job j1 is running. Running jobs: j2.|1",
  );
  expect(pidsIn(pids).filter(isAlive)).toEqual([]);
});

test("the calls of one reply keep their order, and one with finish_reason stop still runs", async () => {
  const { replies } = await work([
    {
      ...calls(
        ["read", { path: "README.md", limit: null }],
        ["search", { pattern: "Shop" }],
        ["write", { path: "README.md", content: "new" }],
        ["read", { path: "README.md" }],
      ),
      finishReason: "stop",
    },
    ({ results }) => finish(results.join("|")),
  ]);
  expect(replies.at(-1).text).toBe("# Shop|README.md:1: # Shop|Wrote 3 bytes to README.md.|new");
});

test("arguments cut off by the output limit are not run or repaired, and the model is told", async () => {
  const { app, ticket } = await work([
    { ...call("write", '{"path": "a.txt", "content": "half'), finishReason: "length" },
  ]);
  expect(lastMessageToModel(app)).toContain("cut off by the output limit");
  expect([ticket.status, existsSync(join(ticket.worktree, "a.txt"))]).toEqual(["done", false]);
});

test.each([
  ["an unknown tool", call("bash", {}), 'There is no tool "bash". The tools are read, write'],
  ["wrong arguments", call("write", { file: "a" }), "Wrong arguments for write: path"],
  ["an empty reply", { reasoning: "Hm" }, "Your reply was empty"],
  ["text that is cut off", { text: "The answer is", finishReason: "length" }, "cut off by the output limit"],
  [
    "finishing after a call that failed",
    calls(["read", { path: "nope" }], ["finish", { summary: "Fine" }]),
    "An earlier call of this reply went wrong",
  ],
])("%s is answered with what to do", async (_name, step, advice) => {
  const { app, replies } = await work([step]);
  expect(lastMessageToModel(app)).toContain(advice);
  expect(replies.slice(1)).toMatchObject([{ kind: "result", text: "Done." }]);
});

test("nothing runs after finish", async () => {
  const { ticket } = await work([
    calls(["finish", { summary: "Done." }], ["write", { path: "late.txt", content: "" }]),
  ]);
  expect([ticket.status, existsSync(join(ticket.worktree, "late.txt"))]).toEqual(["done", false]);
});

test("a model that gives only nonsense fails the ticket, and says why", async () => {
  const { app, ticket } = await work(() => call("nonsense"));
  expect(ticket).toMatchObject({ status: "failed", reason: expect.stringContaining("4 replies in a row") });
  expect(app.requests.worker).toHaveLength(4);
});

test("a model that repeats itself is reminded, and then fails the ticket", async () => {
  const { app, ticket } = await work(() => call("read", { path: "README.md" }));
  expect(app.requests.worker[3].messages.at(-1).content).toContain("the same call 3 times");
  expect(ticket).toMatchObject({ status: "failed", reason: expect.stringContaining("the same call 8 times") });
});

test("a Worker can walk from a word to a ticket, and from there to its thread", async () => {
  const found = ({ results }) => JSON.parse(results.at(-1));
  const app = await startSuperagent({
    worker: scripted({
      "Fix the export": [finish("It was the BOM.")],
      Remember: [
        call("recall", { query: "EXPORT" }),
        (turn) => call("recall", { id: found(turn).tickets[0].id }),
        (turn) => call("recall", { id: found(turn).tickets[0].threads[0] }),
        (turn) => call("recall", { id: found(turn).triggers[0].id }),
        (turn) => finish(`${found(turn).triggers[0].text}: ${JSON.parse(turn.results[1]).replies.at(-1).text}`),
      ],
    }),
  });
  await app.run("Fix the export", NEW);
  expect((await app.run("Remember?", NEW)).replies.at(-1).text).toBe("Fix the export: It was the BOM.");
});
