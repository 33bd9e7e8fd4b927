import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { landInCheckout, previewLanding } from "../../../src/client/landing";
import { commandLine } from "../../support/cli";
import { call, write } from "../../support/endpoint";
import { checkoutState, commitFiles, git, readText, scratchFolder, writeFiles } from "../../support/repository";
import { NEW } from "../../support/runtime";
import { door, hook, openShop, slowHook } from "./fixtures";

const subjects = (repo, branch = "main") => git(repo, "log", "--first-parent", "--format=%s", branch).split("\n");

// `ROUNDS=20 npm run test:merging` is the long mode.
test.each(Array.from({ length: Number(process.env.ROUNDS ?? 1) }, (_, index) => index + 1))(
  "five merges at once, each a process of its own, all land (round %i)",
  async () => {
    const names = ["Aa", "Bb", "Cc", "Dd", "Ee"];
    const scripts = Object.fromEntries(names.map((name) => [name, [write(`${name}.txt`, name)]]));
    const app = await openShop({ scripts, settings: { "superagent.verify": "true" } });
    hook(app.repo, ".git/hooks/pre-commit", "sleep 0.1");
    const tickets = await Promise.all(names.map((name) => app.ticket(name, NEW)));
    const cli = commandLine({ repo: app.repo, home: app.home });
    await Promise.all(tickets.map(({ id }, index) => cli.json("merge", id, ...(index % 2 ? ["--squash"] : []))));
    expect([subjects(app.repo).sort(), git(app.repo, "status", "--short")]).toEqual([[...names, "Start"], ""]);
    expect(names.map((name) => git(app.repo, "show", `HEAD:${name}.txt`))).toEqual(names);
  },
  300_000,
);

test("Apply stops at a clash with uncommitted work, shows it, and gives it to no Worker", async () => {
  const app = await openShop();
  const ticket = await app.ticket("Blue", NEW);
  writeFiles(app.repo, { "door.txt": door("my green") });
  await expect(app.land(ticket, "applied")).rejects.toThrow(
    /conflicts with your uncommitted changes in door.txt[^]*line 1. Yours:\n {2}my green\nThe ticket's:\n {2}blue$/,
  );
  expect([readText(app.repo, "door.txt"), app.requests.worker.length]).toEqual([door("my green"), 2]);
});

test("it lands on the branch and with the files that the person was shown, or not at all", async () => {
  const app = await openShop();
  git(app.repo, "switch", "--create", "feature");
  const ticket = await app.ticket("Red", NEW);
  const { current: branch, commit } = await previewLanding(app.connection(), ticket.id);
  const order = { here: true, shown: { branch, commit } };
  git(app.repo, "switch", "main");
  await expect(app.land(ticket, "squashed", order)).rejects.toThrow("switched from feature to main");
  git(app.repo, "switch", "feature");
  writeFiles(ticket.worktree, { "unseen.txt": "" });
  await expect(app.land(ticket, "squashed", order)).rejects.toThrow("files have changed meanwhile");
  await app.call("cleanUp", { tickets: [ticket.id], cache: false });
  expect((await app.call("changes", { ticket: ticket.id })).map(({ path }) => path)).toContain("unseen.txt");
  expect((await previewLanding(app.connection(), ticket.id)).byHand).toEqual(["unseen.txt"]);
  expect(git(app.repo, "rev-list", "--count", "main", "feature")).toBe("1");
});

test.each([
  ["switches branches", (repo) => git(repo, "switch", "--create", "side"), "switched branches"],
  ["commits", (repo) => commitFiles(repo, { "mine.txt": "newer\n" }), "main has moved"],
  ["stashes", (repo) => git(repo, "stash"), "or put back door.txt"],
])("nothing lands if the person %s while a hook runs", async (_what, act, message) => {
  const app = await openShop();
  const ticket = await app.ticket("Red", NEW);
  const { started, go } = slowHook(app.repo);
  const landing = app.land(ticket).catch((error) => error.message);
  await started();
  act(app.repo);
  go();
  expect(await landing).toMatch(new RegExp(`^Nothing was merged.*${message}`));
  expect([git(app.repo, "status", "--short"), git(app.repo, "log", "--branches=[ms][ai][id]*", "-Sred")]).toEqual([
    "",
    "",
  ]);
});

test("what the person writes while a hook fails stays, or else undo brings it back", async () => {
  const app = await openShop({
    scripts: { Both: [call("edit", { path: "door.txt", old: "white", new: "red" }), write("new.txt", "new\n")] },
  });
  const ticket = await app.ticket("Both", NEW);
  const { started, go } = slowHook(app.repo, "exit 1");
  const landing = app.land(ticket).catch((error) => error.message);
  await started();
  writeFiles(app.repo, { "door.txt": door("red", "my handle"), "new.txt": "new, and mine\n" });
  go();
  expect(await landing).toMatch(/written to new.txt meanwhile .* `superagent undo` brings it back/);
  expect([readText(app.repo, "door.txt"), existsSync(join(app.repo, "new.txt"))]).toEqual([
    door("white", "my handle"),
    false,
  ]);
  await app.undo();
  expect(readText(app.repo, "new.txt")).toBe("new, and mine\n");
});

