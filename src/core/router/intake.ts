import { Refusal } from "../../domain/refusal";
import type { Ticket } from "../../domain/ticket";
import { type Envelope, type Trigger, USER } from "../../domain/trigger";
import type { Transaction } from "../../store/journal";
import { stopIfTold } from "./fast-path";
import { queueIsFull } from "./limits";

export type Message = Omit<Envelope, "id" | "thread"> & { thread?: string; text: string };

/**
 * Stores a message, unless its key shows that it is here already.
 * With no thread it joins that of the ticket it is sent to, or else starts one.
 */
export function receive(transaction: Transaction, { text, ...message }: Message): Trigger {
  const { view } = transaction;
  const known = view.findTriggerId(message.channel, message.key);
  if (known) return view.getTrigger(known);
  const id = view.nextTriggerId;
  const ticket =
    message.directive?.action === "attach" ? view.tickets.getByPrefix(message.directive.ticket) : undefined;
  const wishes = message.planFirst === true || message.after !== undefined || message.specialist !== undefined;
  if (wishes && ticket)
    throw new Refusal("Only a new ticket can plan first, wait for another or have a specialist named.");
  const envelope: Envelope = {
    ...message,
    id,
    thread: message.thread ?? (ticket && threadTo(ticket, message)) ?? `${message.channel}:${id}`,
    directive: ticket ? { action: "attach", ticket: ticket.id } : wishes ? { action: "accept" } : message.directive,
    after: message.after === undefined ? undefined : view.tickets.getByPrefix(message.after).id,
  };
  transaction.emit({ type: "trigger.stored", envelope, text });
  const full = !stopIfTold(transaction, view.triggers.get(id)) && queueIsFull(view);
  if (full) throw new Refusal(full);
  return view.triggers.get(id);
}

/** On a hub a colleague gets a thread of their own, so that they and the requester each hear the result. */
function threadTo({ id, requester, threads }: Ticket, { channel, from }: Omit<Message, "text">): string | undefined {
  return from === USER || from === requester ? threads[0] : `${channel}:${from}:${id}`;
}
