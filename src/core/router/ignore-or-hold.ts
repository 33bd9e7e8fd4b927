import type { Decider } from "../../domain/messages/evaluation";
import { BOARD_ADDRESS, isLocalChannel, type Trigger } from "../../domain/messages/trigger";
import { choosePhrases } from "../../domain/replies/phrases";
import { type Need, needId } from "../../domain/tickets/need";
import type { Transaction } from "../../store/journal";
import { replyToSender } from "./sender-events";

/** Ignores a trigger without any reply. */
export function ignoreTrigger({ emit }: Transaction, { id }: Trigger, reason: string, by: Decider = "rule"): void {
  emit({ type: "trigger.evaluated", trigger: id, by, decisions: [{ action: "ignore", reason, ticket: null }] });
}

export function ignoreWithReply(transaction: Transaction, trigger: Trigger, text: string): void {
  transaction.emit(replyToSender(trigger, null, text));
  ignoreTrigger(transaction, trigger, text);
}

/** Leaves a trigger for a person to decide. A message that was only overheard is ignored instead. */
export function holdTrigger(transaction: Transaction, trigger: Trigger, reason: string): void {
  if (trigger.overheard && !trigger.handedBack) return ignoreTrigger(transaction, trigger, reason);
  const need: Need = { id: needId.routing(trigger.id), kind: "routing", trigger: trigger.id, text: reason };
  holdTriggerWithNeed(transaction, trigger, need);
}

export function holdTriggerWithNeed({ emit }: Transaction, trigger: Trigger, need: Need): void {
  emit({ type: "trigger.held", trigger: trigger.id }, { type: "need.raised", need });
  if (isLocalChannel(trigger)) return emit(replyToSender(trigger, null, choosePhrases(trigger.text).messageHeld));
  const utterance = { kind: "notice", ticket: null, trigger: trigger.id, text: need.text } as const;
  emit({ type: "reply.queued", to: BOARD_ADDRESS, utterance });
}
