import type { Evaluation } from "../../domain/evaluation";
import type { Event } from "../../domain/event";
import { phrasesFor } from "../../domain/phrases";
import { Refusal } from "../../domain/refusal";
import { isStopped, shortId, type Ticket } from "../../domain/ticket";
import { move, requestStop, tell } from "../../domain/ticket-events";
import type { Placement, Trigger } from "../../domain/trigger";
import type { Transaction } from "../../store/journal";
import type { View } from "../../store/view";

/** Takes back the `chosen` decision on a trigger, or else all of them, to make way for the placement. */
export function overrule(
  transaction: Transaction,
  trigger: Trigger,
  placement: Placement,
  chosen: Evaluation | undefined,
): void {
  const { view } = transaction;
  if (placement.action === "retry")
    throw new Refusal(`Trigger ${trigger.id} is ${trigger.status}. Only a held trigger can be routed again.`);
  const current = view.evaluations.current(trigger.id);
  const overruled = chosen ? [chosen] : current;
  const target = placement.action === "attach" ? view.tickets.getByPrefix(placement.ticket).id : undefined;
  const same = target
    ? current.find(({ action, ticket }) => ticket === target && (action === "accept" || action === "attach"))
    : overruled.find(({ action }) => action === "accept" && placement.action === "accept");
  if (same?.ticket) throw new Refusal(`Trigger ${trigger.id} is with ticket ${shortId(same.ticket)} already.`);
  const undone = overruled.flatMap((evaluation) => undo(view, evaluation));
  transaction.emit({ type: "trigger.overruled", trigger: trigger.id, evaluation: chosen?.id }, ...undone);
  if (target && isStopped(view.tickets.get(target)))
    throw new Refusal(`Ticket ${shortId(target)} is stopped. Resume it first.`);
}

/** A ticket that the decision made is stopped, one that it gave the message is woken to undo it, and one that it stopped goes on. */
function undo(view: View, evaluation: Evaluation): Event[] {
  const ticket = view.tickets.find(evaluation.ticket ?? "");
  if (!ticket) return [];
  switch (evaluation.action) {
    case "accept":
      return requestStop(ticket);
    case "attach":
      return move(ticket, "message");
    case "stop":
      return undoStop(view, evaluation, ticket);
    case "ignore":
      return [];
  }
}

function undoStop(view: View, evaluation: Evaluation, ticket: Ticket): Event[] {
  const [phrases, id] = [phrasesFor(ticket.request), shortId(ticket.id)];
  if (ticket.stopping) throw new Refusal(`Ticket ${id} is still stopping. Try again in a moment.`);
  if (ticket.status !== "stopped") return [];
  return isOnlyStop(view, evaluation)
    ? [...move(ticket, "resume"), ...tell(ticket, { kind: "notice", text: phrases.resumed(id) })]
    : tell(ticket, { kind: "notice", text: phrases.stoppedOtherwise(id) });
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
