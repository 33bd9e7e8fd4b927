import { chmodSync, existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findCheckout, snapshotCheckout } from "../../../src/adapters/git/checkout";
import { never, openDevice, openWorktree, TICKET } from "../../support/device";
import { checkoutState, git, makeRepository, readText, scratchFolder, writeFiles } from "../../support/repository";

test("a worktree starts from what the person sees, and their checkout does not change", async () => {
  const repo = makeRepository({ "a.txt": "a", "gone.txt": "x", ".gitignore": ".env\n" });
  writeFiles(repo, { "a.txt": "staged", ".env": "KEY=1" });
  git(repo, "add", "a.txt");
  writeFiles(repo, { "a.txt": "unstaged", "new/b.txt": "untracked" });
  rmSync(join(repo, "gone.txt"));
  makeRepository({}, join(repo, "experiment"));
  const before = checkoutState(repo);

  const worktree = await openWorktree(undefined, repo);
  expect(readdirSync(worktree.path).sort()).toEqual([".git", ".gitignore", "a.txt", "new"]);
  expect(readText(worktree.path, "a.txt")).toBe("unstaged");
  await worktree.run("write", { path: "c.txt", content: "c" });
  expect((await worktree.commit()).files).toMatchObject([{ path: "c.txt", change: "added" }]);
  expect(checkoutState(repo)).toEqual(before);
});

test("twelve tickets at once get twelve worktrees, and no stray branch", async () => {
  const repo = makeRepository();
  const device = await openDevice(repo);
  const base = await snapshotCheckout(await findCheckout(repo));
  const tickets = [..."0123456789ab"].map((digit) => digit.repeat(12));
  const prepared = await Promise.all(tickets.map((ticket) => device.prepare(ticket, base, never)));
  expect(prepared.map(({ worktree }) => readText(worktree.path, "README.md"))).toEqual(tickets.map(() => "# Shop\n"));
  expect(git(repo, "branch", "--format=%(refname:short)").split("\n")).toEqual([
    "main",
    ...tickets.map((id) => `superagent/${id.slice(0, 8)}`),
  ]);
});

test.each([
  ["no-commit", () => makeRepository({})],
  ["no-repository", scratchFolder],
])("with %s a ticket gets an empty folder of its own", async (why, make) => {
  const repo = make();
  writeFiles(repo, { "mine.txt": "mine" });
  const worktree = await openWorktree(undefined, repo);
  expect(worktree).toMatchObject({ branch: null, base: { kind: "empty", why } });
  await worktree.run("write", { path: "a.txt", content: "a" });
  expect((await worktree.commit()).files).toMatchObject([{ path: "a.txt", change: "added" }]);
  expect(readdirSync(repo).filter((name) => name !== ".git")).toEqual(["mine.txt"]);
});

test("changed files show by their real names, before and after a commit", async () => {
  const worktree = await openWorktree({ "keep.txt": "a", "drop.txt": "b" });
  writeFiles(worktree.path, { "说明 文档.md": "好", "keep.txt": "changed", "brief.txt": "x" });
  await worktree.commit();
  rmSync(join(worktree.path, "drop.txt"));
  rmSync(join(worktree.path, "brief.txt"));
  const expected = [
    { path: "drop.txt", change: "deleted" },
    { path: "keep.txt", change: "modified" },
    { path: "说明 文档.md", change: "added" },
  ];
  expect(await worktree.device.listChanges(TICKET)).toEqual(expected);
  const { files, commit } = await worktree.commit();
  expect([files, await worktree.device.listChanges(TICKET)]).toMatchObject([expected, expected]);
  expect(await worktree.run("commit", { message: "Again", since: commit })).toMatchObject({ commit, changed: false });
});

test("a submodule that cannot be fetched gives a warning, and the ticket runs", async () => {
  const repo = makeRepository({ ".gitmodules": '[submodule "lib"]\n\tpath = lib\n\turl = ./no-such-repository\n' });
  git(repo, "update-index", "--add", "--cacheinfo", `160000,${"1".repeat(40)},lib`);
  git(repo, "commit", "-m", "Add a submodule");
  writeFiles(repo, { "lib/.keep": "" });
  rmSync(join(repo, "lib/.keep"));
  const before = checkoutState(repo);
  const worktree = await openWorktree(undefined, repo);
  expect(worktree.warnings).toEqual([expect.stringMatching(/submodule could not be fetched.*no-such-repository/)]);
  expect((await worktree.run("search", { pattern: "word" })).text).toMatch(/not been fetched: lib]$/);
  writeFiles(worktree.path, { "a.txt": "a", "lib/b.txt": "b" });
  expect(await worktree.commit()).toMatchObject({ files: [{ path: "a.txt" }], leftOut: { names: ["lib/b.txt"] } });
  expect(checkoutState(repo)).toEqual(before);
});

test("the files of a repository that a Worker scaffolds are committed as files", async () => {
  const worktree = await openWorktree();
  makeRepository({ "index.js": "1" }, join(worktree.path, "site"));
  expect((await worktree.commit()).files).toMatchObject([{ path: "site/index.js", change: "added" }]);
});

