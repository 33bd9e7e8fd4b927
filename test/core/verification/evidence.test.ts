import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { commandLineWithModel } from "../../support/cli";
import { call, finish, scripted, write } from "../../support/endpoint";
import { git, makeRepository, readText, scratchFolder, writeFiles } from "../../support/repository";
import { NEW, startSuperagent, to } from "../../support/runtime";

const SHOP = { "price.txt": "wrong\n", "lint.sh": "! grep -r TODO --include=*.txt .\n" };
const LINT = "sh lint.sh";
const TEST = "grep -q right price.txt\n";

const fix = write("price.txt", "right\n");
const claim = (check) => call("finish", { summary: "It all works.", check });
const reproduce = (command) => call("reproduce", { command });
const ran = ({ evidence }) => evidence.checks.map(({ role, exitCode }) => `${role} ${exitCode}`);

async function work(steps, verify = LINT, { files, settings, more } = {}) {
  const app = await startSuperagent({
    repo: makeRepository({ ...SHOP, ...files }),
    settings: { "superagent.verify": verify, ...settings },
    worker: scripted({ Work: steps, ...more }),
  });
  const outcome = await app.run("Work", NEW);
  return { app, outcome, ticket: outcome.tickets[0] };
}

test.each([
  ["verified", LINT, [fix, claim()], ["verify 0"]],
  ["verified", LINT, [fix, claim(TEST)], ["verify 0", "check 0"]],
  ["checked", "", [fix, claim(TEST)], ["check 0"]],
  ["unchecked", "", [fix, claim()], []],
  ["unchecked", LINT, [claim("false")], []],
  ["failing", LINT, [fix, claim("exit 3")], ["verify 0", "check 3"]],
  ["failing", LINT, [write("price.txt", "TODO"), claim("true")], ["verify 1", "base 0", "check 0"]],
])("%#: a result is %s with the verify command %j", async (label, verify, steps, checks) => {
  const { app, ticket } = await work(steps, verify);
  expect([ticket.status, ticket.evidence.label, ticket.evidence.proven, ran(ticket)]).toEqual([
    "done",
    label,
    false,
    checks,
  ]);
  expect(ticket.evidence.commit).toBe(git(app.repo, "rev-parse", ticket.branch));
});

test("a failure goes back twice, dropping the check does not hide it, and one result is sent", async () => {
  const { app, ticket } = await work([fix, claim("echo broken; exit 1"), finish("Really."), finish("Truly.")]);
  const returns = (await app.session(ticket)).filter(({ complaint }) => complaint);
  expect(returns.map(({ complaint }) => complaint)).toEqual(
    Array(2).fill(expect.stringContaining("exited with 1:\nbroken")),
  );
  expect((await app.list("replies")).filter(({ kind }) => kind === "result")).toMatchObject([
    { text: "Truly.", evidence: { label: "failing" } },
  ]);
  expect((await app.call("results", { ticket: ticket.id }))[0].evidence.checks[1].text).toBe("broken");
});

test.each([
  ["exit 1", "failing"],
  ["no-such-program", "verified"],
])("a check of %j that is swapped for an easier one leaves the result %s", async (check, label) => {
  expect((await work([fix, claim(check), claim("true")])).ticket.evidence.label).toBe(label);
});

test("while a check waits for its approval, an edit by hand is kept and checked, and a message denies nothing", async () => {
  const { app, outcome, ticket } = await work([fix, claim("exit 1")], LINT, {
    settings: { "superagent.sandbox.mode": "ask" },
  });
  writeFiles(ticket.worktree, { "price.txt": "by hand" });
  await app.call("choose", { need: outcome.need.id, choice: "prefix" });
  expect((await app.settled(outcome.trigger)).need.command).toBe("exit 1");
  const again = await app.run("Thanks", to(ticket));
  expect([again.need.command, await app.said("result")]).toEqual(["exit 1", []]);
  const [{ evidence }] = (await app.choose(again, "ticket")).tickets;
  expect([evidence.label, git(app.repo, "show", `${evidence.commit}:price.txt`)]).toEqual(["failing", "by hand"]);
});

test("after a crash in a check of the base, the base's files are not taken for the work", async () => {
  const mark = join(scratchFolder(), "on-base");
  const verify = `grep -q wrong price.txt && touch left '${mark}' && sleep 600`;
  const cli = await commandLineWithModel(
    { worker: scripted({ Work: [fix] }) },
    { repo: makeRepository({ ...SHOP, ".vscode/settings.json": JSON.stringify({ "superagent.verify": verify }) }) },
  );
  const run = cli.start(["run", "--new", "Work"]);
  await expect.poll(() => existsSync(mark)).toBe(true);
  await run.kill();
  const [{ id }] = await cli.json("tickets");
  await cli.json("stop", id);
  const { closure } = await cli.json("discard", id);
  expect(git(cli.repo, "diff", "--name-only", "HEAD", closure.commit)).toBe("price.txt");
});

test("work that is mended after it came back is verified, with the summary that was held back", async () => {
  const { app, ticket } = await work([write("price.txt", "TODO"), claim(), fix, finish()]);
  expect([ticket.evidence.label, await app.said("result")]).toEqual(["verified", ["It all works."]]);
});

test("a verify command that fails on the base too says so, and does not go back", async () => {
  const { app, ticket } = await work([fix, write("new.txt", "new"), claim()], LINT, { files: { "old.txt": "TODO" } });
  expect(ticket.evidence).toMatchObject({ label: "failing", failsOnBase: true });
  expect([
    app.requests.worker.length,
    readText(ticket.worktree, "new.txt"),
    git(ticket.worktree, "status", "--short"),
  ]).toEqual([3, "new", ""]);
});

