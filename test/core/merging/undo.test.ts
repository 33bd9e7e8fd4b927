import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { exportStore } from "../../../src/client/export";
import { commandLine } from "../../support/cli";
import { call, write } from "../../support/endpoint";
import {
  checkoutState,
  commitFiles,
  filesHolding,
  git,
  readText,
  scratchFolder,
  writeFiles,
} from "../../support/repository";
import { NEW, to } from "../../support/runtime";
import { door, openShop } from "./fixtures";

const kept = (repo) => git(repo, "for-each-ref", "--format=%(refname)", "refs/superagent").split("\n").filter(Boolean);
const paths = async (app, { id }) => (await app.call("changes", { ticket: id })).map(({ path }) => path);

test.each(["merged", "applied"])("a ticket that was %s is undone, and can land again", async (how) => {
  const app = await openShop();
  const ticket = await app.ticket("Red", NEW);
  writeFiles(app.repo, { "mine.txt": "unfinished" });
  const before = checkoutState(app.repo);
  await app.land(ticket, how);
  git(app.repo, "gc", "--prune=now", "--quiet");
  expect((await app.undo()).reversal.how).toBe(how === "merged" ? "reset" : "files");
  expect([checkoutState(app.repo), await app.statuses(), (await app.call("status")).needs]).toEqual([
    before,
    ["done"],
    1,
  ]);
  await expect(app.undo()).rejects.toThrow("There is nothing to undo");
  await app.land(ticket, how);
  expect(readText(app.repo, "door.txt")).toBe(door("red"));
});

test.each([
  ["built on", (repo) => commitFiles(repo, { "door.txt": door("red", "handle") })],
  ["pushed", (repo) => git(repo, "push", "origin", "main")],
  [
    "pushed from a clone that does not fetch that branch",
    (repo) => (git(repo, "remote", "set-branches", "origin", "other"), git(repo, "push", "origin", "main")),
  ],
])("a landing that has been %s is undone by a revert", async (_what, act) => {
  const app = await openShop();
  const remote = scratchFolder();
  git(remote, "init", "--bare");
  git(app.repo, "remote", "add", "origin", remote);
  await app.land(await app.ticket("Red", NEW));
  act(app.repo);
  const [head, text] = [git(app.repo, "rev-parse", "HEAD"), readText(app.repo, "door.txt")];
  await app.undo();
  expect([git(app.repo, "log", "-1", "--format=%P %an %s"), readText(app.repo, "door.txt")]).toEqual([
    `${head} Test Revert "Red"`,
    text.replace("red", "white"),
  ]);
});

test("an undo that would take later work with it is refused", async () => {
  const app = await openShop();
  await app.land(await app.ticket("Red", NEW));
  writeFiles(app.repo, { "door.txt": door("dark red") });
  await expect(app.undo()).rejects.toThrow("uncommitted changes in door.txt");
  git(app.repo, "commit", "--all", "-m", "Darker");
  await expect(app.undo()).rejects.toThrow("Later changes in door.txt depend on that change");
  expect([readText(app.repo, "door.txt"), await app.statuses()]).toEqual([door("dark red"), ["closed"]]);
});

test("undo waits until an Apply is unstaged, and follows a branch that was renamed", async () => {
  const app = await openShop();
  await app.land(await app.ticket("Gloss", NEW));
  await app.land(await app.ticket("Red", NEW), "applied");
  git(app.repo, "add", "--all");
  await expect(app.undo()).rejects.toThrow("You have staged its changes in door.txt");
  git(app.repo, "reset");
  await app.undo();
  git(app.repo, "branch", "--move", "trunk");
  await app.undo();
  expect([git(app.repo, "log", "--format=%s"), git(app.repo, "status", "--short")]).toEqual([
    'Revert "Gloss"\nGloss\nStart',
    "",
  ]);
});

test("going back makes a result of the edits made by hand, and undo returns to it", async () => {
  const app = await openShop();
  const ticket = await app.ticket("Red", NEW);
  await app.run("Gloss", to(ticket));
  writeFiles(ticket.worktree, { "by-hand.txt": "hand" });
  const [first] = await app.call("results", { ticket: ticket.id });
  await app.call("goBack", { ticket: ticket.id, result: first.id });
  await app.rested(ticket);
  expect((await app.call("results", { ticket: ticket.id })).map(({ files }) => files.length)).toEqual([1, 2, 3, 1]);
  await app.undo(ticket.id);
  await app.rested(ticket);
  expect(await paths(app, ticket)).toEqual(["by-hand.txt", "door.txt", "gloss.txt"]);
});

