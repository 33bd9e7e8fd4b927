// Works out from the view what the merge queue's entries wait for, and which batches are ready.
import {
  type CheckedBatch,
  type LandingTarget,
  type QueueBlocker,
  QueuedLanding,
  type QueueEntry,
  type QueueEntryStatus,
} from "../../../../domain/merging/queue";
import { isSenderAllowed } from "../../../../domain/messages/trigger";
import { type Need, needId } from "../../../../domain/tickets/need";
import { shortId, type Ticket } from "../../../../domain/tickets/ticket";
import type { View } from "../../../../store/view";

/** Returns each checkout and branch that has entries. */
export function listTargets(view: View): LandingTarget[] {
  const targets = view.mergeQueue.all().map(({ checkout, branch }) => ({ checkout, branch }));
  return [...new Map(targets.map((target) => [JSON.stringify(target), target])).values()];
}

/** Returns the ticket whose changes this one builds on, unless that has closed or has no changes. */
export function findOpenDependency(view: View, ticket: string): Ticket | undefined {
  const earlier = view.tickets.find(view.tickets.get(ticket).after ?? "");
  return earlier && !earlier.closure && earlier.changedFiles > 0 ? earlier : undefined;
}

/** Returns the need that the entry's checks wait for. */
function findOpenNeed(view: View, { requests }: QueueEntry): Need | undefined {
  const request = requests.at(-1);
  if (!request || view.approvalAnswers.find(request.need)) return undefined;
  return view.needs.find(request.permission.kind === "setUp" ? needId.setUp : request.need);
}

export function findBlocker(view: View, entry: QueueEntry): QueueBlocker | undefined {
  if (hasUnroutedMessage(view, entry.ticket))
    return { cause: "message", text: "A message to it has not been routed yet." };
  if (entry.hold !== undefined) return { cause: "checkout", text: entry.hold };
  if (entry.head === null) return { cause: "tip", text: `It waits for ${entry.checkout} to report its branch.` };
  if (entry.rejection)
    return { cause: "rejected", text: "It goes back to its Worker once the rest of its batch has landed." };
  if (entry.stall?.head === entry.head) return { cause: "need", text: entry.stall.reason };
  const need = findOpenNeed(view, entry);
  if (need) return { cause: "need", text: need.text };
  const dependency = findOpenDependency(view, entry.ticket);
  const earlier = dependency && view.mergeQueue.find(dependency.id);
  if (!dependency || (earlier && !findBlocker(view, earlier))) return undefined;
  return { cause: "dependency", text: `It builds on ticket ${shortId(dependency.id)}, which has to land first.` };
}

/** A batch is ready while the branch is where it was checked, and each of its entries is still there and free to land. */
export function findReadyBatch(view: View, target: LandingTarget): CheckedBatch | undefined {
  const placed = view.mergeQueue
    .forTarget(target)
    .flatMap(({ place, ...entry }) => (place?.head === entry.head && !findBlocker(view, entry) ? { entry, place } : []))
    .sort((one, other) => one.place.index - other.place.index);
  for (const { batch, head, size } of placed.map(({ place }) => place)) {
    const steps = placed
      .filter(({ place }) => place.batch === batch)
      .map(({ entry, place: { tree, lockfiles } }) => ({ ...QueuedLanding.parse(entry), tree, lockfiles }));
    if (steps.length === size) return { id: batch, ...target, head, steps };
  }
  return undefined;
}

export function listReadyBatches(view: View): CheckedBatch[] {
  return listTargets(view).flatMap((target) => findReadyBatch(view, target) ?? []);
}

export function describeEntry(view: View, entry: QueueEntry, ready: CheckedBatch[]): QueueEntryStatus {
  const { ticket, at, head } = entry;
  const blocker = findBlocker(view, entry);
  const isChecked = ready.some(({ steps }) => steps.some((step) => step.ticket === ticket));
  const state = blocker ? "blocked" : isChecked ? "checked" : "waiting";
  return { ...QueuedLanding.parse(entry), title: view.tickets.get(ticket).title, at, head, state, blocker };
}

/** Any message in one of the ticket's threads may turn out to be a stop. A stranger's cannot, so it holds nothing up. */
function hasUnroutedMessage(view: View, ticket: string): boolean {
  const { threads } = view.tickets.get(ticket);
  const held = view.needs.ofKind("routing").flatMap(({ trigger = "" }) => view.triggers.find(trigger) ?? []);
  return [...view.triggers.storedWithDirectiveOrInTicketThread(), ...held]
    .filter(isSenderAllowed)
    .some(({ directive, thread }) =>
      directive ? directive.action === "attach" && ticket.startsWith(directive.ticket) : threads.includes(thread),
    );
}
