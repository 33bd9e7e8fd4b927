import { existsSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, finish, write } from "../../support/endpoint";
import { checkoutState, commitFiles, git, readText, scratchFolder, writeFiles } from "../../support/repository";
import { NEW, to } from "../../support/runtime";
import { door, hook, openShop, paint } from "./fixtures";

const FILES = { "old.txt": "old\n", ".gitignore": ".env\n" };
const SCRIPTS = {
  Green: paint("green"),
  Sign: [write("说明 [1].md", "sign"), call("start", { command: "rm old.txt" }), finish("Put up a sign.")],
  Secret: [write(".gitignore", ""), write(".env", "theirs"), finish("Added it.")],
  Folder: [call("start", { command: "rm -r conf; echo file > conf" })],
};

const open = (settings) => openShop({ files: FILES, scripts: SCRIPTS, settings });
const log = (repo, ...args) => git(repo, "log", "--format=%an: %s", ...args).split("\n");

test.each([
  ["squashed", ["Test: My words", "Test: Start"], 1],
  ["merged", ["Test: My words", "Test: Start"], 2],
])(
  "%s, it is the person's own commit, with their hooks, and their uncommitted work stays theirs",
  async (how, history, parents) => {
    const app = await open();
    const { repo } = app;
    writeFiles(repo, { "mine.txt": "staged\n", "draft.txt": "private" });
    git(repo, "add", "mine.txt");
    writeFiles(repo, { "mine.txt": "unstaged\n" });
    hook(repo, ".git/hooks/commit-msg", 'printf "\\n\\nHooked" >> "$1"');
    const before = checkoutState(repo).status;
    const ticket = await app.ticket("Sign", NEW);

    const closed = await app.land(ticket, how, { message: "My words" });
    expect(closed).toMatchObject({
      status: "closed",
      worktree: null,
      closure: { how, branch: "main", commit: git(repo, "rev-parse", "HEAD") },
    });
    expect([log(repo, "--first-parent"), git(repo, "log", "-1", "--format=%p").split(" ").length]).toEqual([
      history,
      parents,
    ]);
    expect(git(repo, "log", "-1", "--format=%b")).toBe("Hooked");
    expect(git(repo, "diff", "--name-status", "HEAD^", "HEAD")).toBe("D\told.txt\nA\t说明 [1].md");
    expect(git(repo, "log", "--branches", "--format=%s", "--", "draft.txt")).toBe("");
    expect([checkoutState(repo).status, git(repo, "show", ":mine.txt"), readText(repo, "mine.txt")]).toEqual([
      before,
      "staged",
      "unstaged\n",
    ]);
    expect([existsSync(ticket.worktree), git(repo, "branch", "--format=%(refname)"), app.updates]).toEqual([
      false,
      "refs/heads/main",
      0,
    ]);
    expect((await app.call("status")).needs).toBe(0);
  },
);

test.skipIf(process.platform === "win32")("the commit is signed with the person's program", async () => {
  const app = await open();
  hook(app.repo, ".git/hooks/sign", "cat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED ' >&2; echo 'a signature'");
  git(app.repo, "config", "gpg.program", join(app.repo, ".git/hooks/sign"));
  git(app.repo, "config", "commit.gpgSign", "true");
  await app.land(await app.ticket("Red", NEW));
  expect(git(app.repo, "cat-file", "commit", "HEAD")).toMatch(/gpgsig a signature\n\nRed\n\nIt is red.$/);
});

test.each(["squashed", "merged"])("a hook that refuses a ticket being %s leaves everything as it was", async (how) => {
  const app = await open();
  const ticket = await app.ticket("Sign", NEW);
  hook(app.repo, ".git/hooks/pre-commit", "echo formatted > '说明 [1].md'; echo 'Lint failed' >&2; exit 1");
  const before = checkoutState(app.repo);
  await expect(app.land(ticket, how)).rejects.toThrow(
    /Nothing was merged.*Lint failed\nWhat was written .* is in the commit \w{40}/,
  );
  expect([checkoutState(app.repo), existsSync(join(app.repo, ".git/MERGE_HEAD")), await app.statuses()]).toEqual([
    before,
    false,
    ["done"],
  ]);
});

