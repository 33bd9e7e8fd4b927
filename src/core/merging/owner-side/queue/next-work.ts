// Chooses what the merge queue does next for one checkout and branch.
import { isSameTarget, type LandingTarget, type QueueEntry } from "../../../../domain/merging/queue";
import { isUntrusted } from "../../../../domain/tickets/ticket";
import type { View } from "../../../../store/view";
import { findBlocker, findOpenDependency, findReadyBatch } from "./status";

const MAX_BATCH_SIZE = 50;
/** A batch waits this long after its latest entry, so that a person who says yes to several results causes one run. */
const QUIET_MS = 5000;
const MAX_WAIT_MS = 30_000;

/** These entries have the same person, checkout, branch, tip and device. `ticket` is the first of them. */
export interface EntryGroup {
  ticket: string;
  head: string;
  entries: QueueEntry[];
}

export interface QueueWork extends EntryGroup {
  kind: "check" | "sendBack";
  startsAt: number;
}

/** Leaves out the entries for which `isPaused` is true. Nothing is due while a checked batch waits to land. */
export function findNextWork(
  view: View,
  target: LandingTarget,
  isPaused: (entry: QueueEntry) => boolean,
): QueueWork | undefined {
  if (findReadyBatch(view, target)) return undefined;
  const entries = view.mergeQueue.forTarget(target).filter((entry) => !isPaused(entry));
  const culprit = entries.find((entry) => canGoBack(view, entry));
  if (culprit?.head)
    return { kind: "sendBack", ticket: culprit.ticket, head: culprit.head, entries: [culprit], startsAt: 0 };

  const batch = selectBatch(view, entries);
  const [first] = batch;
  if (!first?.head) return undefined;
  const quietAt = Math.min(Math.max(...batch.map(({ at }) => at)) + QUIET_MS, first.at + MAX_WAIT_MS);
  const startsAt = batch.some(({ immediately }) => immediately) ? 0 : quietAt;
  return { kind: "check", ticket: first.ticket, head: first.head, entries: batch, startsAt };
}

/** Whether each entry is still in the queue, for the same commit on the same tip. */
export function isStillQueued(view: View, { head, entries }: EntryGroup): boolean {
  return entries.every((entry) => {
    const now = view.mergeQueue.find(entry.ticket);
    return now?.commit === entry.commit && now.head === head && isSameTarget(now, entry);
  });
}

/** A culprit goes back once the branch has all that it clashes with or builds on, so that its Worker sees the clash. */
export function canGoBack(view: View, entry: QueueEntry): boolean {
  const { ticket, rejection } = entry;
  if (findBlocker(view, entry)?.cause !== "rejected" || findOpenDependency(view, ticket)) return false;
  return rejection?.after === undefined || view.tickets.get(rejection.after).closure !== null;
}

function selectBatch(view: View, entries: QueueEntry[]): QueueEntry[] {
  const batch: QueueEntry[] = [];
  for (const entry of entries.filter((entry) => !findBlocker(view, entry))) {
    const dependency = findOpenDependency(view, entry.ticket);
    if (dependency && !batch.some(({ ticket }) => ticket === dependency.id)) continue;
    const [first] = batch;
    if (!first || (batch.length < (first.maxBatchSize ?? MAX_BATCH_SIZE) && fitsWith(view, first, entry)))
      batch.push(entry);
  }
  return batch;
}

/** An untrusted ticket is checked alone, so that its code never runs with what another ticket's checks are given. */
function fitsWith(view: View, first: QueueEntry, entry: QueueEntry): boolean {
  const [one, other] = [view.tickets.get(first.ticket), view.tickets.get(entry.ticket)];
  if (entry.head !== first.head || entry.by !== first.by) return false;
  return one.device === other.device && !isUntrusted(one) && !isUntrusted(other);
}
