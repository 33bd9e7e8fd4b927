import { LOCAL_USER, type Trigger, type TriggerMetadata } from "../../../domain/messages/trigger";
import type { Ticket } from "../../../domain/tickets/ticket";
import { UserError } from "../../../lib/errors";
import type { Transaction } from "../../../store/journal";
import { stopTicketIfAsked } from "../route-by-rules";
import { fullQueueProblem } from "./limits";

export type LocalMessage = Omit<TriggerMetadata, "id" | "thread"> & { thread?: string; text: string };

/**
 * Stores a message, unless its key shows that it is here already.
 * With no thread it joins that of the ticket it is sent to, or else starts one.
 */
export function receiveLocalMessage(transaction: Transaction, { text, ...message }: LocalMessage): Trigger {
  const { view } = transaction;
  const known = view.findTriggerId(message.channel, message.key);
  if (known) return view.getTrigger(known);
  const id = view.nextTriggerId;
  const ticket =
    message.directive?.action === "attach" ? view.tickets.getByPrefix(message.directive.ticket) : undefined;
  const wishes = message.planFirst === true || message.after !== undefined || message.specialist !== undefined;
  if (wishes && ticket)
    throw new UserError("Only a new ticket can plan first, wait for another or have a specialist named.");
  const envelope: TriggerMetadata = {
    ...message,
    id,
    thread: message.thread ?? (ticket && threadForMessageToTicket(ticket, message)) ?? `${message.channel}:${id}`,
    directive: ticket ? { action: "attach", ticket: ticket.id } : wishes ? { action: "accept" } : message.directive,
    after: message.after === undefined ? undefined : view.tickets.getByPrefix(message.after).id,
  };
  transaction.emit({ type: "trigger.stored", envelope, text });
  const full = !stopTicketIfAsked(transaction, view.triggers.get(id)) && fullQueueProblem(view);
  if (full) throw new UserError(full);
  return view.triggers.get(id);
}

/** On a hub a colleague gets a thread of their own, so that they and the requester each hear the result. */
function threadForMessageToTicket(
  { id, requester, threads }: Ticket,
  { channel, from }: Omit<LocalMessage, "text">,
): string | undefined {
  return from === LOCAL_USER || from === requester ? threads[0] : `${channel}:${from}:${id}`;
}