test("commands that save, list and remove one ticket's files at once take turns", async () => {
  const app = await openShop();
  const { id: ticket, worktree } = await app.ticket("Red", NEW);
  writeFiles(worktree, { "by-hand.txt": "hand" });
  const clean = app.call("cleanUp", { tickets: [ticket], cache: false });
  const [first, second, files] = await Promise.all([
    app.call("save", { ticket }),
    app.call("save", { ticket }),
    paths(app, { id: ticket }),
    clean,
  ]);
  expect([second, files]).toEqual([first, ["by-hand.txt", "door.txt"]]);
});

test("the command line undoes a discard and a forgotten note, newest first", async () => {
  const ask = [write("half.txt", "half"), call("ask", { question: "Which one?" })];
  const app = await openShop({ scripts: { Ask: ask } });
  const ticket = await app.ticket("Ask", NEW);
  const note = await app.call("remember", { text: "Use tabs." });
  await app.discard(ticket);
  await app.call("forget", { note: note.id });
  git(app.repo, "gc", "--prune=now", "--quiet");
  const cli = commandLine({ repo: app.repo, home: app.home });
  expect(await cli.json("undo")).toMatchObject({ undone: "forget", subject: note.id });
  expect((await cli.run(["undo"])).stdout).toContain("is open again, and stopped");
  expect([await app.call("notes"), await paths(app, ticket)]).toEqual([[note], ["half.txt"]]);
  await app.call("resume", { ticket: ticket.id });
  await app.rested(ticket);
  expect(readText(ticket.worktree, "half.txt")).toBe("half");
});

test("a ticket that builds on a discarded one says so and loses its label, until that is undone or it is checked", async () => {
  const app = await openShop({ settings: { "superagent.verify": "true" } });
  const red = await app.ticket("Red", NEW);
  const gloss = await app.ticket("Gloss", { after: red.id });
  const evidence = async () => (await app.rested(gloss)).evidence;
  expect(await app.call("dependents", { ticket: red.id })).toEqual([{ id: gloss.id, title: "Gloss" }]);
  await app.discard(red);
  expect(await evidence()).toMatchObject({ label: "unchecked", discardedBase: { names: [red.id.slice(0, 8)] } });
  await app.undo();
  expect((await evidence()).label).toBe("verified");
  await app.discard(red);
  await app.call("update", { ticket: gloss.id });
  expect([(await evidence()).label, readText(gloss.worktree, "door.txt")]).toEqual(["verified", door("white")]);
});

test("closed tickets' commits are exported as records, go with an erasure, and otherwise go after 30 days", async () => {
  const app = await openShop();
  const [red, gloss, blue] = [
    await app.ticket("Red", NEW),
    await app.ticket("Gloss", NEW),
    await app.ticket("Blue", NEW),
  ];
  await app.land(red, "applied");
  await app.discard(gloss);
  const note = await app.call("remember", { text: "A private rule." });
  await app.call("forget", { note: note.id });
  const folder = join(scratchFolder(), "export");
  await exportStore(app.connection(), folder);
  expect(filesHolding(folder, "ticket.undoOffered")).toHaveLength(1);

  await app.call("erase", { ticket: red.id });
  await app.call("erase", { note: note.id });
  const [ref, ...others] = kept(app.repo);
  expect([ref, others]).toEqual([expect.stringContaining(gloss.id), []]);
  expect((await app.call("undoable")).subject).toBe(gloss.id);
  await app.restart();
  expect(filesHolding(app.home, "A private rule.")).toEqual([]);

  const old = ref.replace(/\/\d+-/, `/${Date.now() - 31 * 86_400_000}-`);
  renameSync(join(app.repo, ".git", ref), join(app.repo, ".git", old));
  await app.discard(blue);
  expect([kept(app.repo), existsSync(`${gloss.worktree}.json`)]).toEqual([[expect.stringContaining(blue.id)], false]);
  await expect(app.undo(gloss.id)).rejects.toThrow("no longer kept");
});
