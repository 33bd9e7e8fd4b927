import type { JournalEvent } from "../../domain/event";
import { proposeNote } from "../../domain/knowledge/propose-note";
import type { Decider, RoutingDecision } from "../../domain/messages/evaluation";
import { isLocalChannel, isSenderAllowed, mayPublish, type Trigger } from "../../domain/messages/trigger";
import { choosePhrases } from "../../domain/replies/phrases";
import { isStopped, shortId, type Ticket } from "../../domain/tickets/ticket";
import { moveTicket, requestStop, surfaceInvestigation, updatePublishing } from "../../domain/tickets/ticket-events";
import type { Transaction } from "../../store/journal";
import type { View } from "../../store/view";
import { createTicket, type NewTicket, WHOLE_REQUEST } from "./create-ticket";
import { replyToSender, subscribeSender } from "./sender-events";

/** A decision that a rule, the guard or a person has approved, and that can therefore be carried out. */
export type CheckedDecision = { reason: string; scope?: string; reply?: string; remember?: string } & (
  ({ action: "accept" } & NewTicket) | { action: "attach" | "stop"; ticket: string } | { action: "ignore" }
);

/** Records the evaluation of a trigger together with all that follows from it, such as a ticket and a reply. */
export function recordDecisions(
  transaction: Transaction,
  trigger: Trigger,
  by: Decider,
  checked: CheckedDecision[],
): void {
  const { view, emit } = transaction;
  const isSplit = checked.length + view.evaluations.current(trigger.id).length > 1;
  const decisions = checked.map((decision): RoutingDecision => {
    const { action, scope, reason } = decision;
    if (!isSplit || action === "ignore" || action === "stop") return carryOut(transaction, trigger, decision);
    // Each Worker of a split message is told which part is its own.
    const part = scope ?? (action === "accept" ? decision.title : undefined) ?? (by === "model" ? reason : undefined);
    return { ...carryOut(transaction, trigger, { ...decision, scope: part }), part };
  });
  emit({ type: "trigger.evaluated", trigger: trigger.id, by, decisions });
  for (const text of checked.flatMap(({ remember }) => remember ?? [])) {
    const note = { id: view.nextNoteId, text, specialist: null, from: "Router", trigger: trigger.id };
    emit(...proposeNote(view.notes.all(), note, trigger));
  }
}

function carryOut(transaction: Transaction, trigger: Trigger, decision: CheckedDecision): RoutingDecision {
  const { view, emit } = transaction;
  const { action, reason, reply } = decision;
  if (action === "accept") return { action, reason, ticket: createTicket(transaction, trigger, decision) };
  if (action === "ignore") {
    if (reply) emit(replyToSender(trigger, null, reply));
    const tickets = view.tickets.inThread(trigger.thread);
    const last = tickets.at(-1);
    if (last && !trigger.overheard && tickets.every(isStopped)) return leaveStopped(transaction, trigger, last, reason);
    return { action, reason, ticket: null };
  }
  const ticket = view.tickets.get(decision.ticket);
  if (action === "attach" && ticket.closure) return attachToClosedTicket(transaction, trigger, ticket, decision);
  if (action === "attach" && isStopped(ticket))
    return leaveStopped(transaction, trigger, ticket, "The ticket is stopped, and a message never restarts it.");
  if (reply) emit(replyToSender(trigger, ticket.id, reply));
  emit(subscribeSender(trigger, ticket));
  if (action === "attach") emit(...publishInvestigation(view, trigger, ticket), ...surfaceInvestigation(ticket));
  emit(...(action === "attach" ? moveTicket(ticket, "message") : requestStop(ticket)));
  return { action, reason, ticket: ticket.id };
}

/** A message to a closed ticket starts a new ticket that follows it. */
function attachToClosedTicket(
  transaction: Transaction,
  trigger: Trigger,
  { id, closure, movedAt }: Ticket,
  { reason, reply, scope: part }: CheckedDecision,
): RoutingDecision {
  // A sender who wrote while the ticket was still open did not ask for a new one.
  if (closure?.how === "discarded" && trigger.status === "stored" && trigger.at < movedAt) {
    transaction.emit(replyToSender(trigger, id, choosePhrases(trigger.text).discardedBeforeDelivery(shortId(id))));
    return { action: "ignore", reason: "Its ticket was discarded before it was routed.", ticket: id };
  }
  const scope = `${part || WHOLE_REQUEST} It follows ticket ${id}, which was ${closure?.how}; recall that for the background.`;
  return carryOut(transaction, trigger, { action: "accept", reason, reply, scope, follows: id });
}

function leaveStopped({ emit }: Transaction, trigger: Trigger, { id }: Ticket, reason: string): RoutingDecision {
  emit(replyToSender(trigger, id, choosePhrases(trigger.text).staysStopped(shortId(id))));
  return { action: "ignore", reason, ticket: id };
}

/** An investigation that is given work from a channel ends in a pull request, unless a stranger's words began it. */
function publishInvestigation(view: View, trigger: Trigger, ticket: Ticket): JournalEvent[] {
  if (!ticket.silent || ticket.publishing || isLocalChannel(trigger)) return [];
  const origin = view.triggers.get(ticket.trigger);
  const tried = view.results.latest(ticket.id)?.id ?? 0;
  return mayPublish(origin) && isSenderAllowed(origin) ? [updatePublishing(ticket, { tried })] : [];
}
