import type { CheckoutState, PersonCheckout } from "../../domain/landing";
import { Refusal } from "../../domain/refusal";
import { oneLine } from "../../domain/text";
import { shortId } from "../../domain/ticket";
import { type CheckoutChange, KEEP_DAYS, type Undoable } from "../../domain/undo";
import type { MergingParts, TicketOwner } from "./parts";
import { names, pathsOf, requireBranch, requireClean, requireNoUnfinishedWork } from "./refusals";
import { inTurn, type Recovery, writeToCheckout } from "./write";

export interface UndoOrder {
  /** A ticket or a note. With none, the person's own latest action is undone. */
  subject?: string;
  /** The action that the person was shown. No other is undone. */
  id?: number;
}

/** How an action's change left the checkout: by moving its `branch` back, by a revert, or in the files alone. */
export type Reversal =
  { how: "reset" | "revert"; branch: string; commit: string } | { how: "files" } | { how: "nothing" };

export type Undone = { undone: Undoable; reversal?: Reversal } | { recovered: Recovery };

export async function undo(parts: MergingParts, order: UndoOrder): Promise<Undone> {
  return inTurn(parts, async ({ recovered }) => {
    // Whoever asks for an undo after an interruption means the interrupted change, and not the action before it.
    const isMeant = order.id === undefined && recovered?.ticket.startsWith(order.subject ?? "");
    if (recovered && isMeant && !(recovered.finished && recovered.wasLanding)) return { recovered };
    const undone = await findUndoable(parts.owner, order);
    const { action } = undone;
    if (action.kind === "landing" || action.kind === "rollback")
      return { undone, reversal: await reverse(parts, undone, action) };
    await parts.owner.undo(undone.id);
    return { undone };
  });
}

export async function undoWithoutCheckout(owner: TicketOwner, order: UndoOrder): Promise<Undone> {
  const undone = await findUndoable(owner, order);
  await owner.undo(undone.id);
  return { undone };
}

async function findUndoable(owner: TicketOwner, { subject, id }: UndoOrder): Promise<Undoable> {
  const found = await owner.undoable(subject);
  if (!found)
    throw new Refusal(
      `There is nothing to undo${subject ? ` for ${oneLine(subject, 40)}` : ""}. A landing, a discard, going back and forgetting a note can be undone for ${KEEP_DAYS} days.`,
    );
  if (id !== undefined && found.id !== id)
    throw new Refusal("Something newer has happened to it, so nothing was undone.");
  return found;
}

async function reverse(
  parts: MergingParts,
  { id, subject, title }: Undoable,
  change: CheckoutChange,
): Promise<Reversal> {
  const { checkout, owner } = parts;
  const { commits } = checkout;
  const { from, to } = change;
  if (change.branch === undefined ? change.checkout !== checkout.name : !(await commits.resolve(to)))
    throw new Refusal(`That changed the checkout ${change.checkout}. Undo it there.`);
  if (!(await commits.resolve(to))) throw new Refusal("The commits that undoing it needs are no longer kept.");
  const state = await checkout.state();
  await requireNoUnfinishedWork(checkout);
  const branch = change.branch === undefined ? undefined : requireBranch(state);
  // A branch that has been renamed, or merged and deleted, is undone wherever the person is.
  if (branch !== change.branch && (await commits.resolve(`refs/heads/${change.branch}`)))
    throw new Refusal(
      `The ticket landed on ${change.branch}, and you are on ${branch}. Switch to ${change.branch}, then undo it.`,
    );

  const current = branch === undefined ? state.commit : state.head;
  const { tree, conflicts } = await commits.merge(to, from, current);
  if (conflicts.length > 0)
    throw new Refusal(
      `Later changes in ${names(conflicts)} depend on it, so nothing was undone. Undo those first, or take it out by hand: \`git diff ${from.slice(0, 12)} ${to.slice(0, 12)}\` shows it.`,
    );
  const files = await commits.changes(current, tree);
  if (branch !== undefined) requireClean(state, pathsOf(files));
  else await requireUnstaged(checkout, state, change);
  // A landing that has been built on or pushed is never taken out of history.
  const resets = branch !== undefined && state.head === to && !(await checkout.isShared(to, branch));
  if (files.length === 0 && !resets) return owner.undo(id).then(() => ({ how: "nothing" }));

  const message = `Revert "${oneLine(title, 80)}"\n\nThis reverts commit ${to}, of ticket ${shortId(subject)}.`;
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
  const staged = await checkout.stagedAgainst(head);
  if (staged.length === 0) return;
  const index = await checkout.stagedTree();
  const { tree, conflicts } = await commits.merge(to, from, index);
  const holding = pathsOf(await commits.changes(index, tree)).filter(
    (path) => staged.includes(path) && !conflicts.includes(path),
  );
  if (holding.length > 0)
    throw new Refusal(`You have staged its changes in ${names(holding)}. Unstage those files, then undo it.`);
}
