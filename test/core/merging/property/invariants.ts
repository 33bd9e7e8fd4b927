import { expect } from "vitest";
import { git } from "../../../support/repository";
import { runHere, undo } from "./commands";
import { committedWords, observe, readPatch, without, wordsIn } from "./world";

const isPersons = (word) => word.startsWith("P");

/**
 * `before` and `after` are the checkout around some commands. `written` are the words that the person wrote meanwhile,
 * and `usedGit` says that they ran git meanwhile, which may itself have moved any words.
 */
export async function checkRound(world, round) {
  const { commands, after } = round;
  expect(world.ticketHookRan(), "a hook that a ticket changed has run").toBe(false);
  for (const command of commands) {
    if (command.how) checkLanding(world, round, command);
    if (!command.killed) checkMessage(world, round, command);
  }
  checkTicketsWords(round);
  checkHistory(world, round);
  if (round.usedGit) return checkSomewhere(world, round);
  expect(without(round.before.staged.filter(isPersons), new Set(after.staged)), "staged work was lost").toEqual([]);
  await checkInPlace(world, round);
}

/** Uncommitted words stay in their files, unless the person was shown or told that they would go. Then they come back. */
async function checkInPlace(world, { before, after, written, commands }) {
  const gone = without([...before.words, ...written].filter(isPersons), after.words);
  const told = commands.flatMap(({ text }) =>
    [...text.matchAll(/git restore --source=(\w+)/g)].map((match) => match[1]),
  );
  const holders = gone.length > 0 ? [before.head, ...told] : [];
  const lost = holders.reduce((words, commit) => without(words, committedWords(world.repo, commit)), gone);
  if (lost.length === 0) return;
  const cause = commands.find(({ text, closure, shown, undone }) =>
    closure ? lost.every((word) => shown?.removed.includes(word)) : text.includes("superagent undo") || undone,
  );
  expect(cause, `uncommitted work was lost: ${lost}`).toBeDefined();
  if (cause.isUndo) return;
  world.prepare("");
  world.log.push(`To get ${lost} back: ${(await runHere(undo(world, cause.ticket.id))).text}`);
  expect(without(lost, observe(world.repo).words), "undo did not bring uncommitted work back").toEqual([]);
}

function checkSomewhere({ repo }, { before, after }) {
  const gone = without([...before.words].filter(isPersons), after.words);
  if (gone.length === 0) return;
  const history = git(repo, "log", "--patch", "-m", "--exclude=refs/heads/superagent/*", "--all");
  expect(without(gone, wordsIn(history)), "uncommitted work was lost").toEqual([]);
}

/** A branch only grows, but for a landing that nobody has built on or pushed. */
function checkHistory({ repo }, { before, after, commands }) {
  for (const [name, tip] of Object.entries(before.tips)) {
    if (name === "stash" || after.tips[name] === tip) continue;
    const dropped = git(repo, "log", "--first-parent", "--format=%s", `${after.tips[name]}..${tip}`);
    if (!dropped) continue;
    expect(commands.some(({ isUndo }) => isUndo) && !dropped.includes("Mine"), "history was rewritten").toBe(true);
    expect(git(repo, "branch", "--remotes", "--contains", tip), "a pushed commit was dropped").toBe("");
  }
}

/** What landed is what the result listed, on the branch that the person was on. */
function checkLanding({ repo }, { before, after, commands, usedGit }, { closure, shown, how, text }) {
  if (closure?.how !== how || commands.some(({ isUndo }) => isUndo)) return;
  if (!usedGit) expect(closure.branch, "it landed on another branch").toBe(before.branch);
  if (!usedGit && commands.length === 1)
    expect(without(shown.added, after.words), "a part of the result did not land").toEqual([]);
  if (!closure.commit) return;
  expect(git(repo, "branch", "--contains", closure.commit, closure.branch), "the branch lacks it").not.toBe("");
  if (text.includes("Your hooks also changed")) return;
  const patch = git(repo, "diff", "--name-only", "--no-renames", `${closure.commit}^`, closure.commit);
  expect(without(patch.split("\n"), new Set(shown.paths)), "a file landed that was not listed").toEqual([]);
  const { added, removed } = readPatch(git(repo, "diff", `${closure.commit}^`, closure.commit));
  const unseen = [...without(added, new Set(shown.added)), ...without(removed, new Set(shown.removed))];
  expect(
    unseen.filter((word) => !word.startsWith("H") && !(isPersons(word) && !before.words.has(word))),
    "a change landed that the result did not show",
  ).toEqual([]);
}

/** A ticket that has not landed leaves nothing behind, and one that is undone takes its words with it. */
function checkTicketsWords({ before, after, commands, usedGit }) {
  if (usedGit || commands.some(({ isUndo }) => isUndo)) return;
  const landed = new Set(commands.flatMap(({ closure, shown }) => (closure && shown?.added) ?? []));
  const fresh = without(after.words, before.words).filter((word) => word.startsWith("T") && !landed.has(word));
  if (!commands.some(({ text }) => /changed meanwhile/.test(text)))
    expect(fresh, "a ticket that did not land left its changes").toEqual([]);
  expect(without(after.staged, new Set(before.staged)), "a ticket's changes were left staged").toEqual([]);
}

function checkMessage({ repo }, { before, after, commands, written, usedGit }, { code, text, closure, how }) {
  expect(text, "a raw error reached the person").not.toMatch(/git [\w-]+ failed|fatal:|ENOENT|\n\s+at |undefined/);
  expect(code, "it crashed").not.toBe(1);
  const alone = commands.length === 1;
  if (how && alone) expect(Boolean(closure), "the exit code is not true").toBe(code === 0);
  if (/as it was|Nothing was (merged|undone)/.test(text) && alone && written.length === 0 && !usedGit)
    expect(after, "the checkout is not as it was").toEqual(before);
  const [, branch, commit] = / into (\S+) as (\w+)/.exec(text) ?? [];
  if (commit && alone) expect(git(repo, "branch", "--contains", commit, branch), "it is not there").not.toBe("");
  const dirty = /uncommitted changes in (.+?\.txt)/.exec(text)?.[1];
  if (dirty && !usedGit) expect(before.status + after.status, "that file has no changes").toContain(dirty);
}

/** After an undo, the ticket is open again, and the words that it had added are gone. */
export function checkUndone({ after }, ticket, words) {
  expect(ticket.status, "the ticket did not come back").toBe("done");
  expect(
    words.filter((word) => after.words.has(word)),
    "undo left the ticket's changes",
  ).toEqual([]);
}

/** Each file that was added by hand in a worktree is in a result, or among the ticket's files. */
export async function checkHandEdits(world, edits) {
  const { app } = world;
  for (const { ticket, path } of edits) {
    if ((await app.call("ticket", { ticket })).closure?.how === "discarded") await runHere(undo(world, ticket));
    const results = await app.call("results", { ticket });
    const files = [...results.flatMap((result) => result.files), ...(await app.call("changes", { ticket }))];
    expect(
      files.map((file) => file.path),
      "an edit made by hand was lost",
    ).toContain(path);
  }
}
