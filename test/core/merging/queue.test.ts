import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createLandingDeps } from "../../../src/client/landing";
import { landBatch } from "../../../src/core/merging/client-side/land-batch";
import { commandLine } from "../../support/cli";
import { call, write } from "../../support/endpoint";
import { checkoutState, commitFiles, git, readText, scratchFolder, writeFiles } from "../../support/repository";
import { NEW } from "../../support/runtime";
import { door, enqueue, hook, openShop, queueEntries, slowHook, startLanding } from "./fixtures";

const SCRIPTS = {
  ...Object.fromEntries(["Aa", "Bb", "Cc"].map((name) => [name, [write(`${name}.txt`, `${name}\n`)]])),
  Again: [write("Aa.txt", "Aa\n")],
  Handle: [call("edit", { path: "door.txt", old: "z", new: "handle" })],
  Hook: [write(".githooks/pre-commit", "#!/bin/sh\n")],
  Settings: [write(".vscode/settings.json", '{"superagent.verify": "exit 0"}')],
  Attributes: [write(".gitattributes", "Bb.txt filter=crypt\n")],
};

async function finishTickets(names, options) {
  const app = await openShop({ scripts: SCRIPTS, settings: { "superagent.verify": "true" }, ...options });
  return { app, repo: app.repo, tickets: await Promise.all(names.map((name) => app.ticket(name, NEW))) };
}

const subjects = (repo) => git(repo, "log", "--reverse", "--format=%s", "main").split("\n").slice(1);
const reviewText = async (app, { id }) => (await app.call("needs")).rows.find(({ ticket }) => ticket === id)?.text;
const closures = (app, tickets) => Promise.all(tickets.map(async (ticket) => (await app.rested(ticket)).closure));

async function readyBatch(app) {
  await expect.poll(async () => (await app.call("mergeQueue")).batches).toHaveLength(1);
  return (await app.call("mergeQueue")).batches[0];
}

test("a batch lands as one commit each, with one pre-commit hook and one move, and each has its own undo", async () => {
  const { app, repo, tickets } = await finishTickets(["Aa", "Bb", "Cc"]);
  const runs = join(scratchFolder(), "runs");
  hook(repo, ".git/hooks/pre-commit", `git diff --cached --name-only | xargs >> '${runs}'`);
  hook(repo, ".git/hooks/commit-msg", `printf '\\nChecked: yes\\n' >> "$1"; git add --update`);
  writeFiles(repo, { "mine.txt": "newer\n" });
  await enqueue(app, tickets);
  await startLanding(app).finish();

  expect(git(repo, "log", "-3", "--reverse", "--name-only", "--format=%s %an %(trailers)").split(/\n+/)).toEqual(
    ["Aa", "Bb", "Cc"].flatMap((name) => [`${name} Test Checked: yes`, `${name}.txt`]),
  );
  expect(readText(runs)).toBe("Aa.txt Bb.txt Cc.txt\n");
  expect(git(repo, "reflog", "main").split("\n")).toHaveLength(2);
  expect(git(repo, "status", "--short")).toBe("M mine.txt");
  expect((await closures(app, tickets)).map(({ commit }) => commit)).toEqual(
    git(repo, "rev-list", "-3", "--reverse", "main").split("\n"),
  );

  hook(repo, ".git/hooks/commit-msg", "");
  expect((await app.undo(tickets[2].id)).reversal.how).toBe("reset");
  expect((await app.undo(tickets[0].id)).reversal.how).toBe("revert");
  expect(git(repo, "ls-files", "??.txt")).toBe("Bb.txt");
  expect((await closures(app, tickets)).map(Boolean)).toEqual([false, true, false]);
});

test("what a formatting hook changes goes into the last commit that touches the file, and is told", async () => {
  const { app, repo, tickets } = await finishTickets(["Red", "Handle", "Aa"]);
  hook(
    repo,
    ".git/hooks/pre-commit",
    "for file in d*; do echo formatted >> $file; done; echo 1 > stamp; git add --all",
  );
  await enqueue(app, tickets);
  await startLanding(app).finish();
  expect([git(repo, "log", "--format=%s", "-Sformatted"), git(repo, "log", "--format=%s", "stamp")]).toEqual([
    "Handle",
    "Aa",
  ]);
  expect(readText(repo, "door.txt")).toBe(`${door("red", "handle")}formatted\n`);
  expect([git(repo, "status", "--short"), app.notes]).toEqual([
    "",
    ["Your hooks also changed door.txt, stamp in the commits."],
  ]);
});

