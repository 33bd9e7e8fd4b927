import { needId } from "../../domain/need";
import { Refusal } from "../../domain/refusal";
import type { Placement } from "../../domain/trigger";
import type { Transaction } from "../../store/journal";
import { carryOut } from "./verdict";

export function setPaused(transaction: Transaction, paused: boolean): void {
  if (transaction.view.paused !== paused) transaction.emit({ type: "routing.paused", paused });
}

/** A person decides a held trigger, or sends it to the Router again. */
export function place(transaction: Transaction, triggerId: string, placement: Placement): void {
  const { view } = transaction;
  const trigger = view.triggerNamed(triggerId);
  if (trigger.status !== "held")
    throw new Refusal(`Trigger ${trigger.id} is ${trigger.status}. Only a held trigger can be placed.`);
  transaction.emit({ type: "need.met", need: needId.routing(trigger.id) });
  const reason = "Placed by a person.";
  if (placement.action === "retry") {
    transaction.emit({ type: "trigger.released", trigger: trigger.id });
  } else if (placement.action === "attach") {
    carryOut(transaction, trigger, "human", [
      { action: "attach", ticket: view.ticketNamed(placement.ticket).id, reason },
    ]);
  } else {
    carryOut(transaction, trigger, "human", [{ action: placement.action, reason }]);
  }
}
