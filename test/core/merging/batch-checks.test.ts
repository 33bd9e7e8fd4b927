import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { exportStore } from "../../../src/client/export";
import { ADDS, ADDS_ZERO, CALCULATOR, calculator, DOUBLES, RED, suite, TESTS, unit } from "../../support/calculator";
import { commitFiles, filesHolding, git, readText, scratchFolder } from "../../support/repository";
import { idsOf, openProject, ticketsIn } from "./batch-fixtures";

const note = (index) => ({ [`note${index}.js`]: `// ${index}\n` });
/** Each of these passes alone, and the two fail together. */
const FIXES_DOUBLE = { "index.js": calculator({ double: "a * 2" }) };
const RELIES_ON_BUG = { "test/bug.test.js": suite(unit("adds two", "double(5)", 7)) };

async function makeResults(project, changes) {
  const tickets = [];
  for (const written of changes) tickets.push(await project.result(written));
  return tickets;
}

test("of sixteen with a clashing pair, fifteen land within twelve runs, and the other comes back repaired", async () => {
  const repaired = { "test/bug.test.js": suite(DOUBLES) };
  let runsAtRepair;
  const project = await openProject({ repair: () => ((runsAtRepair = project.runs()), repaired) });
  const changes = Array.from(
    { length: 16 },
    (_, index) => ({ 5: FIXES_DOUBLE, 14: RELIES_ON_BUG })[index] ?? note(index),
  );
  const tickets = await makeResults(project, changes);
  const [fix, culprit] = [tickets[5], tickets[14]];
  project.verifyWith();
  await project.queue(tickets);
  const batch = await project.checked();
  expect(ticketsIn(batch)).toEqual(idsOf(...tickets.filter((ticket) => ticket !== culprit)));
  expect((await project.status()).entries[14]).toMatchObject({ state: "blocked", blocker: { cause: "rejected" } });

  await project.restart();
  expect(await project.landNext()).toEqual(batch);
  expect(await project.exitOf(culprit)).toMatchObject({
    cause: "failing",
    text: expect.stringContaining(fix.id.slice(0, 8)),
  });
  const again = await project.rested(culprit);
  expect(runsAtRepair).toBe(12);
  for (const part of [fix.id.slice(0, 8), fix.title, "It changed index.js.", "adds two"])
    expect(project.notes[0]).toContain(part);
  expect(again).toMatchObject({
    status: "done",
    closure: null,
    base: { commit: git(project.repo, "rev-parse", "HEAD") },
  });
  expect((await project.call("needs")).rows).toMatchObject([{ kind: "review", ticket: culprit.id }]);
  expect(await project.call("changesSinceSeen", { ticket: culprit.id })).toMatchObject({
    files: [{ path: "test/bug.test.js" }],
  });
  expect((await project.queue([culprit])).refused).toMatchObject([
    { reason: expect.stringContaining("Review it again") },
  ]);

  // Its new result was checked on exactly this tip.
  await project.queue([again]);
  await project.landNext();
  expect([project.runs(), readText(project.repo, "test/bug.test.js")]).toEqual([0, suite(DOUBLES)]);
});

test("a ticket that conflicts goes back with no run, and erasing the other leaves no copy of it", async () => {
  const project = await openProject({ repair: () => ({ "README.md": "# Both\n" }) });
  const first = await project.result({ "README.md": "# One\n", "zyzzyva.md": "" }, { request: "zyzzyva" });
  const second = await project.result({ "README.md": "# Two\n" });
  await project.queue([first, second]);
  expect(ticketsIn(await project.landNext())).toEqual([first.id]);
  expect((await project.exitOf(second)).cause).toBe("conflict");
  expect(await project.rested(second)).toMatchObject({ status: "done", closure: null });
  expect(project.notes[0]).toMatch(/conflict with yours in README\.md[^]*zyzzyva/);

  const [before, after] = [scratchFolder(), scratchFolder()];
  await exportStore(project.connection(), before);
  expect(readText(before, "journal.jsonl")).toMatch(
    /queue\.entered[^]*queue\.checked[^]*queue\.rejected[^]*queue\.left/,
  );
  await project.call("erase", { ticket: first.id });
  await project.restart();
  await exportStore(project.connection(), after);
  expect(filesHolding(after, "zyzzyva")).toEqual([]);
});

test("a culprit is checked again if the ticket that it clashes with is taken out", async () => {
  const project = await openProject();
  const [fix, relies] = await makeResults(project, [FIXES_DOUBLE, RELIES_ON_BUG]);
  project.verifyWith();
  await project.queue([fix, relies]);
  await project.checked();
  await project.call("dequeue", { tickets: [fix.id] });
  expect([ticketsIn(await project.landNext()), project.notes]).toEqual([[relies.id], []]);
});