test("each path has its own verify command, and only those of changed files run", async () => {
  const verify = { "web/**": "echo web", "*.{py,pyi}": "echo python", "docs/**": "false" };
  const { ticket } = await work([write("web/a.js", ""), write("api/b.py", ""), claim()], verify);
  expect(ticket.evidence.checks.map(({ command }) => command)).toEqual(["echo web", "echo python"]);
});

test("the set-up runs before the checks, what they write is undone, and thanks runs none again", async () => {
  const runs = join(scratchFolder(), "runs");
  const { app, ticket } = await work(
    [fix, claim("test ! -e report")],
    `test -e ready && echo x | tee report price.txt >> '${runs}'`,
    {
      files: { ".gitignore": "ready\n" },
      settings: { "superagent.worktree.setUp": "touch ready" },
      more: { Thanks: [finish()] },
    },
  );
  expect([ran(ticket), git(ticket.worktree, "status", "--short")]).toEqual([["setUp 0", "verify 0", "check 0"], ""]);
  expect([(await app.ticket("Thanks", to(ticket))).evidence, readText(runs)]).toEqual([ticket.evidence, "x\n"]);
});

test("a fix is proven when its unchanged reproduction fails before and passes after", async () => {
  const { ticket } = await work([
    write("bug.sh", TEST),
    reproduce("sh bug.sh"),
    fix,
    write("test/more.sh", ""),
    claim(),
  ]);
  expect([ticket.evidence.proven, ran(ticket)]).toEqual([true, ["verify 0", "reproduce 0", "before 1"]]);
  expect(readText(ticket.worktree, "price.txt")).toBe("right\n");
});

const note = write("note.md", "Fixed");
test.each([
  [
    "weakens the test that it wrote",
    [write("bug.sh", TEST), reproduce("sh bug.sh"), write("bug.sh", "true")],
    ["bug.sh"],
  ],
  ["weakens a test that was there", [reproduce("sh test/old.sh"), write("test/old.sh", "true")], ["test/old.sh"]],
  ["writes its script only afterwards", [reproduce("cat bug.sh"), write("bug.sh", "true")], ["bug.sh"]],
  [
    "breaks the code to mend it",
    [write("lint.sh", "false"), reproduce(LINT), write("lint.sh", SHOP["lint.sh"]), note],
    ["lint.sh"],
  ],
  ["changes what runs its test", [reproduce("sh test/old.sh"), fix, write("package.json", "{}")], ["package.json"]],
  [
    "keeps its test where git ignores it",
    [write("tmp/t.sh", TEST), reproduce("sh tmp/t.sh"), write("tmp/t.sh", "test -e note.md"), note],
    [],
  ],
  [
    "weakens an ignored file that its test runs",
    [write("tmp/t.sh", TEST), write("bug.sh", "sh tmp/t.sh"), reproduce("sh bug.sh"), write("tmp/t.sh", "true")],
    [],
  ],
  ["gives a command that passes", [reproduce("true"), note], []],
  [
    "gives a command that is not there",
    [reproduce("./later"), call("start", { command: "echo true > later; chmod +x later" })],
    [],
  ],
])("a Worker that %s has proven nothing", async (_what, steps, altered) => {
  const { ticket } = await work([...steps, claim()], LINT, { files: { "test/old.sh": TEST, ".gitignore": "tmp\n" } });
  expect(ticket.evidence).toMatchObject({ label: "verified", proven: false, altered });
});

test("a reproduction that still fails is failing, and without a verify command none is proof", async () => {
  const steps = [write("bug.sh", TEST), reproduce("sh bug.sh")];
  expect((await work([...steps, claim()])).ticket.evidence).toMatchObject({ label: "failing", proven: false });
  expect((await work([...steps, fix, claim()], "")).ticket.evidence).toMatchObject({ label: "checked", proven: false });
});

test.each([
  ["allow", "verified", ["verify 0"]],
  ["deny", "unchecked", ["verify null"]],
])("with no sandbox the verify command asks, and after %s the result is %s", async (choice, label, checks) => {
  const { app, outcome } = await work([fix, claim()], LINT, { settings: { "superagent.sandbox.mode": "ask" } });
  expect(outcome.need.command).toBe(LINT);
  const [ticket] = (await app.choose(outcome, choice)).tickets;
  expect([ticket.evidence.label, ran(ticket)]).toEqual([label, checks]);
});

test("a restart while the base is being tried loses none of the work", async () => {
  const mark = join(scratchFolder(), "on-base");
  const app = await startSuperagent({
    repo: makeRepository(SHOP),
    settings: {
      "superagent.verify": `(grep -q wrong price.txt && test ! -e '${mark}' && touch '${mark}' && sleep 600)`,
    },
    worker: scripted({ Work: [fix, claim()] }),
  });
  const trigger = await app.send("Work", NEW);
  await expect.poll(() => existsSync(mark)).toBe(true);
  await app.restart();
  const [ticket] = (await app.settled(trigger)).tickets;
  expect([ticket.evidence.failsOnBase, readText(ticket.worktree, "price.txt")]).toEqual([true, "right\n"]);
});

test("a verify command that is set later checks the result again, with no model", async () => {
  const { app, ticket } = await work([fix, claim()], "");
  app.setUp({ "superagent.verify": LINT });
  await app.call("update", { ticket: ticket.id });
  expect((await app.rested(ticket)).evidence).toMatchObject({ label: "verified", commit: ticket.evidence.commit });
  expect([app.requests.worker.length, await app.said("result")]).toEqual([2, ["It all works."]]);
});
