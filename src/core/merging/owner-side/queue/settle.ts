import type { QueueEntry } from "../../../../domain/merging/queue";
import type { Transaction } from "../../../../store/journal";
import type { View } from "../../../../store/view";
import { listCheckoutWaits } from "./checkout-reminder";
import { describeMissingDependency, leaveQueue } from "./entries";
import { dropObsoleteNeeds, isDenied } from "./needs";

const DENIED = "Its checks were not allowed to run. Queue it again, or merge it alone.";

/** Records what follows for the queue from other tickets' changes and people's answers. `errors` hold up some entries. */
export function settleQueue({ view, emit }: Transaction, errors: string[]): void {
  for (const entry of view.mergeQueue.all()) {
    const { ticket } = entry;
    const missing = describeMissingDependency(view, entry);
    if (missing) emit(...leaveQueue(view, ticket, "dependency", `It ${missing}`));
    else if (isDenied(view, entry)) emit(...leaveQueue(view, ticket, "unchecked", DENIED));
    else if (isClashGone(view, entry)) emit({ type: "queue.rejected", ticket, rejection: null });
  }
  const reasons = view.mergeQueue
    .all()
    .flatMap(({ hold, stall, head }) => [hold, stall?.head === head && stall.reason])
    .filter((reason) => typeof reason === "string");
  emit(...dropObsoleteNeeds(view, [...reasons, ...listCheckoutWaits(view).keys(), ...errors]));
}

/** An entry gets another chance if the ticket that it clashes with is not going to land after all. */
function isClashGone(view: View, { rejection }: QueueEntry): boolean {
  if (rejection?.after === undefined) return false;
  const { id, closure } = view.tickets.get(rejection.after);
  if (closure) return closure.how === "discarded";
  const other = view.mergeQueue.find(id);
  return !other || other.rejection !== undefined;
}