test("a file that the person has changed too cannot be committed, and can be applied", async () => {
  const app = await open();
  const ticket = await app.ticket("Red", NEW);
  writeFiles(app.repo, { "door.txt": door("white", "my handle") });
  const before = checkoutState(app.repo);
  await expect(app.land(ticket)).rejects.toThrow("uncommitted changes in door.txt");
  await app.land(ticket, "applied");
  expect([readText(app.repo, "door.txt"), checkoutState(app.repo)]).toEqual([door("red", "my handle"), before]);
});

test.each(["squashed", "applied"])("an ignored file is never overwritten by a ticket being %s", async (how) => {
  const app = await open();
  writeFiles(app.repo, { ".env": "mine" });
  await expect(app.land(await app.ticket("Secret", NEW), how)).rejects.toThrow(
    "adds .env, and you have an ignored file there",
  );
  expect(readText(app.repo, ".env")).toBe("mine");
});

test("a folder that becomes a file spares an ignored file, is put back whole, and lands clean", async () => {
  const app = await open();
  commitFiles(app.repo, { "conf/a.txt": "a" });
  writeFiles(app.repo, { "conf/.env": "mine" });
  const ticket = await app.ticket("Folder", NEW);
  await expect(app.land(ticket)).rejects.toThrow("adds conf, and you have an ignored file there");
  rmSync(join(app.repo, "conf/.env"));
  hook(app.repo, ".git/hooks/pre-commit", "exit 1");
  const before = checkoutState(app.repo);
  await expect(app.land(ticket)).rejects.toThrow("Nothing was merged");
  expect(checkoutState(app.repo)).toEqual(before);
  hook(app.repo, ".git/hooks/pre-commit", "echo formatted > old.txt; git add old.txt");
  await app.land(ticket);
  expect(checkoutState(app.repo).status).toBe("");
  expect(readText(app.repo, "conf")).toBe("file\n");
});

test("a hook that sweeps in the person's changes has its commit taken back", async () => {
  const app = await open();
  const ticket = await app.ticket("Red", NEW);
  hook(app.repo, ".git/hooks/pre-commit", "git add --update");
  writeFiles(app.repo, { "mine.txt": "unfinished" });
  const before = checkoutState(app.repo);
  await expect(app.land(ticket)).rejects.toThrow("A hook added your own changes in mine.txt");
  expect([checkoutState(app.repo), readText(app.repo, "mine.txt")]).toEqual([before, "unfinished"]);
});

test("a file that a filter should clean is not committed without it", async () => {
  const app = await open();
  commitFiles(app.repo, { ".gitattributes": "gloss.txt filter=crypt\n" });
  await expect(app.land(await app.ticket("Gloss", NEW))).rejects.toThrow("gloss.txt must go through a git filter");
});

test("a result is checked again once the uncommitted work that it was checked with is stashed", async () => {
  const app = await open({ "superagent.verify": "true" });
  writeFiles(app.repo, { "mine.txt": "unfinished" });
  const ticket = await app.ticket("Red", NEW);
  git(app.repo, "stash");
  await app.land(ticket, "merged");
  expect([app.updates, git(app.repo, "log", "--format=%s", "--full-history", "--", "mine.txt")]).toEqual([1, "Start"]);
});

test("work that a message brings about while a landing waits does not land unseen", async () => {
  const [started, go] = ["started", "go"].map((name) => join(scratchFolder(), name));
  const app = await open();
  const ticket = await app.ticket("Red", NEW);
  app.setUp({ "superagent.verify": `touch '${started}'; until test -e '${go}'; do sleep 0.05; done` });
  commitFiles(app.repo, { "mine.txt": "moved" });
  const landing = app.land(ticket).catch(({ message }) => message);
  await expect.poll(() => existsSync(started)).toBe(true);
  await app.send("Gloss", to(ticket));
  await expect.poll(app.decisions).toHaveLength(2);
  writeFileSync(go, "");
  expect([await landing, log(app.repo).length]).toEqual([expect.stringContaining("A message reached the ticket"), 2]);
});

