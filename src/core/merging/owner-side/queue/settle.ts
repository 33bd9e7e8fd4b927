import type { QueueEntry } from "../../../../domain/merging/queue";
import type { Need } from "../../../../domain/tickets/need";
import type { Transaction } from "../../../../store/journal";
import type { View } from "../../../../store/view";
import { listCheckoutWaits } from "./checkout-reminder";
import { describeMissingDependency, leaveQueue } from "./entries";
import { dropObsoleteNeeds, isDenied, raiseLandingNeed } from "./needs";

const DENIED = "Its checks were not allowed to run. Queue it again, or merge it alone.";

/**
 * Records what follows for the queue from other tickets' changes and people's answers. Each of `errors` holds up the
 * ticket that it maps to. One of `earlierNeeds` whose ticket has left the queue passes to another that still waits.
 */
export function settleQueue({ view, emit }: Transaction, errors: Map<string, string>, earlierNeeds: Need[]): void {
  for (const entry of view.mergeQueue.all()) {
    const { ticket } = entry;
    const missing = describeMissingDependency(view, entry);
    if (missing) emit(...leaveQueue(view, ticket, "dependency", `It ${missing}`));
    else if (isDenied(view, entry)) emit(...leaveQueue(view, ticket, "unchecked", DENIED));
    else if (isClashGone(view, entry)) emit({ type: "queue.rejected", ticket, rejection: null });
  }
  const ticketsByReason = new Map([...listHoldsAndStalls(view), ...listCheckoutWaits(view), ...errors]);
  emit(...dropObsoleteNeeds(view, [...ticketsByReason.keys()]));
  for (const { id, ticket = "", text } of earlierNeeds) {
    const other = ticketsByReason.get(text);
    if (view.mergeQueue.find(ticket) || !other || !view.mergeQueue.find(other)) continue;
    if (view.needs.find(id)) emit({ type: "need.met", need: id });
    emit(...raiseLandingNeed(view, other, text));
  }
}

function listHoldsAndStalls(view: View): [reason: string, ticket: string][] {
  return view.mergeQueue
    .all()
    .flatMap(({ ticket, hold, stall, head }) =>
      [hold, stall?.head === head && stall.reason]
        .filter((reason) => typeof reason === "string")
        .map((reason): [string, string] => [reason, ticket]),
    );
}

/** An entry gets another chance if the ticket that it clashes with is not going to land after all. */
function isClashGone(view: View, { rejection }: QueueEntry): boolean {
  if (rejection?.after === undefined) return false;
  const { id, closure } = view.tickets.get(rejection.after);
  if (closure) return closure.how === "discarded";
  const other = view.mergeQueue.find(id);
  return !other || other.rejection !== undefined;
}
