import type { JournalEvent } from "../../domain/event";
import { getReplyAddress, type Trigger } from "../../domain/messages/trigger";
import type { Reply } from "../../domain/replies/reply";
import { isActive, type Ticket } from "../../domain/tickets/ticket";

export function replyToSender(
  trigger: Trigger,
  ticket: string | null,
  text: string,
  kind: Reply["kind"] = "notice",
): JournalEvent {
  return { type: "reply.queued", to: getReplyAddress(trigger), utterance: { kind, ticket, trigger: trigger.id, text } };
}

/** Makes the sender's thread get the ticket's next result. Threads that have had their result get no further one. */
export function subscribeSender(trigger: Trigger, ticket: Ticket): JournalEvent {
  const others = isActive(ticket) ? ticket.askers.filter(({ thread }) => thread !== trigger.thread) : [];
  const askers = [...others, getReplyAddress(trigger)];
  return { type: "ticket.addressed", ticket: ticket.id, thread: trigger.thread, askers };
}
