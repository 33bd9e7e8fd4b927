import { type Approval, approvalId } from "../../domain/approval";
import type { Arrival, Policy } from "../../domain/channel";
import { type Choice, type Need, senderNeed } from "../../domain/need";
import { type Sender, type Trigger, USER } from "../../domain/trigger";
import type { Transaction } from "../../store/journal";
import type { View } from "../../store/view";
import { holdFor, passOver } from "./verdict";

/** So many strangers can wait for a decision at once. The first one's need counts the messages of any others. */
const MAX_WAITING = 20;

/** Who has sent it, and whether they may ask for work. */
export function identify(
  view: View,
  policy: Policy,
  { sender, trust, bot }: Arrival,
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
      ? (self?.person ?? USER)
      : Object.entries(policy.people).find(([, accounts]) => listed(accounts))?.[0];
  const allowed = name !== undefined || trust === "writer" || approved("sender") !== undefined;
  return { from: name ?? sender, sender: { id: sender, standing: allowed ? "allowed" : "stranger" } };
}

/** A stranger who addresses us gets no answer, and raises one need however much they write. */
export function askAboutSender(transaction: Transaction, trigger: Trigger, sender: Sender): void {
  const waiting = transaction.view.needs.ofKind("routing").filter((need) => need.sender);
  const [first] = waiting;
  if (waiting.some((need) => need.sender?.id === sender.id && need.sender.standing === sender.standing))
    return passOver(transaction, trigger, "Its sender is not allowed, and an earlier message of theirs waits for you.");
  if (waiting.length < MAX_WAITING || !first?.sender)
    return holdFor(transaction, trigger, senderNeed(trigger.id, sender));
  passOver(
    transaction,
    trigger,
    `Its sender is not allowed, and ${MAX_WAITING} others wait for you, which is the most that can.`,
  );
  const need = senderNeed(first.trigger ?? "", first.sender, (first.turnedAway ?? 0) + 1);
  transaction.emit({ type: "need.raised", need });
}

/** Allowing a sender for good also lets in what they have sent us meanwhile. */
export function settleSender(
  transaction: Transaction,
  { trigger = "", sender }: Need,
  choice: Choice,
  person: string,
): void {
  const { view } = transaction;
  const first = view.triggers.get(trigger);
  if (choice === "deny" || !sender) return passOver(transaction, first, "Denied by a person.", "human");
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
