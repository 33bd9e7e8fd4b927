import * as z from "zod";
import { Evaluation } from "../../domain/messages/evaluation";
import { Trigger } from "../../domain/messages/trigger";
import { Reply } from "../../domain/replies/reply";
import { Need, needId } from "../../domain/tickets/need";
import { Ticket } from "../../domain/tickets/ticket";
import type { View } from "../../store/view";

const MAX_CONVERSATION_ROWS = 200;

export function readTicketConversation(view: View, ticket: Ticket): { triggers: Trigger[]; replies: Reply[] } {
  const triggers = view.triggers.newestOfTicket(ticket.id, MAX_CONVERSATION_ROWS, ticket.trigger);
  const replies = view.replies.newestDistinctOfTicket(ticket.id, MAX_CONVERSATION_ROWS);
  return { triggers: triggers.reverse(), replies: replies.reverse() };
}

export const TriggerOutcome = z.object({
  trigger: Trigger,
  evaluations: z.array(Evaluation),
  tickets: z.array(Ticket),
  replies: z.array(Reply),
  /** What a person must give before the work can go on. */
  need: Need.nullable(),
});
export type TriggerOutcome = z.infer<typeof TriggerOutcome>;

export function readTriggerOutcome(view: View, trigger: Trigger, afterReply: number): TriggerOutcome {
  const evaluations = view.evaluations.current(trigger.id);
  const tickets = evaluations.flatMap(({ ticket }) => (ticket ? [view.tickets.get(ticket)] : []));
  const replies = view.replies
    .inThreadSince(trigger.thread, trigger.at, afterReply)
    .filter(({ ticket }) => ticket === null || tickets.some(({ id }) => id === ticket));
  const waiting = tickets.filter(({ status }) => status === "waiting");
  const needIds = [
    needId.routing(trigger.id),
    ...waiting.flatMap((ticket) => view.needs.holdingUp(ticket).map((need) => need.id)),
    ...(trigger.status === "stored" || waiting.length > 0 ? [needId.model, needId.dayBudget] : []),
  ];
  const need = needIds.map((id) => view.needs.find(id)).find(Boolean) ?? null;
  return { trigger, evaluations, tickets, replies, need };
}
