import type { Event } from "../../domain/event";
import type { Effect } from "../../domain/session";
import type { Ticket } from "../../domain/ticket";
import type { Envelope } from "../../domain/trigger";
import type { View } from "../../store/view";

/** A specialist's request is a trigger in the thread that asked, so it is paused, shown and overruled like any other. */
export function handOver(view: View, ticket: Ticket, order: Extract<Effect, { kind: "handOver" }>): Event {
  const { channel, place, thread, spot, from, sender, confidential } = view.triggers.get(ticket.trigger);
  const id = view.nextTriggerId;
  const envelope: Envelope = {
    ...{ id, key: `hand-over:${id}`, channel, place, thread, spot, from, sender, confidential },
    directive: { action: "accept" },
    specialist: order.specialist,
    handedOver: ticket.id,
    after: order.after ? ticket.id : undefined,
    base: ticket.base ?? undefined,
  };
  return { type: "trigger.stored", envelope, text: order.task };
}
