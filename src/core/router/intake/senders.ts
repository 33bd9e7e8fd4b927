import type { IncomingMessage, SenderPolicy } from "../../../domain/messages/channel";
import { LOCAL_USER, type Sender, type Trigger } from "../../../domain/messages/trigger";
import { type Approval, approvalId } from "../../../domain/tickets/approval";
import { createSenderNeed, type Need, type NeedChoice } from "../../../domain/tickets/need";
import type { Transaction } from "../../../store/journal";
import type { View } from "../../../store/view";
import { holdTriggerWithNeed, ignoreTrigger } from "../record-decisions";

/** So many strangers can wait for a decision at once. The first one's need counts the messages of any others. */
const MAX_WAITING_STRANGERS = 20;

/** Who has sent it, and whether they may ask for work. */
export function identifySender(
  view: View,
  policy: SenderPolicy,
  { sender, trust, bot }: IncomingMessage,
): { from: string; sender: Sender } {
  const id = sender.toLowerCase();
  const listed = (accounts: string[]): boolean => accounts.some((account) => account.toLowerCase() === id);
  const approved = (kind: "sender" | "self"): Approval | undefined =>
    view.approvals.find(approvalId({ kind, subject: id }));
  if (trust === "unverified") return { from: sender, sender: { id: sender, standing: "unverified", bot } };
  if (bot) return { from: sender, sender: { id: sender, standing: listed(policy.bots) ? "allowed" : "stranger", bot } };
  const self = approved("self");
  const name =
    trust === "owner" || self
      ? (self?.person ?? LOCAL_USER)
      : Object.entries(policy.people).find(([, accounts]) => listed(accounts))?.[0];
  const allowed = name !== undefined || trust === "writer" || approved("sender") !== undefined;
  return { from: name ?? sender, sender: { id: sender, standing: allowed ? "allowed" : "stranger" } };
}

/** A stranger who addresses us gets no answer, and raises one need however much they write. */
export function holdForSenderApproval(transaction: Transaction, trigger: Trigger, sender: Sender): void {
  const waiting = transaction.view.needs.ofKind("routing").filter((need) => need.sender);
  const [first] = waiting;
  if (waiting.some((need) => need.sender?.id === sender.id && need.sender.standing === sender.standing))
    return ignoreTrigger(
      transaction,
      trigger,
      "Its sender is not allowed, and an earlier message of theirs waits for you.",
    );
  if (waiting.length < MAX_WAITING_STRANGERS || !first?.sender)
    return holdTriggerWithNeed(transaction, trigger, createSenderNeed(trigger.id, sender));
  ignoreTrigger(
    transaction,
    trigger,
    `Its sender is not allowed, and ${MAX_WAITING_STRANGERS} others wait for you, which is the most that can.`,
  );
  const need = createSenderNeed(first.trigger ?? "", first.sender, (first.turnedAway ?? 0) + 1);
  transaction.emit({ type: "need.raised", need });
}

/** Allowing a sender for good also lets in what they have sent us meanwhile. */
export function answerSenderNeed(
  transaction: Transaction,
  { trigger = "", sender }: Need,
  choice: NeedChoice,
  person: string,
): void {
  const { view } = transaction;
  const first = view.triggers.get(trigger);
  if (choice === "deny" || !sender) return ignoreTrigger(transaction, first, "Denied by a person.", "human");
  const from = choice === "me" ? person : first.from;
  transaction.emit({ type: "trigger.admitted", trigger, from });
  if (choice === "allow") return;
  const subject = sender.id.toLowerCase();
  const approval: Approval = choice === "me" ? { kind: "self", subject, person } : { kind: "sender", subject };
  transaction.emit({ type: "approval.remembered", approval });
  const later = view.triggers.laterFromStranger(sender.id, trigger);
  for (const { id } of later.filter((one) => view.evaluations.current(one.id).every(({ by }) => by === "rule")))
    transaction.emit({ type: "trigger.overruled", trigger: id }, { type: "trigger.admitted", trigger: id, from });
}