test("when the base has moved it is merged in and checked again first, with no model", async () => {
  const seen = join(scratchFolder(), "seen");
  const app = await open({ "superagent.verify": `cat mine.txt >> '${seen}'` });
  const ticket = await app.ticket("Red", NEW);
  commitFiles(app.repo, { "mine.txt": "newer\n", "door.txt": door("white", "handle") });
  const { evidence } = await app.land(ticket, "merged");
  expect([readText(seen), readText(app.repo, "door.txt"), app.requests.worker.length]).toEqual([
    "mine\nnewer\n",
    door("red", "handle"),
    2,
  ]);
  expect([git(app.repo, "rev-parse", "HEAD^2"), git(app.repo, "diff", "HEAD", evidence.commit)]).toEqual([
    evidence.commit,
    "",
  ]);
});

test("work that the moved base breaks does not land unless it is forced", async () => {
  const app = await open({ "superagent.verify": "! { grep -q red door.txt && test -e rule.txt; }" });
  const ticket = await app.ticket("Red", NEW);
  commitFiles(app.repo, { "rule.txt": "No red" });
  await expect(app.land(ticket)).rejects.toThrow("fail, so it has not landed");
  expect(log(app.repo)).toHaveLength(2);
  expect((await app.land(ticket, "squashed", { force: true })).status).toBe("closed");
});

test("tickets that conflict are named, and the second one's Worker resolves it", async () => {
  const app = await open();
  const [red, blue] = [await app.ticket("Red", NEW), await app.ticket("Blue", NEW), await app.ticket("Gloss", NEW)];
  expect(await app.call("conflicts")).toMatchObject([
    { tickets: [{ id: red.id }, { id: blue.id }], files: ["door.txt"] },
  ]);
  await app.land(red);
  expect(await app.call("conflicts")).toMatchObject([
    { tickets: [{ id: blue.id }], branch: "main", files: ["door.txt"] },
  ]);
  await expect(app.land(blue, "merged")).rejects.toThrow(
    "conflicted in door.txt, and the Worker has resolved it. Review",
  );
  expect([readText(app.repo, "door.txt"), await app.call("conflicts")]).toEqual([door("red"), []]);
  await app.land(blue, "merged");
  expect(app.requests.worker.at(-2).messages.at(-1).content).toContain("conflict with yours in door.txt");
  expect([readText(app.repo, "door.txt"), git(app.repo, "log", "-m", "-S<<<<<<<", "--oneline")]).toEqual([
    door("purple"),
    "",
  ]);
});

test("changes to different lines of one file are no conflict, also from different bases", async () => {
  const app = await openShop({
    files: FILES,
    scripts: { ...SCRIPTS, Handle: [call("edit", { path: "door.txt", old: "z", new: "handle" })] },
  });
  const red = await app.ticket("Red", NEW);
  commitFiles(app.repo, { "door.txt": door("white", "lazy") });
  await app.ticket("Handle", NEW);
  expect(await app.call("conflicts")).toEqual([]);
  const green = await app.ticket("Green", NEW);
  expect(await app.call("conflicts")).toMatchObject([{ tickets: [{ id: red.id }, { id: green.id }] }]);
});

test("conflict markers that the Worker leaves never land", async () => {
  const app = await open();
  const ticket = await app.ticket("Green", NEW);
  commitFiles(app.repo, { "door.txt": door("black") });
  await expect(app.land(ticket, "squashed", { force: true })).rejects.toThrow("still has conflict markers");
  expect([readText(app.repo, "door.txt"), (await app.rested(ticket)).evidence.label]).toEqual([
    door("black"),
    "failing",
  ]);
});