test("a test that is red on the branch blames nobody, unless it proved one of the tickets", async () => {
  const project = await openProject({
    files: { ...CALCULATOR, "factor.js": "module.exports = 2;\n", [TESTS]: suite(ADDS, RED, DOUBLES) },
  });
  project.verifyWith();
  const fix = await project.result(
    { "index.js": calculator({ double: 'a * require("./factor.js")' }) },
    { request: "Make the test doubles pass." },
  );
  expect(fix.evidence.provenBy.names).toEqual([expect.stringContaining("doubles")]);
  const [undoes, other] = await makeResults(project, [{ "factor.js": "module.exports = 3;\n" }, note(1)]);
  await project.queue([fix, undoes, other]);
  expect(ticketsIn(await project.checked())).toEqual(idsOf(fix, other));
});

test("a test may stop running only if the person has seen that", async () => {
  const project = await openProject();
  const unseen = await project.result({ [TESTS]: suite(ADDS) });
  project.verifyWith();
  const [seen, other] = await makeResults(project, [{ [TESTS]: suite(ADDS_ZERO) }, note(1)]);
  await project.queue([unseen]);
  expect((await project.exitOf(unseen)).cause).toBe("failing");
  await project.rested(unseen);
  expect(project.notes[0]).toMatch(/no longer run:\n.*keeps zero/);
  await project.queue([seen, other]);
  expect(ticketsIn(await project.checked())).toEqual(idsOf(seen, other));
});

test("a failure that does not repeat blames nobody", async () => {
  const project = await openProject();
  const tickets = await makeResults(project, [note(1), note(2)]);
  const failed = join(scratchFolder(), "failed");
  project.verifyWith(`sh -c "test ! -e note2.js || test -e '${failed}' || ! touch '${failed}'"`);
  await project.queue(tickets);
  expect([ticketsIn(await project.checked()), readText(failed)]).toEqual([idsOf(...tickets), ""]);
});

test("with no verify command, a ticket's own check decides", async () => {
  const project = await openProject();
  const first = await project.result(note(1), { check: "test ! -e note2.js" });
  const second = await project.result(note(2));
  await project.queue([first, second]);
  expect(ticketsIn(await project.landNext())).toEqual([first.id]);
  expect((await project.exitOf(second)).cause).toBe("failing");
});

test("a branch that fails by itself makes one need and sends nobody back, until it is fixed", async () => {
  const project = await openProject();
  const tickets = await makeResults(project, [note(1), note(2)]);
  project.verifyWith("grep -q Fixed README.md");
  await project.queue(tickets);
  await expect.poll(project.needs).toMatchObject([{ text: expect.stringContaining("fails on the branch itself") }]);
  expect((await project.status()).entries.map(({ state }) => state)).toEqual(["blocked", "blocked"]);
  commitFiles(project.repo, { "README.md": "Fixed\n" });
  const { checkout, branch } = (await project.status()).entries[0];
  await project.call("reportTip", { checkout, branch, head: git(project.repo, "rev-parse", "HEAD") });
  expect([ticketsIn(await project.checked()), await project.needs()]).toEqual([idsOf(...tickets), []]);
});

test("a fault of the set-up makes the set-up need, and the checks go on after its answer", async () => {
  const project = await openProject();
  const tickets = await makeResults(project, [note(1), note(2)]);
  const installed = join(scratchFolder(), "installed");
  project.verifyWith("test -e built", { "superagent.worktree.setUp": `cp '${installed}' built` });
  await project.queue(tickets);
  await expect.poll(project.needs).toMatchObject([{ kind: "setUp" }]);
  writeFileSync(installed, "");
  await project.call("choose", { need: "set-up", choice: "allow" });
  expect(ticketsIn(await project.checked())).toEqual(idsOf(...tickets));
});

test("with no sandbox, a batch needs one approval, and a denial gives its tickets back", async () => {
  const project = await openProject();
  const tickets = await makeResults(project, [note(1), note(2)]);
  project.verifyWith("true", { "superagent.sandbox.mode": "ask" });
  const answer = async (choice) => {
    await project.queue(tickets);
    await expect.poll(project.needs).toMatchObject([{ kind: "approval", text: expect.stringContaining("2 tickets") }]);
    expect(project.runs()).toBe(0);
    await project.call("choose", { need: (await project.needs())[0].id, choice });
  };
  await answer("deny");
  for (const ticket of tickets) expect((await project.exitOf(ticket)).cause).toBe("unchecked");
  await answer("allow");
  expect(ticketsIn(await project.checked())).toEqual(idsOf(...tickets));
});
