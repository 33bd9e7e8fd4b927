import { type CheckoutChange, UNDO_PERIOD_DAYS, type UndoableAction } from "../../../domain/merging/undo";
import { shortId } from "../../../domain/tickets/ticket";
import { UserError } from "../../../lib/errors";
import { toOneLine } from "../../../lib/text";
import type { CheckoutState, PersonCheckout } from "../../../ports/checkout";
import type { LandingDeps, OwnerClient } from "./deps";
import {
  formatList,
  pathsOf,
  requireBranch,
  requireNoGitOperation,
  requireNoUncommittedChanges,
} from "./preconditions";
import { type RecoveredAttempt, withCheckoutLock, writeToCheckout } from "./write-checkout";

export interface UndoRequest {
  /** A ticket or a note. With none, the person's own latest action is undone. */
  subject?: string;
  /** The action that the person was shown. No other is undone. */
  id?: number;
}

/** How an action's change left the checkout: by moving its `branch` back, by a revert, or in the files alone. */
export type CheckoutReversal =
  { how: "reset" | "revert"; branch: string; commit: string } | { how: "files" } | { how: "nothing" };

export type UndoOutcome = { undone: UndoableAction; reversal?: CheckoutReversal } | { recovered: RecoveredAttempt };

export async function undoWithCheckout(parts: LandingDeps, order: UndoRequest): Promise<UndoOutcome> {
  return withCheckoutLock(parts, async ({ recovered }) => {
    // Whoever asks for an undo after an interruption means the interrupted change, and not the action before it.
    const isMeant = order.id === undefined && recovered?.ticket.startsWith(order.subject ?? "");
    if (recovered && isMeant && !(recovered.finished && recovered.wasLanding)) return { recovered };
    const undone = await requireUndoable(parts.owner, order);
    const { action } = undone;
    if (action.kind === "landing" || action.kind === "rollback")
      return { undone, reversal: await reverseCheckoutChange(parts, undone, action) };
    await parts.owner.recordUndo(undone.id);
    return { undone };
  });
}

export async function undoWithoutCheckout(owner: OwnerClient, order: UndoRequest): Promise<UndoOutcome> {
  const undone = await requireUndoable(owner, order);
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
    throw new UserError("Something newer has happened to it, so nothing was undone.");
  return found;
}

async function reverseCheckoutChange(
  parts: LandingDeps,
  { id, subject, title }: UndoableAction,
  change: CheckoutChange,
): Promise<CheckoutReversal> {
  const { checkout, owner } = parts;
  const { commits } = checkout;
  const { from, to } = change;
  if (change.branch === undefined ? change.checkout !== checkout.name : !(await commits.resolve(to)))
    throw new UserError(`That changed the checkout ${change.checkout}. Undo it there.`);
  if (!(await commits.resolve(to))) throw new UserError("The commits that undoing it needs are no longer kept.");
  const state = await checkout.readState();
  await requireNoGitOperation(checkout);
  const branch = change.branch === undefined ? undefined : requireBranch(state);
  // A branch that has been renamed, or merged and deleted, is undone wherever the person is.
  if (branch !== change.branch && (await commits.resolve(`refs/heads/${change.branch}`)))
    throw new UserError(
      `The ticket landed on ${change.branch}, and you are on ${branch}. Switch to ${change.branch}, then undo it.`,
    );

  const current = branch === undefined ? state.commit : state.head;
  const { tree, conflicts } = await commits.merge(to, from, current);
  if (conflicts.length > 0)
    throw new UserError(
      `Later changes in ${formatList(conflicts)} depend on it, so nothing was undone. Undo those first, or take it out by hand: \`git diff ${from.slice(0, 12)} ${to.slice(0, 12)}\` shows it.`,
    );
  const files = await commits.listChanges(current, tree);
  if (branch !== undefined) requireNoUncommittedChanges(state, pathsOf(files));
  else await requireUnstaged(checkout, state, change);
  // A landing that has been built on or pushed is never taken out of history.
  const resets = branch !== undefined && state.head === to && !(await checkout.isCommitShared(to, branch));
  if (files.length === 0 && !resets) return owner.recordUndo(id).then(() => ({ how: "nothing" }));

  const message = `Revert "${toOneLine(title, 80)}"\n\nThis reverts commit ${to}, of ticket ${shortId(subject)}.`;
  const { commit } = await writeToCheckout(parts, {
    ticket: subject,
    purpose: { kind: "undo", id },
    state,
    from: current,
    tree,
    files,
    ...(resets ? { backTo: from } : branch !== undefined && { newCommit: { parents: [state.head], message } }),
  });
  return branch !== undefined && commit ? { how: resets ? "reset" : "revert", branch, commit } : { how: "files" };
}

/** Undoing an Apply changes only files, so what has been staged of it would go into the person's next commit. */
async function requireUnstaged(
  checkout: PersonCheckout,
  { head }: CheckoutState,
  { from, to }: CheckoutChange,
): Promise<void> {
  const { commits } = checkout;
  const staged = await checkout.listStagedPaths(head);
  if (staged.length === 0) return;
  const index = await checkout.snapshotIndex();
  const { tree, conflicts } = await commits.merge(to, from, index);
  const holding = pathsOf(await commits.listChanges(index, tree)).filter(
    (path) => staged.includes(path) && !conflicts.includes(path),
  );
  if (holding.length > 0)
    throw new UserError(`You have staged its changes in ${formatList(holding)}. Unstage those files, then undo it.`);
}
