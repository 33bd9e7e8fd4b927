import { randomBytes } from "node:crypto";
import type { JournalEvent } from "../../domain/event";
import { proposeNote } from "../../domain/knowledge/propose-note";
import type { Decider, RoutingDecision } from "../../domain/messages/evaluation";
import {
  BOARD_ADDRESS,
  getReplyAddress,
  isLocalChannel,
  isSenderAllowed,
  mayPublish,
  type Trigger,
} from "../../domain/messages/trigger";
import { choosePhrases } from "../../domain/replies/phrases";
import type { ReplyContent } from "../../domain/replies/reply";
import { type Need, needId } from "../../domain/tickets/need";
import { isOpen, isStopped, shortId, type Ticket } from "../../domain/tickets/ticket";
import { moveTicket, requestStop, surfaceInvestigation, updatePublishing } from "../../domain/tickets/ticket-events";
import { toOneLine } from "../../lib/text";
import type { Transaction } from "../../store/journal";
import type { View } from "../../store/view";

const TITLE_LENGTH = 80;
const WHOLE_REQUEST = "All that the request asks for.";

/** A decision that has been checked, and so can be carried out. */
export type CheckedDecision = { reason: string; reply?: string; remember?: string } & (
  | {
      action: "accept";
      title?: string;
      scope?: string;
      after?: string;
      follows?: string;
      specialist?: string;
      silent?: boolean;
    }
  | { action: "attach" | "stop"; ticket: string; scope?: string }
  | { action: "ignore" }
);

/** Records the evaluation of a trigger together with all that follows from it. */
export function recordDecisions(
  transaction: Transaction,
  trigger: Trigger,
  by: Decider,
  verdicts: CheckedDecision[],
): void {
  const isSplit = verdicts.length + transaction.view.evaluations.current(trigger.id).length > 1;
  const decisions = verdicts.map((verdict): RoutingDecision => {
    if (!isSplit || verdict.action === "ignore" || verdict.action === "stop")
      return carryOutDecision(transaction, trigger, verdict);
    const part =
      verdict.scope ??
      (verdict.action === "accept" ? verdict.title : undefined) ??
      (by === "model" ? verdict.reason : undefined);
    return { ...carryOutDecision(transaction, trigger, { ...verdict, scope: part }), part };
  });
  transaction.emit({ type: "trigger.evaluated", trigger: trigger.id, by, decisions });
  const { view } = transaction;
  for (const text of verdicts.flatMap(({ remember }) => remember ?? [])) {
    const note = { id: view.nextNoteId, text, specialist: null, from: "Router", trigger: trigger.id };
    transaction.emit(...proposeNote(view.notes.all(), note, trigger));
  }
}

/** Ignores it without a word. */
export function ignoreTrigger(transaction: Transaction, { id }: Trigger, reason: string, by: Decider = "rule"): void {
  transaction.emit({
    type: "trigger.evaluated",
    trigger: id,
    by,
    decisions: [{ action: "ignore", reason, ticket: null }],
  });
}

/** Ignores it, and tells its sender why. */
export function ignoreWithReply(transaction: Transaction, trigger: Trigger, text: string): void {
  replyToSender(transaction, trigger, { kind: "notice", ticket: null, text });
  ignoreTrigger(transaction, trigger, text);
}

/** Leaves it for a person, unless it was only overheard. */
export function holdTrigger(transaction: Transaction, trigger: Trigger, why: string): void {
  if (trigger.overheard && !trigger.handedBack) ignoreTrigger(transaction, trigger, why);
  else
    holdTriggerWithNeed(transaction, trigger, {
      id: needId.routing(trigger.id),
      kind: "routing",
      trigger: trigger.id,
      text: why,
    });
}

export function holdTriggerWithNeed(transaction: Transaction, trigger: Trigger, need: Need): void {
  const [to, text] = isLocalChannel(trigger)
    ? [getReplyAddress(trigger), choosePhrases(trigger.text).messageHeld]
    : [BOARD_ADDRESS, need.text];
  transaction.emit(
    { type: "trigger.held", trigger: trigger.id },
    { type: "need.raised", need },
    { type: "reply.queued", to, utterance: { kind: "notice", ticket: null, trigger: trigger.id, text } },
  );
}

