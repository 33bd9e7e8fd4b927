import { ERASED } from "../../domain/knowledge/erasure";
import { isLocalChannel, isSenderAllowed, type ManualRouting } from "../../domain/messages/trigger";
import { needId } from "../../domain/tickets/need";
import { updatePublishing } from "../../domain/tickets/ticket-events";
import { UserError } from "../../lib/errors";
import type { Transaction } from "../../store/journal";
import { overruleDecisions } from "./overrule";
import { ignoreTrigger, recordDecisions } from "./record-decisions";

export function setRoutingPaused(transaction: Transaction, paused: boolean): void {
  if (transaction.view.paused !== paused) transaction.emit({ type: "routing.paused", paused });
}

/** A person decides a held trigger, or overrules what was decided of another: one `evaluation`, or else all. */
export function placeTrigger(
  transaction: Transaction,
  triggerId: string,
  placement: ManualRouting,
  evaluation?: number,
): void {
  const { view } = transaction;
  const trigger = view.getTrigger(triggerId);
  if (trigger.text === ERASED) throw new UserError(`Trigger ${trigger.id} has been erased.`);
  const chosen = view.evaluations.current(trigger.id).find(({ id }) => id === evaluation);
  if (evaluation !== undefined && !chosen)
    throw new UserError(`That decision on ${trigger.id} no longer holds. Look at its latest one.`);
  if (trigger.status !== "evaluated" && chosen)
    throw new UserError(`Another part of ${trigger.id} is still to be routed. Overrule this decision after that one.`);
  if (trigger.status === "held") transaction.emit({ type: "need.met", need: needId.routing(trigger.id) });
  else overruleDecisions(transaction, trigger, placement, chosen);
  const reason = "Placed by a person.";
  const scope = chosen?.part === ERASED ? undefined : chosen?.part;
  const othersStand = view.evaluations.current(trigger.id).length > 0;
  if (placement.action === "retry") {
    if (!isSenderAllowed(trigger))
      throw new UserError(`The sender of ${trigger.id} is not allowed. Allow or deny it instead.`);
    transaction.emit({ type: "trigger.released", trigger: trigger.id });
  } else if (placement.action === "attach") {
    const ticket = view.tickets.getByPrefix(placement.ticket);
    if (trigger.feedback && ticket.publishing) transaction.emit(updatePublishing(ticket, { rounds: 1 }));
    recordDecisions(transaction, trigger, "human", [{ action: "attach", ticket: ticket.id, reason, scope }]);
  } else if (placement.action === "ignore" && othersStand) {
    const decision = { action: "ignore", reason, ticket: null, part: scope } as const;
    transaction.emit({ type: "trigger.evaluated", trigger: trigger.id, by: "human", decisions: [decision] });
  } else if (placement.action === "ignore" && !isLocalChannel(trigger)) {
    ignoreTrigger(transaction, trigger, reason, "human");
  } else {
    recordDecisions(transaction, trigger, "human", [{ action: placement.action, reason, scope, title: scope }]);
  }
}
