import type { Evaluation } from "../../domain/evaluation";
import { type Need, needId } from "../../domain/need";
import type { Reply } from "../../domain/reply";
import type { Ticket } from "../../domain/ticket";
import type { Trigger } from "../../domain/trigger";
import type { View } from "../../store/view";

const MAX_CONVERSATION = 200;

export function conversationOf(view: View, ticket: Ticket): { triggers: Trigger[]; replies: Reply[] } {
  const triggers = view.triggers.newestOfTicket(ticket.id, MAX_CONVERSATION, ticket.trigger);
  const replies = view.replies.newestDistinctOfTicket(ticket.id, MAX_CONVERSATION);
  return { triggers: triggers.reverse(), replies: replies.reverse() };
}

export interface Outcome {
  trigger: Trigger;
  evaluations: Evaluation[];
  tickets: Ticket[];
  replies: Reply[];
  need: Need | null;
}

export function outcomeOf(view: View, trigger: Trigger, afterReply: number): Outcome {
  const evaluations = view.evaluations.current(trigger.id);
  const tickets = evaluations.flatMap(({ ticket }) => (ticket ? [view.tickets.get(ticket)] : []));
  const replies = view.replies
    .inThreadSince(trigger.thread, trigger.at, afterReply)
    .filter(({ ticket }) => ticket === null || tickets.some(({ id }) => id === ticket));
  const waiting = tickets.filter(({ status }) => status === "waiting");
  const candidates = [
    needId.routing(trigger.id),
    ...waiting.flatMap((ticket) => view.needs.holdingUp(ticket).map((need) => need.id)),
    ...(trigger.status === "stored" || waiting.length > 0 ? [needId.model, needId.dayBudget] : []),
  ];
  const need = candidates.map((id) => view.needs.find(id)).find(Boolean) ?? null;
  return { trigger, evaluations, tickets, replies, need };
}