function carryOutDecision(transaction: Transaction, trigger: Trigger, verdict: CheckedDecision): RoutingDecision {
  const { view } = transaction;
  const { action, reason, reply } = verdict;
  if (verdict.action === "accept") return { action, reason, ticket: createTicket(transaction, trigger, verdict) };
  const ticket = verdict.action === "ignore" ? undefined : view.tickets.get(verdict.ticket);
  // Its sender wrote to a ticket that was still open, so it is no request for a new one.
  if (
    ticket?.closure?.how === "discarded" &&
    action === "attach" &&
    trigger.status === "stored" &&
    trigger.at < ticket.movedAt
  ) {
    const text = choosePhrases(trigger.text).discardedBeforeDelivery(shortId(ticket.id));
    replyToSender(transaction, trigger, { kind: "notice", ticket: ticket.id, text });
    return { action: "ignore", reason: "Its ticket was discarded before it was routed.", ticket: ticket.id };
  }
  if (ticket?.closure && action === "attach") {
    const scope = `${("scope" in verdict && verdict.scope) || WHOLE_REQUEST} It follows ticket ${ticket.id}, which was ${ticket.closure.how}; recall that for the background.`;
    return carryOutDecision(transaction, trigger, { action: "accept", reason, reply, scope, follows: ticket.id });
  }
  if (ticket && isStopped(ticket) && action === "attach") {
    return leaveStopped(transaction, trigger, ticket, "The ticket is stopped, and a message never restarts it.");
  }
  if (reply) replyToSender(transaction, trigger, { kind: "notice", ticket: ticket?.id ?? null, text: reply });
  if (!ticket) {
    const here = view.tickets.inThread(trigger.thread);
    const last = here.at(-1);
    return last && !trigger.overheard && here.every(isStopped)
      ? leaveStopped(transaction, trigger, last, reason)
      : { action, reason, ticket: null };
  }
  subscribeSender(transaction, trigger, ticket);
  if (action === "attach") transaction.emit(...startPublishingInvestigation(view, trigger, ticket));
  transaction.emit(
    ...(action === "stop" ? requestStop(ticket) : [...surfaceInvestigation(ticket), ...moveTicket(ticket, "message")]),
  );
  return { action, reason, ticket: ticket.id };
}

function createTicket(
  transaction: Transaction,
  trigger: Trigger,
  verdict: Extract<CheckedDecision, { action: "accept" }>,
): string {
  const id = newTicketId(transaction.view);
  const title =
    toOneLine(verdict.title ?? "", TITLE_LENGTH) || toOneLine(trigger.text.replace(/^\/new\s/i, ""), TITLE_LENGTH);
  const scope = verdict.scope ?? WHOLE_REQUEST;
  const { follows, silent, after = trigger.after, specialist = trigger.specialist } = verdict;
  const { planFirst } = trigger;
  transaction.emit({
    type: "ticket.created",
    ticket: id,
    trigger: trigger.id,
    title,
    scope,
    follows,
    after,
    planFirst,
    specialist,
    silent,
    gated: !isLocalChannel(trigger),
  });
  if (silent) return id;
  subscribeSender(transaction, trigger, transaction.view.tickets.get(id));
  const phrases = choosePhrases(trigger.text);
  const warning = trigger.base?.kind === "empty" ? phrases.emptyFolder[trigger.base.why] : undefined;
  const text = [
    phrases.received(shortId(id), title),
    specialist && phrases.specialist(specialist),
    warning,
    // A specialist can have a model of its own.
    trigger.picturesUnseen && !specialist && phrases.picturesUnseen,
    after && phrases.waitsForTicket(shortId(after)),
    verdict.reply,
  ]
    .filter(Boolean)
    .join("\n\n");
  replyToSender(transaction, trigger, { kind: "ack", ticket: id, text });
  return id;
}

/** The sender's thread joins the ticket and is owed its next result. Those who have had theirs are not. */
function subscribeSender(transaction: Transaction, trigger: Trigger, ticket: Ticket): void {
  const others = isOpen(ticket) ? ticket.askers.filter(({ thread }) => thread !== trigger.thread) : [];
  const askers = [...others, getReplyAddress(trigger)];
  transaction.emit({ type: "ticket.addressed", ticket: ticket.id, thread: trigger.thread, askers });
}

/** An investigation that is given work from a channel ends in a pull request, unless a stranger's words began it. */
function startPublishingInvestigation(view: View, trigger: Trigger, ticket: Ticket): JournalEvent[] {
  const origin = view.triggers.get(ticket.trigger);
  const fits =
    ticket.silent && !ticket.publishing && !isLocalChannel(trigger) && mayPublish(origin) && isSenderAllowed(origin);
  return fits ? [updatePublishing(ticket, { tried: view.results.latest(ticket.id)?.id ?? 0 })] : [];
}

function leaveStopped(transaction: Transaction, trigger: Trigger, ticket: Ticket, reason: string): RoutingDecision {
  const text = choosePhrases(trigger.text).staysStopped(shortId(ticket.id));
  replyToSender(transaction, trigger, { kind: "notice", ticket: ticket.id, text });
  return { action: "ignore", reason, ticket: ticket.id };
}

function replyToSender(transaction: Transaction, trigger: Trigger, utterance: ReplyContent): void {
  transaction.emit({
    type: "reply.queued",
    to: getReplyAddress(trigger),
    utterance: { ...utterance, trigger: trigger.id },
  });
}

/** Its short form is unique too, because that names its branch. */
function newTicketId(view: View): string {
  for (;;) {
    const id = randomBytes(6).toString("hex");
    if (view.tickets.withPrefix(shortId(id)).length === 0) return id;
  }
}
