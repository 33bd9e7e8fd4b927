import { expect, test } from "vitest";
import { WorkerState } from "../../../src/core/worker/state";
import { NO_SPEND } from "../../../src/domain/sessions/spend";
import { acceptAll, call, finish, scripted, write } from "../../support/endpoint";
import { git } from "../../support/repository";
import { NEW, startSuperagent } from "../../support/runtime";

const written = (name, input) => ({ text: `<tool_call>\n${JSON.stringify({ name, arguments: input })}\n</tool_call>` });
const WRITTEN = written("write", { path: "guess.txt", content: "a" });
const lastMessages = (requests) => requests.map(({ messages }) => messages.at(-1).content);

test("a written call and an unknown argument are sent back, and thinking reaches no result or commit", async () => {
  const steps = [
    WRITTEN,
    call("write", { path: "guess.txt", content: "a", append: true }),
    write("a.txt", "1\n2\n"),
    call("read", { path: "a.txt", offset: "2" }),
    call("finish", { summary: "<think>Hmm.</think>Added a file.", details: "Hmm.\n</think>\nIt has two lines." }),
  ];
  const app = await startSuperagent({ worker: scripted({ Work: steps }) });
  const { tickets, replies } = await app.run("Work", NEW);
  const [, afterText, afterUnknown, , afterRead] = lastMessages(app.requests.worker);
  expect(afterText).toContain("written as text");
  expect(afterUnknown).toContain('there is no argument "append"');
  expect(afterRead).toContain("Lines 2 to 2");
  expect(replies.at(-1)).toMatchObject({ text: "Added a file.", files: [{ path: "a.txt" }] });
  expect(JSON.stringify([tickets, replies]) + git(app.repo, "log", tickets[0].branch)).not.toContain("Hmm");
});

test("a model that only writes its calls as text fails its ticket, with no result", async () => {
  const app = await startSuperagent({ worker: () => WRITTEN });
  expect(await app.ticket("Work", NEW)).toMatchObject({ status: "failed" });
  expect(app.requests.worker).toHaveLength(4);
  expect(await app.said("result")).toEqual([]);
});

test("a sub-agent's report is neither a written call nor thinking", async () => {
  const app = await startSuperagent({
    worker: scripted({
      Work: [call("delegate", { task: "Research" }), call("wait", { job: "a1" })],
      Research: [WRITTEN, finish("[THINK]Hmm.[/THINK]Found it.")],
    }),
  });
  await app.run("Work", NEW);
  expect(JSON.stringify(app.requests.worker)).toContain("Sub-agent a1 has ended. Found it.");
});

test("the Router is told of a call that it wrote as text", async () => {
  const app = await startSuperagent({
    router: (briefing, later) => (later.length === 0 ? written("decide", { decisions: [] }) : acceptAll(briefing)),
  });
  expect(await app.ticket("Work")).toMatchObject({ status: "done" });
  expect(lastMessages(app.requests.router)[1]).toContain("written as text");
});

test("a stored reply that an earlier release took for an answer is still one", () => {
  const state = new WorkerState("a1");
  state.add({ v: 2, at: 0, kind: "completion", model: "m", ...WRITTEN, calls: [], cutOff: false, spend: NO_SPEND });
  expect(state.finalReport).toBe(WRITTEN.text);
});
