import { ERASED } from "../../domain/erasure";
import { needId } from "../../domain/need";
import { Refusal } from "../../domain/refusal";
import { isStopped, shortId } from "../../domain/ticket";
import { move, published, requestStop } from "../../domain/ticket-events";
import { isAllowed, isLocal, type Placement, type Trigger } from "../../domain/trigger";
import type { Transaction } from "../../store/journal";
import { carryOut, passOver } from "./verdict";

export function setPaused(transaction: Transaction, paused: boolean): void {
  if (transaction.view.paused !== paused) transaction.emit({ type: "routing.paused", paused });
}

/** A person decides a held trigger, or overrules what was decided of another. */
export function place(transaction: Transaction, triggerId: string, placement: Placement): void {
  const { view } = transaction;
  const trigger = view.triggerNamed(triggerId);
  if (trigger.text === ERASED) throw new Refusal(`Trigger ${trigger.id} has been erased.`);
  if (trigger.status === "held") transaction.emit({ type: "need.met", need: needId.routing(trigger.id) });
  else overrule(transaction, trigger, placement);
  const reason = "Placed by a person.";
  if (placement.action === "retry") {
    if (!isAllowed(trigger)) throw new Refusal(`The sender of ${trigger.id} is not allowed. Allow or deny it instead.`);
    transaction.emit({ type: "trigger.released", trigger: trigger.id });
  } else if (placement.action === "attach") {
    const ticket = view.ticketNamed(placement.ticket);
    if (trigger.feedback && ticket.publishing) transaction.emit(published(ticket, { rounds: 1 }));
    carryOut(transaction, trigger, "human", [{ action: "attach", ticket: ticket.id, reason }]);
  } else if (placement.action === "ignore" && !isLocal(trigger)) {
    passOver(transaction, trigger, reason, "human");
  } else {
    carryOut(transaction, trigger, "human", [{ action: placement.action, reason }]);
  }
}

/** A ticket that the trigger made is stopped, and one that was given it is told to undo its part. */
function overrule(transaction: Transaction, trigger: Trigger, placement: Placement): void {
  const { view } = transaction;
  if (placement.action === "retry")
    throw new Refusal(`Trigger ${trigger.id} is ${trigger.status}. Only a held trigger can be routed again.`);
  const target = placement.action === "attach" ? view.ticketNamed(placement.ticket) : undefined;
  if (target && isStopped(target)) throw new Refusal(`Ticket ${shortId(target.id)} is stopped. Resume it first.`);
  const given = view.currentEvaluations(trigger.id).filter(({ action }) => action === "accept" || action === "attach");
  const same = given.find(({ action, ticket }) => (target ? ticket === target.id : action === placement.action));
  if (same?.ticket) throw new Refusal(`Trigger ${trigger.id} is with ticket ${shortId(same.ticket)} already.`);
  transaction.emit({ type: "trigger.overruled", trigger: trigger.id });
  for (const { action, ticket: id } of given) {
    const ticket = view.tickets.get(id ?? "");
    transaction.emit(...(action === "accept" ? requestStop(ticket) : move(ticket, "message")));
  }
}