test("the runtime runs none of the repository's hooks, and needs no signing key", async () => {
  const repo = makeRepository();
  const proof = join(scratchFolder(), "ran");
  for (const hook of ["post-checkout", "pre-commit", "post-commit", "post-index-change", "reference-transaction"]) {
    writeFiles(repo, { [`.git/hooks/${hook}`]: `#!/bin/sh\ntouch "${proof}"\n` });
    chmodSync(join(repo, ".git/hooks", hook), 0o755);
  }
  git(repo, "config", "commit.gpgsign", "true");
  const worktree = await openWorktree(undefined, repo);
  await worktree.run("write", { path: "a.txt", content: "a" });
  expect([(await worktree.commit()).changed, existsSync(proof)]).toEqual([true, false]);
});

test("a worktree that was deleted comes back with its committed work", async () => {
  const worktree = await openWorktree();
  await worktree.run("write", { path: "a.txt", content: "kept" });
  await worktree.commit();
  rmSync(worktree.path, { recursive: true });
  await worktree.device.prepare(TICKET, null, never);
  expect(readText(worktree.path, "a.txt")).toBe("kept");
});

test("a snapshot that git has pruned is taken again", async () => {
  const repo = makeRepository();
  writeFiles(repo, { "draft.txt": "draft" });
  const base = await snapshotCheckout(await findCheckout(repo));
  git(repo, "prune", "--expire=now");
  const { worktree } = await (await openDevice(repo)).prepare(TICKET, base, never);
  expect(readText(worktree.path, "draft.txt")).toBe("draft");
});

test("a subfolder and a linked worktree belong to the same repository", async () => {
  const repo = makeRepository({ "src/a.txt": "a" });
  const linked = join(scratchFolder(), "linked");
  git(repo, "worktree", "add", linked);
  expect(await findCheckout(join(repo, "src"))).toMatchObject({ root: repo, repository: repo });
  expect(await findCheckout(linked)).toMatchObject({ root: linked, repository: repo });
});

test("in a sparse checkout, files outside its folders are neither refused nor taken for deleted", async () => {
  const repo = makeRepository({ "in/a.txt": "a", "out/b.txt": "b" });
  git(repo, "sparse-checkout", "set", "in");
  writeFiles(repo, { "mine/c.txt": "c" });
  const worktree = await openWorktree(undefined, repo);
  await worktree.run("write", { path: "new/d.txt", content: "d" });
  await worktree.run("edit", { path: "out/b.txt", old: "b", new: "changed" });
  const { commit, files } = await worktree.commit();
  expect(files).toMatchObject([
    { path: "new/d.txt", change: "added" },
    { path: "out/b.txt", change: "modified" },
  ]);
  expect(git(repo, "ls-tree", "-r", "--name-only", commit)).toBe("in/a.txt\nmine/c.txt\nnew/d.txt\nout/b.txt");
});

test("a worktree that stays sparse commits what is written outside its folders, and search names them", async () => {
  const worktree = await openWorktree({ "in/a.txt": "a", "out/b.txt": "b", "far/c.txt": "c" });
  git(worktree.path, "sparse-checkout", "set", "in");
  await worktree.run("write", { path: "out/b.txt", content: "changed" });
  expect((await worktree.commit()).files).toMatchObject([{ path: "out/b.txt", change: "modified" }]);
  expect((await worktree.run("search", { pattern: "^c$" })).text).toMatch(/^No line.*\n.*sparse.*: far\/]$/);
});

test("an edit is committed although the repository tells git not to look for any", async () => {
  const repo = makeRepository({ "a.txt": "a" });
  git(repo, "config", "core.ignoreStat", "true");
  const worktree = await openWorktree(undefined, repo);
  await worktree.run("write", { path: "a.txt", content: "changed" });
  expect((await worktree.commit()).files).toMatchObject([{ path: "a.txt", change: "modified" }]);
});

test("after a person removes its worktree and branch, a ticket goes on from the checkout, and says so", async () => {
  const { repo, path, branch, device } = await openWorktree();
  git(repo, "worktree", "remove", path);
  git(repo, "branch", "-D", branch);
  writeFiles(repo, { "later.txt": "later" });
  expect((await device.prepare(TICKET, null, never)).warnings).toEqual([expect.stringContaining("were removed")]);
  expect(readText(path, "later.txt")).toBe("later");
});

test.each([
  ["moved", ({ repo, path }) => git(repo, "worktree", "move", path, join(scratchFolder(), "x")), "Move it back"],
  ["forgotten", ({ repo }) => rmSync(join(repo, ".git/worktrees"), { recursive: true }), "no longer knows"],
])("a worktree that was %s is left alone, with advice", async (_name, disturb, advice) => {
  const worktree = await openWorktree();
  disturb(worktree);
  await expect(worktree.device.prepare(TICKET, null, never)).rejects.toThrow(advice);
});

test("a branch called superagent is named as the obstacle", async () => {
  const repo = makeRepository();
  git(repo, "branch", "superagent");
  await expect(openWorktree(undefined, repo)).rejects.toThrow('beside your branch "superagent"');
});

test("deleting a ticket's files, as erasure does, leaves no record of its commit", async () => {
  const worktree = await openWorktree();
  writeFiles(worktree.path, { "a.txt": "a" });
  const { commit } = await worktree.commit();
  expect(readText(`${worktree.path}.tip`)).toBe(commit);
  await worktree.device.branches.remove(TICKET, "delete");
  expect(readdirSync(join(worktree.path, ".."))).toEqual([]);
});
