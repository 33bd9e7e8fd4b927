import { type CheckoutAttempt, listAttemptTickets } from "../../../domain/merging/landing";
import { shortId } from "../../../domain/tickets/ticket";
import { getErrorMessage, UserError } from "../../../lib/errors";
import type { PersonCheckout } from "../../../ports/checkout";
import type { LandingDeps } from "./deps";
import { diffPaths, formatNames, formatTickets, pathsOf } from "./paths";

/**
 * Takes an attempt's changes out of the checkout, and returns what the person must be told. A file that has been edited
 * since is left alone, unless the attempt has `justWritten` it. Then only the attempt's own lines are taken out. If
 * those lines were edited too, the file is saved for undo, and restored whole.
 */
export function rollBackAttempt(deps: LandingDeps, attempt: CheckoutAttempt, justWritten: boolean): Promise<string[]> {
  return removeChanges(deps, attempt, justWritten).catch((error: unknown) => {
    throw new UserError(
      `Some changes of ${formatTickets(listAttemptTickets(attempt))} may still be in your checkout. ${getErrorMessage(error)}\n\`superagent undo\` tries again to take them out. To keep them, delete the file superagent-landing in git's folder.`,
      { cause: error },
    );
  });
}

/** Returns a tree of the files on disk. The files of `tree` and the person's new files count even if ignored. */
export async function snapshotDisk(checkout: PersonCheckout, attempt: CheckoutAttempt, tree: string): Promise<string> {
  const { commits } = checkout;
  const { head, snapshot } = attempt;
  const added = pathsOf((await commits.listChanges(head, snapshot)).filter(({ change }) => change === "added"));
  return checkout.snapshotFiles(added.length > 0 ? await commits.replaceFiles(tree, snapshot, added, new Map()) : tree);
}

async function removeChanges(deps: LandingDeps, attempt: CheckoutAttempt, justWritten: boolean): Promise<string[]> {
  const { owner, checkout } = deps;
  const { commits } = checkout;
  const { ticket, snapshot, from, to, commit = to } = attempt;
  const isBatch = attempt.purpose.kind === "batch";
  const diff = async (one: string, other: string): Promise<Set<string>> =>
    new Set(await diffPaths(commits, one, other));
  const copyFiles = (paths: string[], source: string, tree: string): Promise<string> =>
    commits.replaceFiles(tree, source, paths, new Map());
  const { head } = await checkout.readState();
  const attemptPaths = await diffPaths(commits, from, to);

  if (attempt.movesBranch) {
    const [staged, stagedByPerson] = [await checkout.listStagedPaths(head), await checkout.listStagedPaths(commit)];
    const committed = await diff(from, commit);
    const stagedByAttempt = staged.filter((path) => committed.has(path) && !stagedByPerson.includes(path));
    await checkout.stage(head, stagedByAttempt);
  }

  const current = await snapshotDisk(checkout, attempt, to);
  const [changed, edited] = [await diff(from, current), await diff(to, current)];
  // The person may have committed or staged some of the files, or switched to a branch on which they differ.
  const keptByPerson = new Set([
    ...(await diff(attempt.head, head)),
    ...(attempt.movesBranch ? await checkout.listStagedPaths(head) : []),
  ]);
  const stillChanged = attemptPaths.filter((path) => changed.has(path));
  const removable = stillChanged.filter((path) => !keptByPerson.has(path));
  const toRevert = justWritten ? removable.filter((path) => edited.has(path)) : [];
  const reverted = await commits.merge(to, from, toRevert.length > 0 ? current : to);
  const overwritten = toRevert.filter((path) => reverted.conflicts.includes(path));
  const toRestore = removable.filter((path) => !edited.has(path) || overwritten.includes(path));
  const target = await copyFiles(toRestore, from, await copyFiles(toRevert, reverted.tree, current));

  // Hook managers put uncommitted work aside while they run, and one that is interrupted does not bring it back.
  const [uncommitted, stillUncommitted] = [await diff(attempt.head, snapshot), await diff(head, target)];
  const hasVanished = (path: string): boolean => !stillUncommitted.has(path) && !keptByPerson.has(path);
  const vanished = attempt.movesBranch ? [...uncommitted].filter(hasVanished) : [];

  const notes: string[] = [];
  if (overwritten.length + vanished.length > 0) {
    // The loss is recorded as a change of its own, so that undoing it brings back those files and no others.
    const withLost = await copyFiles(vanished, snapshot, await copyFiles(overwritten, current, target));
    const id = shortId(ticket);
    const saved = await commits.createCommit(withLost, [head], `What was in the files while ticket ${id} was landing`);
    const rolledBack = await commits.createCommit(target, [saved], `Ticket ${id} is taken back`);
    await checkout.keepCommit(listAttemptTickets(attempt), rolledBack);
    await owner.recordRollback(ticket, { checkout: checkout.name, from: saved, to: rolledBack });
    // Other batches may land before the person reads this, and an undo would take those back first.
    const command = isBatch ? `git restore --source=${saved} -- FILE` : "superagent undo";
    if (overwritten.length > 0)
      notes.push(
        `What was written to ${formatNames(overwritten)} meanwhile is in the commit ${saved}, and \`${command}\` brings it back. If a hook formats files, ask the Worker to run that formatter, or apply the ticket and commit it yourself.`,
      );
    if (vanished.length > 0)
      notes.push(
        `Your uncommitted changes in ${formatNames(vanished)} are no longer in your files. If you did not stash them yourself, \`${command}\` brings them back.`,
      );
  }
  if (target !== current) await checkout.writeFiles(current, target);

  const left = stillChanged.filter((path) => !toRestore.includes(path) && !toRevert.includes(path));
  if (left.length > 0)
    notes.push(`${formatNames(left)} changed meanwhile and stays as it is, perhaps with some of the ticket's changes.`);
  // A batch lands while the person works, so other changes are to be expected.
  const changedSince =
    justWritten && !isBatch ? await diffPaths(commits, snapshot, (await checkout.readState()).commit) : [];
  const others = changedSince.filter((path) => !left.includes(path) && !vanished.includes(path));
  if (others.length > 0) notes.push(`What you or a hook wrote to ${formatNames(others)} is still there.`);
  return notes;
}
