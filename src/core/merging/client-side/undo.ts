import { type CheckoutChange, UNDO_PERIOD_DAYS, type UndoableAction } from "../../../domain/merging/undo";
import { shortId } from "../../../domain/tickets/ticket";
import { UserError } from "../../../lib/errors";
import { toOneLine } from "../../../lib/text";
import type { PersonCheckout } from "../../../ports/checkout";
import type { LandingDeps, OwnerClient } from "./deps";
import { diffPaths, formatNames, pathsOf } from "./paths";
import { requireBranch, requireCleanPaths, requireNoGitOperation } from "./preconditions";
import { type CheckoutWrite, type RecoveredAttempt, withCheckoutLock, writeToCheckout } from "./write-checkout";

export interface UndoRequest {
  /** The id of a ticket or a note. Without one, the person's own latest action is undone. */
  subject?: string;
  /** The id of the action that the person was shown. No other action is undone. */
  id?: number;
}

/** How a change was taken out of the checkout: by moving `branch` back, by a revert commit, or in the files alone. */
type CheckoutReversal =
  { how: "reset" | "revert"; branch: string; commit: string } | { how: "files" } | { how: "nothing" };

export type UndoOutcome = { undone: UndoableAction; reversal?: CheckoutReversal } | { recovered: RecoveredAttempt };

export async function undoWithCheckout(deps: LandingDeps, request: UndoRequest): Promise<UndoOutcome> {
  return withCheckoutLock(deps, async (recovered) => {
    // Whoever asks for an undo after an interruption means the interrupted change, and not the action before it.
    const isMeant = request.id === undefined && recovered?.tickets.some((id) => id.startsWith(request.subject ?? ""));
    if (recovered && isMeant && !(recovered.finished && recovered.wasLanding)) return { recovered };
    const undone = await requireUndoable(deps.owner, request);
    const { action } = undone;
    if (action.kind === "landing" || action.kind === "rollback")
      return { undone, reversal: await reverseChange(deps, undone, action) };
    await deps.owner.recordUndo(undone.id);
    return { undone };
  });
}

/** For a folder that is not a repository. Nothing lands there, but notes and discarded tickets can be brought back. */
export async function undoWithoutCheckout(owner: OwnerClient, request: UndoRequest): Promise<UndoOutcome> {
  const undone = await requireUndoable(owner, request);
  await owner.recordUndo(undone.id);
  return { undone };
}

async function requireUndoable(owner: OwnerClient, { subject, id }: UndoRequest): Promise<UndoableAction> {
  const found = await owner.findUndoable(subject);
  if (!found)
    throw new UserError(
      `There is nothing to undo${subject ? ` for ${toOneLine(subject, 40)}` : ""}. A landing, a discard, going back and forgetting a note can be undone for ${UNDO_PERIOD_DAYS} days.`,
    );
  if (id !== undefined && found.id !== id)
    throw new UserError("Something newer has happened to that ticket or note, so nothing was undone.");
  return found;
}

async function reverseChange(
  deps: LandingDeps,
  undone: UndoableAction,
  change: CheckoutChange,
): Promise<CheckoutReversal> {
  const { id, subject, title } = undone;
  const { checkout, owner } = deps;
  const { commits } = checkout;
  const { from, to } = change;
  // A commit can be undone in any checkout that has it, but a change to files only where it was made.
  if (change.branch === undefined ? change.checkout !== checkout.name : !(await commits.resolve(to)))
    throw new UserError(`That action changed the checkout ${change.checkout}. Undo it there.`);
  if (!(await commits.resolve(to))) throw new UserError("The commits that undoing it needs are no longer kept.");
  const state = await checkout.readState();
  await requireNoGitOperation(checkout);
  const branch = change.branch === undefined ? undefined : requireBranch(state);
  // If the branch has been renamed, or merged and deleted, the landing is undone on the person's current branch.
  if (branch !== change.branch && (await commits.resolve(`refs/heads/${change.branch}`)))
    throw new UserError(
      `The ticket landed on ${change.branch}, and you are on ${branch}. Switch to ${change.branch}, then undo it.`,
    );

  const current = branch === undefined ? state.commit : state.head;
  const { tree, conflicts } = await commits.merge(to, from, current);
  if (conflicts.length > 0)
    throw new UserError(
      `Later changes in ${formatNames(conflicts)} depend on that change, so nothing was undone. Undo those first, or take it out by hand: \`git diff ${from.slice(0, 12)} ${to.slice(0, 12)}\` shows it.`,
    );
  const files = await commits.listChanges(current, tree);
  if (branch !== undefined) requireCleanPaths(state, pathsOf(files));
  else await requireUnstaged(checkout, state.head, change);
  // A landing that has been built on or pushed is never taken out of history.
  const resets = branch !== undefined && state.head === to && !(await checkout.isCommitShared(to, branch));
  if (files.length === 0 && !resets) return owner.recordUndo(id).then(() => ({ how: "nothing" }));

  const message = `Revert "${toOneLine(title, 80)}"\n\nThis reverts commit ${to}, of ticket ${shortId(subject)}.`;
  const write: CheckoutWrite = { ticket: subject, purpose: { kind: "undo", id }, state, from: current, tree, files };
  if (resets) write.backTo = from;
  else if (branch !== undefined) write.newCommit = { parents: [state.head], message };
  const { commit } = await writeToCheckout(deps, write);
  return branch !== undefined && commit ? { how: resets ? "reset" : "revert", branch, commit } : { how: "files" };
}

/** Undoing an applied ticket changes only files, so any part of it that is staged would go into the next commit. */
async function requireUnstaged(checkout: PersonCheckout, head: string, { from, to }: CheckoutChange): Promise<void> {
  const { commits } = checkout;
  const staged = await checkout.listStagedPaths(head);
  if (staged.length === 0) return;
  const index = await checkout.snapshotIndex();
  const { tree, conflicts } = await commits.merge(to, from, index);
  const inIndex = await diffPaths(commits, index, tree);
  const paths = inIndex.filter((path) => staged.includes(path) && !conflicts.includes(path));
  if (paths.length > 0)
    throw new UserError(`You have staged its changes in ${formatNames(paths)}. Unstage those files, then undo it.`);
}
