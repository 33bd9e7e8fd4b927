import type { JournalEvent } from "../../domain/event";
import type { Evaluation } from "../../domain/messages/evaluation";
import type { ManualRouting, Trigger } from "../../domain/messages/trigger";
import { choosePhrases } from "../../domain/replies/phrases";
import { isStopped, shortId, type Ticket } from "../../domain/tickets/ticket";
import { moveTicket, notifyAskers, requestStop } from "../../domain/tickets/ticket-events";
import { UserError } from "../../lib/errors";
import type { Transaction } from "../../store/journal";
import type { View } from "../../store/view";

/** Takes back the `chosen` decision on a trigger, or else all of them, to make way for the placement. */
export function overruleDecisions(
  transaction: Transaction,
  trigger: Trigger,
  placement: ManualRouting,
  chosen: Evaluation | undefined,
): void {
  const { view } = transaction;
  if (placement.action === "retry")
    throw new UserError(`Trigger ${trigger.id} is ${trigger.status}. Only a held trigger can be routed again.`);
  const current = view.evaluations.current(trigger.id);
  const overruled = chosen ? [chosen] : current;
  const target = placement.action === "attach" ? view.tickets.getByPrefix(placement.ticket).id : undefined;
  const same = target
    ? current.find(({ action, ticket }) => ticket === target && (action === "accept" || action === "attach"))
    : overruled.find(({ action }) => action === "accept" && placement.action === "accept");
  if (same?.ticket) throw new UserError(`Trigger ${trigger.id} is with ticket ${shortId(same.ticket)} already.`);
  const undone = overruled.flatMap((evaluation) => undoDecision(view, evaluation));
  transaction.emit({ type: "trigger.overruled", trigger: trigger.id, evaluation: chosen?.id }, ...undone);
  if (target && isStopped(view.tickets.get(target)))
    throw new UserError(`Ticket ${shortId(target)} is stopped. Resume it first.`);
}

/** A ticket that the decision made is stopped, one that it gave the message is woken to undo it, and one that it stopped goes on. */
function undoDecision(view: View, evaluation: Evaluation): JournalEvent[] {
  const ticket = view.tickets.find(evaluation.ticket ?? "");
  if (!ticket) return [];
  switch (evaluation.action) {
    case "accept":
      return requestStop(ticket);
    case "attach":
      return moveTicket(ticket, "message");
    case "stop":
      return undoStop(view, evaluation, ticket);
    case "ignore":
      return [];
  }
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
  const later = view.evaluations.ofTicket(ticket, id);
  return (
    before?.to !== "stopped" &&
    since.filter(({ to }) => to === "stopped").length === 1 &&
    !later.some(({ action, current }) => action === "stop" && current)
  );
}
