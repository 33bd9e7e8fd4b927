import type { IncomingMessage, SenderPolicy } from "../../../domain/messages/channel";
import { LOCAL_USER, type Sender, type Trigger } from "../../../domain/messages/trigger";
import { type Approval, approvalId } from "../../../domain/tickets/approval";
import { createSenderNeed, type Need, type NeedChoice } from "../../../domain/tickets/need";
import type { Transaction } from "../../../store/journal";
import type { View } from "../../../store/view";
import { holdTriggerWithNeed, ignoreTrigger } from "../ignore-or-hold";

/** This many strangers can wait for a decision at once. The first one's need counts the messages of any others. */
const MAX_WAITING_STRANGERS = 20;

/** Returns who sent a message, and whether they may ask for work. */
export function identifySender(
  view: View,
  policy: SenderPolicy,
  message: IncomingMessage,
): Pick<Trigger, "from" | "sender"> {
  const { sender: id, trust, bot } = message;
  const subject = id.toLowerCase();
  const isListed = (accounts: string[]): boolean => accounts.some((account) => account.toLowerCase() === subject);
  if (trust === "unverified") return { from: id, sender: { id, standing: "unverified", bot } };
  if (bot) return { from: id, sender: { id, standing: isListed(policy.bots) ? "allowed" : "stranger", bot } };
  const ownAccount = view.approvals.find(approvalId({ kind: "self", subject }));
  const listedName = Object.entries(policy.people).find(([, accounts]) => isListed(accounts))?.[0];
  const name = trust === "owner" || ownAccount ? (ownAccount?.person ?? LOCAL_USER) : listedName;
  const isAllowed =
    name !== undefined || trust === "writer" || view.approvals.find(approvalId({ kind: "sender", subject }));
  return { from: name ?? id, sender: { id, standing: isAllowed ? "allowed" : "stranger" } };
}

/** A stranger who addresses Superagent gets no answer, and raises one need however much they write. */
export function holdForSenderApproval(transaction: Transaction, trigger: Trigger, sender: Sender): void {
  const ignore = (reason: string): void => ignoreTrigger(transaction, trigger, reason);
  const waiting = transaction.view.needs.ofKind("routing").filter((need) => need.sender);
  const [first] = waiting;
  if (waiting.some((need) => need.sender?.id === sender.id && need.sender.standing === sender.standing))
    return ignore("Its sender is not allowed, and an earlier message of theirs waits for you.");
  if (waiting.length < MAX_WAITING_STRANGERS || !first?.sender)
    return holdTriggerWithNeed(transaction, trigger, createSenderNeed(trigger.id, sender));
  ignore(`Its sender is not allowed, and ${MAX_WAITING_STRANGERS} others wait for you already, which is the limit.`);
  const need = createSenderNeed(first.trigger ?? "", first.sender, (first.turnedAway ?? 0) + 1);
  transaction.emit({ type: "need.raised", need });
}

/** Allows or denies a stranger. Allowing them for good also lets in the messages that they have sent since. */
export function answerSenderNeed(transaction: Transaction, need: Need, choice: NeedChoice, person: string): void {
  const { view, emit } = transaction;
  const trigger = view.triggers.get(need.trigger ?? "");
  if (choice === "deny" || !need.sender) return ignoreTrigger(transaction, trigger, "Denied by a person.", "human");
  const from = choice === "me" ? person : trigger.from;
  emit({ type: "trigger.admitted", trigger: trigger.id, from });
  if (choice === "allow") return;
  const subject = need.sender.id.toLowerCase();
  const approval: Approval = choice === "me" ? { kind: "self", subject, person } : { kind: "sender", subject };
  emit({ type: "approval.remembered", approval });
  for (const { id } of view.triggers.laterFromStranger(need.sender.id, trigger.id))
    if (view.evaluations.current(id).every(({ by }) => by === "rule"))
      emit({ type: "trigger.overruled", trigger: id }, { type: "trigger.admitted", trigger: id, from });
}
