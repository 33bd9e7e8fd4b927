import { expect, test } from "vitest";
import { git, writeFiles } from "../../support/repository";
import { to } from "../../support/runtime";
import { idsOf, openProject, ticketsIn } from "./batch-fixtures";

const file = (name) => ({ [`${name}.txt`]: name });
const claim = (project, { id, checkout }) => project.call("claimBatch", { id, checkout });

test("a stop, a message, an edit by hand or an erasure takes a ticket out, and its batch can no longer be claimed", async () => {
  const project = await openProject();
  const changes = {
    stopped: ({ id }) => project.call("stop", { ticket: id }),
    message: (ticket) => project.run("One more thing.", to(ticket)),
    edited: ({ worktree }) => writeFiles(worktree, file("mine")),
    closed: ({ id }) => project.call("erase", { ticket: id }),
  };
  const other = await project.result(file("other"));
  const tickets = {};
  for (const cause of Object.keys(changes)) tickets[cause] = await project.result(file(cause));
  await project.queue([other, ...Object.values(tickets)]);
  expect((await project.call("needs")).rows).toEqual([]);
  for (const [cause, change] of Object.entries(changes)) {
    const batch = await project.checked();
    await change(tickets[cause]);
    await expect(claim(project, batch)).rejects.toThrow("can no longer land");
    expect((await project.exitOf(tickets[cause])).cause).toBe(cause);
  }
  const batch = await project.checked();
  expect(ticketsIn(batch)).toEqual([other.id]);
  expect(git(project.repo, "for-each-ref", "--format=%(objectname)", "refs/superagent/queue")).toBe(batch.id);
  const [need] = await project.call("needsOf", { ticket: tickets.edited.id });
  expect(need).toMatchObject({ kind: "review", text: expect.stringContaining("edited by hand") });
});

test("a shared need passes to another entry when its ticket leaves, unless it was dismissed", async () => {
  const project = await openProject();
  const tickets = [];
  for (const name of ["one", "two", "three"]) tickets.push(await project.result(file(name)));
  await project.queue(tickets);
  await project.call("holdLandings", { tickets: idsOf(...tickets), reason: "Switch back." });
  const listNeeds = async () => (await project.call("needs")).rows.filter(({ text }) => text === "Switch back.");
  await expect.poll(listNeeds).toMatchObject([{ ticket: tickets[0].id }]);
  await project.call("stop", { ticket: tickets[0].id });
  await expect.poll(listNeeds).toMatchObject([{ ticket: tickets[2].id }]);
  await project.call("dismiss", { need: (await listNeeds())[0].id });
  await project.result(file("four"));
  expect(await listNeeds()).toEqual([]);
});

test("a ticket is held while a message to it waits to be routed", async () => {
  const project = await openProject();
  const ticket = await project.result(file("one"));
  await project.queue([ticket]);
  const batch = await project.checked();
  await project.call("pause", { paused: true });
  const trigger = await project.send("Wait.", to(ticket));
  expect(await project.status()).toMatchObject({ batches: [], entries: [{ blocker: { cause: "message" } }] });
  await expect(claim(project, batch)).rejects.toThrow("can no longer land");
  await project.call("withdraw", { trigger: trigger.id });
  expect(await project.checked()).toEqual(batch);
});

test("a ticket that builds on another goes after it, and only with it", async () => {
  const project = await openProject();
  const first = await project.result(file("first"));
  const second = await project.result({ "first.txt": "better" }, { after: first.id });
  expect((await project.queue([second])).refused).toMatchObject([{ reason: expect.stringContaining("builds on") }]);
  await project.queue([second, first]);
  expect(ticketsIn(await project.checked())).toEqual(idsOf(first, second));
  await project.call("dequeue", { tickets: [first.id] });
  expect((await project.exitOf(second)).cause).toBe("dependency");
  await expect(project.call("dequeue", { tickets: [first.id] })).rejects.toThrow("is not in the merge queue");
});

test("a failing result is refused, with the way to land it anyway", async () => {
  const project = await openProject();
  const failing = await project.result(file("bad"), { check: "false" });
  expect(await project.queue([failing])).toEqual({
    queued: [],
    refused: [{ ticket: failing.id, reason: expect.stringContaining(`merge ${failing.id.slice(0, 8)} --force`) }],
  });
});
