import type { CheckoutAttempt } from "../../../domain/merging/landing";
import { shortId } from "../../../domain/tickets/ticket";
import { getErrorMessage, UserError } from "../../../lib/errors";
import type { PersonCheckout } from "../../../ports/checkout";
import type { LandingDeps } from "./deps";
import { formatList, pathsOf } from "./preconditions";

/**
 * Takes an attempt's changes out of the checkout, and returns what the person must be told. Files that have been
 * changed since are left alone, unless the attempt has `justWritten` them. Only its own lines are then taken out, or,
 * where those were changed too, the file is saved for undo and put back.
 */
export async function rollBackAttempt(
  parts: LandingDeps,
  attempt: CheckoutAttempt,
  justWritten: boolean,
): Promise<string[]> {
  return removeAttemptChanges(parts, attempt, justWritten).catch((error: unknown) => {
    throw new UserError(
      `Some changes of ticket ${shortId(attempt.ticket)} may still be in your checkout. ${getErrorMessage(error)}\n\`superagent undo\` tries again to take them out. To keep them, delete the file superagent-landing in git's folder.`,
      { cause: error },
    );
  });
}

/** The files as they are. Those of `tree` and the person's uncommitted ones count, also if the ticket has git ignore them. */
export async function readWorkingTree(
  checkout: PersonCheckout,
  { head, snapshot }: CheckoutAttempt,
  tree: string,
): Promise<string> {
  const { commits } = checkout;
  const added = (await commits.listChanges(head, snapshot)).filter(({ change }) => change === "added");
  return checkout.snapshotFiles(
    added.length > 0 ? await commits.replaceFiles(tree, snapshot, pathsOf(added), new Map()) : tree,
  );
}

async function removeAttemptChanges(
  { owner, checkout }: LandingDeps,
  attempt: CheckoutAttempt,
  justWritten: boolean,
): Promise<string[]> {
  const { commits } = checkout;
  const { ticket, snapshot, from, to, commit = to } = attempt;
  const differing = async (one: string, other: string): Promise<Set<string>> =>
    new Set(pathsOf(await commits.listChanges(one, other)));
  const { head } = await checkout.readState();
  const own = [...(await differing(from, to))];

  if (attempt.movesBranch) {
    const [staged, notOurs] = [await checkout.listStagedPaths(head), await checkout.listStagedPaths(commit)];
    const committed = await differing(from, commit);
    await checkout.stage(
      head,
      staged.filter((path) => committed.has(path) && !notOurs.includes(path)),
    );
  }

  const current = await readWorkingTree(checkout, attempt, to);
  const [changed, edited] = [await differing(from, current), await differing(to, current)];
  // The person may have committed or staged some of the files, or be on a branch that has others.
  const theirs = new Set([
    ...(await differing(attempt.head, head)),
    ...(attempt.movesBranch ? await checkout.listStagedPaths(head) : []),
  ]);
  const present = own.filter((path) => changed.has(path));
  const mendable = justWritten ? present.filter((path) => edited.has(path) && !theirs.has(path)) : [];
  const mended = await commits.merge(to, from, mendable.length > 0 ? current : to);
  const overwritten = mendable.filter((path) => mended.conflicts.includes(path));
  const restored = present.filter((path) => (!edited.has(path) && !theirs.has(path)) || overwritten.includes(path));

  const partly = await commits.replaceFiles(current, mended.tree, mendable, new Map());
  const target = await commits.replaceFiles(partly, from, restored, new Map());
  // Hook managers put uncommitted work aside while they run, and one that is interrupted does not bring it back.
  const [uncommitted, stillThere] = [await differing(attempt.head, snapshot), await differing(head, target)];
  const vanished = [...uncommitted].filter((path) => attempt.movesBranch && !stillThere.has(path) && !theirs.has(path));

  const remarks: string[] = [];
  if (overwritten.length + vanished.length > 0) {
    // Undoing this change puts back those files, and no others.
    const withOverwritten = await commits.replaceFiles(target, current, overwritten, new Map());
    const before = await commits.replaceFiles(withOverwritten, snapshot, vanished, new Map());
    const saved = await commits.createCommit(
      before,
      [head],
      `What was in the files while ticket ${shortId(ticket)} was landing`,
    );
    const after = await commits.createCommit(target, [saved], `Ticket ${shortId(ticket)} is taken back`);
    await checkout.keepCommit(ticket, after);
    await owner.recordRollback(ticket, { checkout: checkout.name, from: saved, to: after });
    if (overwritten.length > 0)
      remarks.push(
        `What was written to ${formatList(overwritten)} meanwhile is in the commit ${saved}, and \`superagent undo\` brings it back. If a hook formats files, ask the Worker to run that formatter, or apply the ticket and commit it yourself.`,
      );
    if (vanished.length > 0)
      remarks.push(
        `Your uncommitted changes in ${formatList(vanished)} are no longer in your files. If you did not stash them yourself, \`superagent undo\` brings them back.`,
      );
  }
  if (target !== current) await checkout.writeFiles(current, target);
  const left = present.filter((path) => !restored.includes(path) && !mendable.includes(path));
  if (left.length > 0)
    remarks.push(
      `${formatList(left)} changed meanwhile and stays as it is, perhaps with some of the ticket's changes.`,
    );
  const changedSince = justWritten ? await differing(snapshot, (await checkout.readState()).commit) : [];
  const others = [...changedSince].filter((path) => !left.includes(path) && !vanished.includes(path));
  if (others.length > 0) remarks.push(`What you or a hook wrote to ${formatList(others)} is still there.`);
  return remarks;
}