test("a ticket whose changes an earlier one has brought closes with no commit, and can be undone", async () => {
  const { app, repo, tickets } = await finishTickets(["Aa", "Again", "Bb"]);
  await enqueue(app, tickets);
  await startLanding(app).finish();
  expect((await closures(app, tickets)).map(({ commit }) => Boolean(commit))).toEqual([true, false, true]);
  expect((await app.undo(tickets[1].id)).reversal).toEqual({ how: "nothing" });
  expect([subjects(repo), (await app.rested(tickets[1])).status]).toEqual([["Aa", "Bb"], "done"]);
});

test("saying yes refuses at once what the checkout would refuse, and queues the rest", async () => {
  const { app, repo, tickets } = await finishTickets(["Red", "Hook", "Bb", "Aa"]);
  git(repo, "switch", "--create", "side");
  const forSide = await app.ticket("Cc", NEW);
  git(repo, "switch", "--detach", "main");
  await expect(enqueue(app, tickets)).rejects.toThrow("not on a branch");
  git(repo, "switch", "main");
  git(repo, "config", "core.hooksPath", ".githooks");
  writeFiles(repo, { "door.txt": "mine", ".git/info/attributes": "Bb.txt filter=crypt\n" });
  const { queued, refused } = await enqueue(app, [...tickets, forSide]);
  expect(queued).toEqual([tickets[3].id]);
  expect(refused.map(({ reason }) => reason)).toEqual(
    ["uncommitted changes in door.txt", "--allow-hooks", "git filter", "is for side"].map((text) =>
      expect.stringContaining(text),
    ),
  );
});

test("tickets that the checkout refuses only after the yes come back with their reasons, and the rest land", async () => {
  const { app, repo, tickets } = await finishTickets(["Red", "Aa", "Bb", "Cc"]);
  await enqueue(app, tickets);
  writeFiles(repo, { "door.txt": "mine", "Aa.txt": "mine", ".git/info/exclude": "Aa.txt" });
  hook(repo, ".git/hooks/pre-commit", "sh ./Bb.txt || true");
  await startLanding(app).finish();
  expect([subjects(repo), readText(repo, "door.txt"), readText(repo, "Aa.txt")]).toEqual([["Cc"], "mine", "mine"]);
  for (const [index, reason] of ["uncommitted changes in door.txt", "ignored file", "--allow-hooks"].entries())
    expect(await reviewText(app, tickets[index])).toContain(reason);
});

test.each([
  ["pre-commit", "! git diff --cached | grep '^+Aa'"],
  ["commit-msg", '! grep Aa "$1"'],
])("the ticket that a %s hook refuses comes back with the reason, and the rest land", async (name, script) => {
  const { app, repo, tickets } = await finishTickets(["Aa", "Bb"]);
  hook(repo, `.git/hooks/${name}`, script);
  await enqueue(app, tickets);
  await startLanding(app).finish();
  expect([subjects(repo), checkoutState(repo).status, app.notes]).toEqual([["Bb"], "", []]);
  expect(await reviewText(app, tickets[0])).toContain(`${name} hook refused`);
});

test("a file that another ticket of the batch puts under a git filter does not land", async () => {
  const { app, repo, tickets } = await finishTickets(["Attributes", "Bb"]);
  await enqueue(app, tickets);
  await startLanding(app).finish();
  expect([subjects(repo), await reviewText(app, tickets[1])]).toEqual([
    ["Attributes"],
    expect.stringContaining("git filter"),
  ]);
});

test("if commits cannot be signed, every ticket comes back, and the checkout is as it was", async () => {
  const { app, repo, tickets } = await finishTickets(["Aa", "Bb"]);
  git(repo, "config", "commit.gpgSign", "true");
  git(repo, "config", "gpg.program", "false");
  const before = checkoutState(repo);
  await enqueue(app, tickets);
  await startLanding(app).finish();
  expect(checkoutState(repo)).toEqual(before);
  for (const ticket of tickets) expect(await reviewText(app, ticket)).toContain("could not make or sign");
});

test("the queue waits while another branch is checked out, and checks again on a branch that has moved", async () => {
  const seen = join(scratchFolder(), "seen");
  const settings = { "superagent.verify": `ls *.txt | xargs >> '${seen}'` };
  const { app, repo, tickets } = await finishTickets(["Aa", "Bb"], { settings });
  await enqueue(app, tickets);
  await readyBatch(app);
  commitFiles(repo, { "later.txt": "" });
  git(repo, "switch", "--create", "side");
  const landing = startLanding(app);
  await expect.poll(async () => (await queueEntries(app))[0].blocker?.text).toContain("switch back to main");
  git(repo, "switch", "main");
  await landing.finish();
  expect(subjects(repo)).toEqual(["Mine", "Aa", "Bb"]);
  expect(readText(seen)).toMatch(/Aa.txt Bb.txt door.txt later.txt/);
});

