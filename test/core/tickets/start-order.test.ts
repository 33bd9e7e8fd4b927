import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { acceptAll, call, decide, finish, gate, scripted, write } from "../../support/endpoint";
import { git, readText } from "../../support/repository";
import { NEW, startSuperagent, to } from "../../support/runtime";

async function withFirstHeld(options = {}) {
  const first = gate();
  const worker = scripted({
    First: [() => first.passed.then(() => write("first.txt", "1"))],
    Second: [write("second.txt", "2")],
  });
  const app = await startSuperagent({ worker, ...options });
  await app.send("First", NEW);
  await expect.poll(app.statuses).toEqual(["running"]);
  return { app, first: (await app.list("tickets"))[0], release: first.open };
}

test("a ticket waits for another, starts from its result, and lands only its own work after it", async () => {
  const { app, first, release } = await withFirstHeld();
  const trigger = await app.send("Second", { after: first.id.slice(0, 6) });
  await expect.poll(app.statuses).toEqual(["running", "waiting"]);
  await app.restart();
  release();
  const [second] = (await app.settled(trigger)).tickets;
  expect([readText(second.worktree, "first.txt"), second.changedFiles, await app.call("conflicts")]).toEqual([
    "1",
    1,
    [],
  ]);
  await expect(app.land(second)).rejects.toThrow("Land or discard that one first");
  await app.land(first);
  await app.land(second, "merged");
  expect([
    git(app.repo, "diff", "--name-only", "HEAD^"),
    git(app.repo, "log", "--format=%an", "--", "first.txt"),
  ]).toEqual(["second.txt", "Test"]);
});

test("the Router can make a ticket wait, and a person can start it now", async () => {
  const { app } = await withFirstHeld({
    router: ({ triggers, tickets }) => decide({ trigger: triggers[0].id, action: "accept", after: tickets[0].id }),
  });
  const trigger = await app.send("Second, once that is done");
  await expect.poll(app.statuses).toEqual(["running", "waiting"]);
  await app.call("prioritise", { ticket: (await app.list("tickets"))[1].id });
  const [second] = (await app.settled(trigger)).tickets;
  expect([second.status, second.after, existsSync(join(second.worktree, "first.txt"))]).toEqual(["done", null, false]);
});

test("a queued ticket that is moved to the front starts next", async () => {
  const { app, first, release } = await withFirstHeld({ settings: { "superagent.maxWorkers": 1 } });
  for (const text of ["Later", "Urgent"]) await app.send(text, NEW);
  await expect.poll(app.statuses).toEqual(["running", "queued", "queued"]);
  await expect(app.call("prioritise", { ticket: first.id })).rejects.toThrow("is running");
  await app.call("prioritise", { ticket: (await app.list("tickets"))[2].id });
  release();
  await expect.poll(app.statuses).toEqual(["done", "done", "done"]);
  expect(app.requests.worker.slice(-2).map(({ messages }) => /Later|Urgent/.exec(messages[1].content)[0])).toEqual([
    "Urgent",
    "Later",
  ]);
});

test("with plan first nothing changes until a plan is approved, and a message asks for another", async () => {
  const app = await startSuperagent({
    worker: scripted({
      Paint: [
        write("door", "red"),
        call("start", { command: "touch door" }),
        call("delegate", { task: "Do it" }),
        call("read", { path: "." }),
        call("plan", { text: "Red" }),
      ],
      Blue: [call("plan", { text: "Blue" }), write("door", "blue")],
    }),
  });
  const {
    tickets: [ticket],
    need,
  } = await app.run("Paint", { planFirst: true });
  const refusal = "Not run. Your plan has not been approved. Call plan first.";
  expect([need.text, await app.results(ticket)]).toEqual(["Red", [refusal, refusal, refusal, "README.md"]]);
  const second = await app.run("Blue, please", to(ticket));
  expect([second.need.text, existsSync(join(ticket.worktree, "door"))]).toEqual(["Blue", false]);
  await app.restart();
  await app.choose(second, "allow");
  expect(readText(ticket.worktree, "door")).toBe("blue");
});

test("another model takes a ticket over, and a wrong name fails only that ticket", async () => {
  const app = await startSuperagent({
    worker: ({ note }) =>
      app.requests.worker.at(-1).model === "typo"
        ? { status: 404, message: "model not found" }
        : finish(note.includes("take over") ? "Better." : "Poor."),
  });
  const ticket = await app.ticket("Work", NEW);
  await app.call("resume", { ticket: ticket.id, model: "typo" });
  expect([(await app.rested(ticket)).status, (await app.needs()).map(({ kind }) => kind)]).toEqual([
    "failed",
    ["failure"],
  ]);
  await app.call("resume", { ticket: ticket.id, model: "strong" });
  await app.rested(ticket);
  expect([app.requests.worker.at(-1).model, await app.said("result")]).toEqual(["strong", ["Poor.", "Better."]]);
});

test("an ignored trigger can be made a ticket, and a message moved to another ticket", async () => {
  const app = await startSuperagent({
    router: (briefing) =>
      briefing.triggers[0].text === "Hm" ? decide({ trigger: "T1", action: "ignore" }) : acceptAll(briefing),
    worker: ({ note }) => finish(note.includes("taken message T3 away") ? "Undone." : "Done."),
  });
  const { trigger } = await app.run("Hm");
  await app.call("place", { trigger: "T1", placement: { action: "accept" } });
  const [made] = (await app.settled(trigger)).tickets;
  await expect(app.call("place", { trigger: "T1", placement: { action: "accept" } })).rejects.toThrow("already");
  const other = await app.ticket("Other");
  await app.run("Make it blue", to(other));
  await app.call("place", { trigger: "T3", placement: { action: "attach", ticket: made.id } });
  await Promise.all([app.rested(made), app.rested(other)]);
  expect(await app.decisions()).toEqual(["T1 accept human", "T2 accept model", "T3 attach human"]);
  expect((await app.session(made)).filter(({ kind }) => kind === "message").map(({ text }) => text)).toEqual([
    "Hm",
    "Make it blue",
  ]);
  expect(await app.said("result")).toContain("Undone.");

  await app.call("place", { trigger: "T2", placement: { action: "ignore" } });
  await expect.poll(app.statuses).toEqual(["done", "stopped"]);
});