test("a conflict with no markers that the Worker leaves alone is shown to the person first", async () => {
  const app = await open();
  const ticket = await app.ticket("Green", NEW);
  git(app.repo, "rm", "door.txt");
  git(app.repo, "commit", "-m", "No door");
  await expect(app.land(ticket)).rejects.toThrow("conflict in door.txt, which the Worker left");
  expect((await app.land(ticket)).status).toBe("closed");
});

test("a target that is checked out elsewhere, or nowhere, is named", async () => {
  const app = await open();
  const ticket = await app.ticket("Red", NEW);
  git(app.repo, "switch", "--create", "side");
  await expect(app.land(ticket)).rejects.toThrow("is for main, and you are on side");
  const other = join(scratchFolder(), "other");
  git(app.repo, "worktree", "add", other, "main");
  await expect(app.land(ticket)).rejects.toThrow(`checked out in ${other.replaceAll("\\", "/")}`);
  expect((await app.land(ticket, "squashed", { here: true })).closure.branch).toBe("side");
});

test("edits made by hand in the worktree are checked, and land too", async () => {
  const app = await open({ "superagent.verify": "true" });
  const ticket = await app.ticket("Red", NEW);
  writeFiles(ticket.worktree, { "by-hand.txt": "hand" });
  await app.land(ticket);
  expect([git(app.repo, "show", "HEAD:by-hand.txt"), app.updates]).toEqual(["hand", 1]);
});

test("a ticket goes back to an earlier result, and lands as that", async () => {
  const app = await open();
  const ticket = await app.ticket("Red", NEW);
  await app.run("Gloss", to(ticket));
  const [first, second] = await app.call("results", { ticket: ticket.id });
  await app.call("goBack", { ticket: ticket.id, result: first.id });
  await app.rested(ticket);
  expect([existsSync(join(ticket.worktree, "gloss.txt")), app.requests.worker.length]).toEqual([false, 4]);
  expect(atob(await app.call("patch", { ticket: ticket.id, result: second.id }))).toContain("+gloss");
  expect((await app.call("needs")).rows).toMatchObject([{ kind: "review", text: "It is red.", changedFiles: 1 }]);
  await app.land(ticket);
  expect(git(app.repo, "show", "--name-only", "--format=%b")).toBe("It is red.\n\n\ndoor.txt");
});

test("a message to a closed ticket starts a linked one on a fresh base", async () => {
  const app = await open();
  const ticket = await app.land(await app.ticket("Red", NEW));
  const next = await app.ticket("Gloss", to(ticket));
  expect([next.follows, next.id === ticket.id, readText(next.worktree, "door.txt")]).toEqual([
    ticket.id,
    false,
    door("red"),
  ]);
  expect((await app.call("stop", { ticket: ticket.id })).status).toBe("closed");
  await expect(app.land(ticket)).rejects.toThrow("is closed. It was squashed.");
});

test.skipIf(process.platform === "win32")(
  "cleaning up and discarding remove a link, and not what it leads to",
  async () => {
    const app = await open();
    const ticket = await app.ticket("Red", NEW);
    const before = checkoutState(app.repo);
    symlinkSync(app.repo, join(ticket.worktree, ".env"));
    writeFiles(ticket.worktree, { "big.txt": "x".repeat(50_000) });
    expect((await app.call("disk")).tickets[0].bytes).toBeGreaterThan(50_000);
    await app.call("cleanUp", { tickets: [ticket.id], cache: true });
    expect([existsSync(ticket.worktree), (await app.call("disk")).tickets]).toEqual([false, []]);
    await app.run("Gloss", to(ticket));
    expect((await app.call("changes", { ticket: ticket.id })).map(({ path }) => path)).toEqual([
      "big.txt",
      "door.txt",
      "gloss.txt",
    ]);
    symlinkSync(app.repo, join(ticket.worktree, ".env"));
    const { closure } = await app.call("discard", { ticket: ticket.id });
    expect([git(app.repo, "show", `${closure.commit}:gloss.txt`), existsSync(ticket.worktree)]).toEqual([
      "gloss",
      false,
    ]);
    expect(checkoutState(app.repo)).toEqual(before);
  },
);
