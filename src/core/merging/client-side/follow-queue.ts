// Tells the merge queue what only the person's process can see: the checkout's branch, and where that branch is.
import type { CheckedBatch, MergeQueueStatus } from "../../../domain/merging/queue";
import type { PersonCheckout } from "../../../ports/checkout";
import type { LandingDeps } from "./deps";
import { withCheckoutLock } from "./write-checkout";

/** Brings the queue up to date with the checkout, and returns the batch that can land there now, if there is one. */
export async function reportCheckoutToQueue(
  deps: LandingDeps,
  { entries, batches }: MergeQueueStatus,
): Promise<CheckedBatch | undefined> {
  const { owner, checkout } = deps;
  let landable: CheckedBatch | undefined;
  for (const branch of new Set(entries.map((entry) => entry.branch))) {
    const own = entries.filter((entry) => entry.branch === branch);
    const head = await checkout.commits.resolve(`refs/heads/${branch}`);
    // A landing may have moved the branch without being recorded yet. Its tickets must not be checked on top of it.
    if (await checkout.readAttempt()) return withCheckoutLock(deps, () => Promise.resolve(undefined));
    if (head === undefined) {
      await owner.dequeue(ticketsOf(own), `The branch ${branch} no longer exists.`);
      continue;
    }
    const reason = await findReasonToWait(checkout, branch);
    const outdated = own.filter(({ blocker }) => (blocker?.cause === "checkout" ? blocker.text : null) !== reason);
    if (outdated.length > 0) await owner.holdLandings(ticketsOf(outdated), reason);
    if (reason !== null) continue;
    landable = batches.find((batch) => batch.branch === branch && batch.head === head);
    const behind = own.filter((entry) => entry.head !== head);
    if (!landable && behind.length > 0)
      await owner.reportTip({ checkout: checkout.name, branch }, head, ticketsOf(behind));
  }
  return landable;
}

/** Returns null if commits can land on the branch now. */
export async function findReasonToWait(checkout: PersonCheckout, branch: string): Promise<string | null> {
  const operation = await checkout.findUnfinishedOperation();
  if (operation) return `The merge queue waits until you finish or abort the ${operation} in ${checkout.root}.`;
  if ((await checkout.getCurrentBranch()) === branch) return null;
  return `The merge queue waits until you switch back to ${branch} in ${checkout.root}.`;
}

export function ticketsOf(items: { ticket: string }[]): string[] {
  return items.map(({ ticket }) => ticket);
}