test("a stop holds even after the last claim, while the index is being updated", async () => {
  const { app, repo, tickets } = await finishTickets(["Aa", "Bb"]);
  const when = `[ -z "$GIT_INDEX_FILE" ] && git diff-index --cached HEAD | grep -q Bb`;
  const { started, go } = slowHook(repo, "", { name: "post-index-change", when });
  await enqueue(app, tickets);
  const landing = startLanding(app);
  await started();
  await app.call("stop", { ticket: tickets[1].id });
  go();
  await landing.finish();
  expect([subjects(repo), git(repo, "status", "--short")]).toEqual([["Aa"], ""]);
});

test.each([
  [
    "just before the branch moves",
    "reference-transaction",
    "[ $1 = prepared ] && grep -q heads/main",
    [],
    "taken back",
  ],
  [
    "just after the branch moves",
    "reference-transaction",
    "[ $1 = committed ] && grep -q heads/main",
    ["Aa", "Bb"],
    "finished",
  ],
])("after a kill %s, each ticket lands once", async (_when, name, when, landed, note) => {
  const { app, repo, tickets } = await finishTickets(["Aa", "Bb"]);
  const killed = join(scratchFolder(), "killed");
  // A hook that was under way at the kill fails, as a git that is killed with its caller would.
  const { started, go } = slowHook(repo, `! rm '${killed}' 2>/dev/null`, { name, when });
  const merge = commandLine({ repo, home: app.home }).start(["merge", "--ready"]);
  await started();
  writeFileSync(killed, "");
  await merge.kill();
  go();
  await expect.poll(() => existsSync(killed) || existsSync(join(repo, ".git/refs/heads/main.lock"))).toBe(false);
  expect([subjects(repo), await closures(app, tickets)]).toEqual([landed, [null, null]]);

  await startLanding(app).finish();
  expect([subjects(repo).sort(), git(repo, "status", "--short")]).toEqual([["Aa", "Bb"], ""]);
  expect((await closures(app, tickets)).map(({ commit }) => commit).sort()).toEqual(
    git(repo, "rev-list", "-2", "main").split("\n").sort(),
  );
  expect(app.notes).toEqual([expect.stringMatching(new RegExp(`^Landing tickets .* ${note}`))]);
});

test("a step to which the owner has added a file does not land, even if it calls that a lockfile", async () => {
  const { app, repo, tickets } = await finishTickets(["Aa"]);
  const deps = await createLandingDeps(app.connection(), () => {}, new AbortController().signal);
  for (const path of ["Aa.txt", "package-lock.json"]) {
    await enqueue(app, tickets);
    const batch = await readyBatch(app);
    const [step] = batch.steps;
    const tree = await deps.checkout.commits.replaceFiles(step.tree, step.tree, [path], new Map([[path, "unseen"]]));
    expect(await landBatch(deps, { ...batch, steps: [{ ...step, tree, lockfiles: [path] }] })).toBe(false);
    expect([subjects(repo), await reviewText(app, tickets[0])]).toEqual([
      [],
      expect.stringContaining(`differs in ${path}`),
    ]);
  }
});

test("a changed setting lands by a person's yes and is held, and never lands by a rule", async () => {
  const { app, repo, tickets } = await finishTickets(["Settings", "Red", "Aa"]);
  git(repo, "mv", "door.txt", "gate.txt");
  git(repo, "commit", "--message=Rename");
  const { name: checkout } = (await createLandingDeps(app.connection())).checkout;
  const landings = tickets.map(({ id, evidence }) => ({
    ticket: id,
    commit: evidence.commit,
    branch: "main",
    checkout,
    rule: "small",
  }));
  await app.call("enqueue", { landings, head: git(repo, "rev-parse", "HEAD"), immediately: true });
  await startLanding(app).finish();
  expect(subjects(repo)).toEqual(["Rename", "Aa"]);
  expect(await reviewText(app, tickets[0])).toContain(".vscode/settings.json, which no landing rule allows");
  expect(await reviewText(app, tickets[1])).toContain("gate.txt, which no landing rule allows");

  await enqueue(app, [tickets[0]]);
  await startLanding(app).finish();
  expect(app.notes).toEqual([expect.stringContaining("changed superagent.verify. That has no effect")]);
  const held = await commandLine({ repo, home: app.home }).run(["allow-settings"]);
  expect(held.stdout + held.stderr).toContain("exit 0");
});

test("erasing one ticket of a batch that did not land leaves no ref with its changes", async () => {
  const { app, repo, tickets } = await finishTickets(["Aa", "Bb"]);
  hook(repo, ".git/hooks/commit-msg", "exit 1");
  await enqueue(app, tickets);
  await startLanding(app).finish();
  await commandLine({ repo, home: app.home }).json("erase", tickets[1].id, "--yes");
  expect(git(repo, "log", "--all", "--format=%s", "--", "Bb.txt")).toBe("");
});
