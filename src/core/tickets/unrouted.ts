import type { Trigger } from "../../domain/messages/trigger";
import { needId } from "../../domain/tickets/need";
import type { UnroutedMessage } from "../../domain/tickets/overview";
import type { Ticket } from "../../domain/tickets/ticket";
import { UserError } from "../../lib/errors";
import { toOneLine } from "../../lib/text";
import type { Transaction } from "../../store/journal";
import type { View } from "../../store/view";

const MAX_UNROUTED = 200;

/** Lists, oldest first, the latest messages that cannot reach their tickets until a person lets routing go on. */
export function listUnroutedMessages(view: View): UnroutedMessage[] {
  if (!view.isRoutingBlocked) return [];
  const waitsFor = view.paused ? "pause" : view.needs.find(needId.model) ? "model" : "budget";
  const triggers = view.triggers.newestStoredForTickets(MAX_UNROUTED).reverse();
  return triggers.flatMap((trigger) => {
    const ticket = trigger.overheard ? undefined : findAddressedTicket(view, trigger);
    return ticket ? { trigger: trigger.id, ticket: ticket.id, excerpt: toOneLine(trigger.text, 160), waitsFor } : [];
  });
}

/** Returns the ticket that a message was sent to, or else the only ticket of its thread that is not closed. */
export function findAddressedTicket(view: View, { directive, thread }: Partial<Trigger>): Ticket | undefined {
  if (directive) return directive.action === "attach" ? view.tickets.getByPrefix(directive.ticket) : undefined;
  const tickets = thread === undefined ? [] : view.tickets.inThread(thread).filter(({ closure }) => !closure);
  return tickets.length === 1 ? tickets[0] : undefined;
}

/** Takes back one message that has not been routed, or all such messages of a thread. Returns their ids. */
export function withdrawTriggers(
  { view, emit }: Transaction,
  subject: { trigger: string } | { thread: string },
): string[] {
  const triggers =
    "trigger" in subject ? [view.getTrigger(subject.trigger)] : view.triggers.unevaluatedInThread(subject.thread);
  for (const { id, status } of triggers) {
    if (status === "evaluated")
      throw new UserError(`Trigger ${id} no longer waits, so it cannot be withdrawn. If it made a ticket, stop that.`);
    if (status === "held") emit({ type: "need.met", need: needId.routing(id) });
    const decisions = [{ action: "ignore" as const, reason: "Withdrawn before it was routed.", ticket: null }];
    emit({ type: "trigger.evaluated", trigger: id, by: "human", decisions });
  }
  const hasWorkLeft = view.triggers.countStored() + view.tickets.countActive() > 0;
  if (triggers.length > 0 && view.needs.find(needId.model) && !hasWorkLeft)
    emit({ type: "need.met", need: needId.model });
  return triggers.map(({ id }) => id);
}
