import type { IncomingMessage } from "../../../domain/messages/channel";
import { removeQuotedText } from "../../../domain/messages/mentions";
import { getReplyAddress, isSenderAllowed, MAX_MESSAGE_LENGTH, type Trigger } from "../../../domain/messages/trigger";
import { choosePhrases } from "../../../domain/replies/phrases";
import { getNextStatus } from "../../../domain/tickets/status";
import { isActive, shortId, type Ticket } from "../../../domain/tickets/ticket";
import { moveTicket, notifyAskers, surfaceInvestigation } from "../../../domain/tickets/ticket-events";
import { formatCount, formatInteger } from "../../../lib/text";
import type { Transaction } from "../../../store/journal";
import type { View } from "../../../store/view";
import { holdTrigger, ignoreTrigger, ignoreWithReply } from "../ignore-or-hold";
import { stopTicketIfAsked } from "../route-by-rules";
import { holdForSenderApproval } from "./senders";

const RESUME_COMMAND = /^\/resume(?:\s+([0-9a-f]{4,}))?\b/i;
const HOUR_MS = 3_600_000;
const STALE_DAYS = 7;
const MAX_UNROUTED_TRIGGERS = 20_000;
const MAX_REPLIES_PER_HOUR = 20;
/** Nobody types this fast. The limit stops a program that has gone wrong. */
const MAX_MESSAGES_PER_HOUR = 1000;

/** Carries out a stop or `/resume`, and ignores or holds what the Router should not see. Other triggers stay stored. */
export function screenMessage(transaction: Transaction, trigger: Trigger, message: IncomingMessage, now: number): void {
  const { view } = transaction;
  const { sender, overheard, investigable, thread, edit, text } = trigger;
  const ignore = (reason: string): void => ignoreTrigger(transaction, trigger, reason);
  const refuse = (reply: string): void => ignoreWithReply(transaction, trigger, reply);
  const hold = (reason: string): void => holdTrigger(transaction, trigger, reason);
  const isAllowed = isSenderAllowed(trigger);
  const isStale = now - (message.editedAt ?? (edit ? now : message.at)) > STALE_DAYS * 24 * HOUR_MS;
  const isTooLong = message.text.length > MAX_MESSAGE_LENGTH;

  if (sender?.bot && !isAllowed) return ignore("It is automatic, and its sender is not an allowed bot.");
  if (removeQuotedText(text) === "") return ignore("It has no words of the sender's own.");
  if (overheard && isStale) return ignore("It was not addressed to us, and is too old.");
  if (overheard && isTooLong) return ignore("It was not addressed to us, and is too long.");
  if (overheard && edit) return ignore("It is an edit of a message that was not addressed to us.");
  if (message.editor !== undefined && isAllowed && !overheard)
    return hold(`${message.editor} has edited this message, and is not its sender. Act on it as it reads now?`);
  if (isAllowed && stopTicketIfAsked(transaction, trigger)) return;
  const overLimit = senderRateProblem(view, trigger) ?? fullQueueProblem(view);
  // A reply to each message of a flood would be a second flood.
  if (overLimit && (overheard || !isAllowed || wasRecentlyRefused(view, trigger))) return ignore(overLimit);
  if (overLimit) return refuse(overLimit);
  if (sender && !isAllowed) {
    if (!overheard) return holdForSenderApproval(transaction, trigger, sender);
    if (investigable && sender.standing !== "unverified") return;
    return ignore("It was not addressed to us, and its sender is not allowed.");
  }
  if (view.replies.countExceptProgress(thread, now - HOUR_MS) >= MAX_REPLIES_PER_HOUR)
    return hold(`Its thread has had ${MAX_REPLIES_PER_HOUR} replies in an hour, so this may be a loop.`);
  if (isTooLong) return refuse(choosePhrases(text).messageTooLong(formatInteger(MAX_MESSAGE_LENGTH)));
  if (isStale) return hold(`It was written more than ${STALE_DAYS} days ago, and may be out of date.`);
  const tickets = view.tickets.inThread(thread);
  if (message.directive && tickets.some(isActive)) return ignore("Its thread has an active ticket already.");
  if (overheard || !RESUME_COMMAND.test(text)) return;
  const ticket = findTicketToResume(view, message);
  if (ticket) resumeFromThread(transaction, trigger, ticket);
  else refuse(choosePhrases(tickets[0]?.request ?? "").nothingToResume);
}

/** Returns the ticket that a `/resume` command means, if the message is that command. */
export function findTicketToResume(view: View, { text, thread }: IncomingMessage): Ticket | undefined {
  const [command, id] = RESUME_COMMAND.exec(text) ?? [];
  const candidates = id ? view.tickets.withPrefix(id) : view.tickets.inThread(thread);
  return command ? candidates.findLast(({ status }) => getNextStatus(status, "resume")) : undefined;
}

function resumeFromThread({ emit }: Transaction, trigger: Trigger, ticket: Ticket): void {
  const text = choosePhrases(ticket.request).resumed(shortId(ticket.id));
  emit(...surfaceInvestigation(ticket), ...moveTicket(ticket, "resume"));
  emit(...notifyAskers(ticket, { kind: "notice", text }, [getReplyAddress(trigger)]));
}

/** Returns why the message that has just been stored cannot be taken, if too many wait to be routed. */
export function fullQueueProblem(view: View): string | undefined {
  const { arrived, evaluated } = view.totals.get("totals");
  if (arrived - evaluated <= MAX_UNROUTED_TRIGGERS) return undefined;
  return `${formatCount(MAX_UNROUTED_TRIGGERS, "message")} are waiting to be routed, so this one was not taken. Send it again later.`;
}

function senderRateProblem(view: View, { from, at }: Trigger): string | undefined {
  const windowStart = view.triggers.nthNewestArrivalTime(from, MAX_MESSAGES_PER_HOUR);
  if (windowStart === undefined || at - windowStart >= HOUR_MS) return undefined;
  return `Its sender has sent over ${formatCount(MAX_MESSAGES_PER_HOUR, "message")} within an hour, so this one was not taken.`;
}

function wasRecentlyRefused(view: View, { from, at }: Trigger): boolean {
  const refusals = view.replies.newest(50).filter((reply) => at - reply.at < HOUR_MS && !reply.ticket);
  return refusals.some(({ trigger = "" }) => view.triggers.find(trigger)?.from === from);
}