test("what the Worker changes to mend the checks on a moved branch is reviewed before it lands", async () => {
  const app = await openShop({
    scripts: {
      Gloss: [write("gloss.txt", "gloss"), call("finish", { summary: "Done." }), write("mine.txt", "mended\n")],
    },
    settings: { "superagent.verify": "! { test -e gloss.txt && grep -q rule mine.txt; }" },
  });
  const ticket = await app.ticket("Gloss", NEW);
  commitFiles(app.repo, { "mine.txt": "rule\n" });
  await expect(app.land(ticket)).rejects.toThrow("changed in mine.txt while it was checked on your branch. Review");
  expect(readText(app.repo, "mine.txt")).toBe("rule\n");
});

test("an edit that git status hides, or a lock that git has left, stops a landing with a plain reason", async () => {
  const app = await openShop();
  const ticket = await app.ticket("Red", NEW);
  const before = checkoutState(app.repo);
  const lock = join(app.repo, ".git/refs/heads/main.lock");
  writeFileSync(lock, "");
  await expect(app.land(ticket)).rejects.toThrow(/another git command is running. Wait for it, or delete .*main.lock/);
  expect(checkoutState(app.repo)).toEqual(before);
  git(app.repo, "update-index", "--skip-worktree", "door.txt");
  writeFiles(app.repo, { "door.txt": door("white", "hidden") });
  await expect(app.land(ticket)).rejects.toThrow(/hidden from git status.*door.txt/);
  await expect(app.land(ticket, "applied")).rejects.toThrow("Git would not show a change to door.txt");
  expect(readText(app.repo, "door.txt")).toBe(door("white", "hidden"));
});

test("uncommitted work that a hook puts aside and does not bring back is named, and undo has it", async () => {
  const app = await openShop();
  const ticket = await app.ticket("Red", NEW);
  writeFiles(app.repo, { "mine.txt": "unfinished" });
  hook(app.repo, ".git/hooks/pre-commit", "git checkout mine.txt");
  await expect(app.land(ticket)).rejects.toThrow("Your uncommitted changes in mine.txt are no longer in your files");
  await app.undo();
  expect([readText(app.repo, "mine.txt"), git(app.repo, "status", "--short")]).toEqual(["unfinished", "M mine.txt"]);
});

test.skipIf(process.platform === "win32")(
  "a landing that is cancelled lets its hook end before it takes the files back",
  async () => {
    const app = await openShop();
    const ticket = await app.ticket("Red", NEW);
    const seen = join(scratchFolder(), "seen");
    const { started, go } = slowHook(app.repo, `sleep 0.5; git diff --cached --name-only > '${seen}'`);
    const cancel = new AbortController();
    const landing = landInCheckout(
      app.connection(),
      { ticket: ticket.id, how: "squashed" },
      () => {},
      cancel.signal,
    ).catch((error) => error.message);
    await started();
    cancel.abort();
    go();
    expect([await landing, readText(seen), git(app.repo, "status", "--short")]).toEqual([
      "Nothing was merged. It was cancelled.",
      "door.txt\n",
      "",
    ]);
  },
);

test("in a sparse checkout, Apply writes a new file outside its folders, and refuses to change one that is not there", async () => {
  const app = await openShop({
    files: { "out/old.txt": "old\n" },
    scripts: {
      Add: [write("out/new.txt", "new")],
      Change: [call("edit", { path: "out/old.txt", old: "old", new: "new" })],
    },
  });
  const [add, change] = [await app.ticket("Add", NEW), await app.ticket("Change", NEW)];
  git(app.repo, "sparse-checkout", "set", "in");
  await expect(app.land(change, "applied")).rejects.toThrow("out/old.txt, which is outside your sparse checkout");
  await app.land(add, "applied");
  expect(readText(app.repo, "out/new.txt")).toBe("new");
});

test("a ticket that has git ignore one of the person's untracked files lands, and leaves it", async () => {
  const app = await openShop({ scripts: { Ignore: [write(".gitignore", "*.log\n")] } });
  const ticket = await app.ticket("Ignore", NEW);
  writeFiles(app.repo, { "debug.log": "mine" });
  await app.land(ticket);
  await app.undo();
  expect([git(app.repo, "status", "--short"), readText(app.repo, "debug.log")]).toEqual(["?? debug.log", "mine"]);
});

test("a landing that the first release left half done is taken back", async () => {
  const app = await openShop();
  const before = checkoutState(app.repo);
  writeFiles(app.repo, { "door.txt": door("red") });
  git(app.repo, "add", "door.txt");
  const attempt = { head: git(app.repo, "rev-parse", "HEAD"), tree: git(app.repo, "write-tree") };
  writeFiles(app.repo, { ".git/superagent-landing": JSON.stringify(attempt) });
  await app.recover();
  expect([checkoutState(app.repo), app.notes]).toEqual([before, [expect.stringContaining("has been taken back")]]);
});

test("of two checkouts that land one ticket at once, the second is refused untouched", async () => {
  const app = await openShop();
  const ticket = await app.ticket("Red", NEW);
  const other = join(app.repo, "../other");
  git(app.repo, "worktree", "add", "-b", "other", other);
  const { started, go } = slowHook(app.repo);
  const first = app.land(ticket);
  await started();
  const second = await commandLine({ repo: other, home: app.home }).run(["merge", ticket.id, "--here"]);
  go();
  expect(second).toMatchObject({ code: 2, stderr: expect.stringContaining(`is being landed in`) });
  expect([(await first).closure.branch, subjects(other, "other"), git(other, "status", "--short")]).toEqual([
    "main",
    ["Start"],
    "",
  ]);
});
