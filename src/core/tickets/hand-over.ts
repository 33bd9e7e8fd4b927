import type { JournalEvent } from "../../domain/event";
import type { TriggerMetadata } from "../../domain/messages/trigger";
import type { ToolEffect } from "../../domain/sessions/entry";
import type { Ticket } from "../../domain/tickets/ticket";
import type { View } from "../../store/view";

/** A specialist's request is a trigger in the thread that asked, so it is paused, shown and overruled like any other. */
export function handOverToSpecialist(
  view: View,
  ticket: Ticket,
  order: Extract<ToolEffect, { kind: "handOver" }>,
): JournalEvent {
  const { channel, place, thread, spot, from, sender, confidential } = view.triggers.get(ticket.trigger);
  const id = view.nextTriggerId;
  const envelope: TriggerMetadata = {
    ...{ id, key: `hand-over:${id}`, channel, place, thread, spot, from, sender, confidential },
    directive: { action: "accept" },
    specialist: order.specialist,
    handedOver: ticket.id,
    after: order.after ? ticket.id : undefined,
    base: ticket.base ?? undefined,
  };
  return { type: "trigger.stored", envelope, text: order.task };
}
