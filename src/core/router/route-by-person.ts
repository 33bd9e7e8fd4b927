import type { JournalEvent } from "../../domain/event";
import { ERASED } from "../../domain/knowledge/erasure";
import type { Evaluation } from "../../domain/messages/evaluation";
import { isLocalChannel, isSenderAllowed, type ManualRouting, type Trigger } from "../../domain/messages/trigger";
import { choosePhrases } from "../../domain/replies/phrases";
import { needId } from "../../domain/tickets/need";
import { isStopped, shortId, type Ticket } from "../../domain/tickets/ticket";
import { moveTicket, notifyAskers, requestStop, updatePublishing } from "../../domain/tickets/ticket-events";
import { UserError } from "../../lib/errors";
import type { Transaction } from "../../store/journal";
import type { View } from "../../store/view";
import { ignoreTrigger } from "./ignore-or-hold";
import { recordDecisions } from "./record-decisions";

export function setRoutingPaused(transaction: Transaction, paused: boolean): void {
  if (transaction.view.paused !== paused) transaction.emit({ type: "routing.paused", paused });
}

/** A person decides a held trigger, or overrules a decided one: only its `evaluation` if that is given, else all. */
export function placeTrigger(transaction: Transaction, id: string, routing: ManualRouting, evaluation?: number): void {
  const { view } = transaction;
  const trigger = view.getTrigger(id);
  if (trigger.text === ERASED) throw new UserError(`Trigger ${trigger.id} has been erased.`);
  const chosen = view.evaluations.current(trigger.id).find((candidate) => candidate.id === evaluation);
  if (evaluation !== undefined && !chosen)
    throw new UserError(`That decision on ${trigger.id} no longer holds. Look at its latest one.`);
  if (trigger.status !== "evaluated" && chosen)
    throw new UserError(`Another part of ${trigger.id} is still to be routed. Overrule this decision after that one.`);
  if (trigger.status === "held") transaction.emit({ type: "need.met", need: needId.routing(trigger.id) });
  else overruleDecisions(transaction, trigger, routing, chosen);
  const reason = "Placed by a person.";
  const scope = chosen?.part === ERASED ? undefined : chosen?.part;
  const hasOtherDecisions = view.evaluations.current(trigger.id).length > 0;
  if (routing.action === "retry") {
    if (!isSenderAllowed(trigger))
      throw new UserError(`The sender of ${trigger.id} is not allowed. Allow or deny it instead.`);
    transaction.emit({ type: "trigger.released", trigger: trigger.id });
  } else if (routing.action === "attach") {
    const ticket = view.tickets.getByPrefix(routing.ticket);
    if (trigger.feedback && ticket.publishing) transaction.emit(updatePublishing(ticket, { rounds: 1 }));
    recordDecisions(transaction, trigger, "human", [{ action: "attach", ticket: ticket.id, reason, scope }]);
  } else if (routing.action === "ignore" && hasOtherDecisions) {
    const decision = { action: "ignore", reason, ticket: null, part: scope } as const;
    transaction.emit({ type: "trigger.evaluated", trigger: trigger.id, by: "human", decisions: [decision] });
  } else if (routing.action === "ignore" && !isLocalChannel(trigger)) {
    ignoreTrigger(transaction, trigger, reason, "human");
  } else {
    recordDecisions(transaction, trigger, "human", [{ action: routing.action, reason, scope, title: scope }]);
  }
}

/** Takes back the `chosen` decision on a trigger, or else all its decisions, to make way for the person's routing. */
function overruleDecisions(
  transaction: Transaction,
  trigger: Trigger,
  routing: ManualRouting,
  chosen: Evaluation | undefined,
): void {
  const { view } = transaction;
  if (routing.action === "retry")
    throw new UserError(`Trigger ${trigger.id} is ${trigger.status}. Only a held trigger can be routed again.`);
  const current = view.evaluations.current(trigger.id);
  const overruled = chosen ? [chosen] : current;
  const target = routing.action === "attach" ? view.tickets.getByPrefix(routing.ticket).id : undefined;
  const same = target
    ? current.find(({ action, ticket }) => ticket === target && (action === "accept" || action === "attach"))
    : overruled.find(({ action }) => action === "accept" && routing.action === "accept");
  if (same?.ticket) throw new UserError(`Trigger ${trigger.id} is with ticket ${shortId(same.ticket)} already.`);
  const undoEvents = overruled.flatMap((evaluation) => undoDecision(view, evaluation));
  transaction.emit({ type: "trigger.overruled", trigger: trigger.id, evaluation: chosen?.id }, ...undoEvents);
  if (target && isStopped(view.tickets.get(target)))
    throw new UserError(`Ticket ${shortId(target)} is stopped. Resume it first.`);
}

function undoDecision(view: View, evaluation: Evaluation): JournalEvent[] {
  const ticket = view.tickets.find(evaluation.ticket ?? "");
  if (!ticket) return [];
  if (evaluation.action === "accept") return requestStop(ticket);
  // The ticket is woken, so that its Worker can undo what it did for the message.
  if (evaluation.action === "attach") return moveTicket(ticket, "message");
  return evaluation.action === "stop" ? undoStop(view, evaluation, ticket) : [];
}

function undoStop(view: View, evaluation: Evaluation, ticket: Ticket): JournalEvent[] {
  const [phrases, id] = [choosePhrases(ticket.request), shortId(ticket.id)];
  if (ticket.stopping) throw new UserError(`Ticket ${id} is still stopping. Try again in a moment.`);
  if (ticket.status !== "stopped") return [];
  return isOnlyStop(view, evaluation)
    ? [...moveTicket(ticket, "resume"), ...notifyAskers(ticket, { kind: "notice", text: phrases.resumed(id) })]
    : notifyAskers(ticket, { kind: "notice", text: phrases.staysStoppedAfterOverrule(id) });
}

/** Whether the ticket was not stopped before this decision, and no other message or person has stopped it since. */
function isOnlyStop(view: View, { id, ticket }: Evaluation): boolean {
  const { before, since } = view.moves.aroundEvaluation(ticket, id);
  const hasLaterStop = view.evaluations
    .ofTicket(ticket, id)
    .some(({ action, current }) => action === "stop" && current);
  return before?.to !== "stopped" && since.filter(({ to }) => to === "stopped").length === 1 && !hasLaterStop;
}
