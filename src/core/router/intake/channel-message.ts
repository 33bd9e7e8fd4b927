import { isPicture } from "../../../domain/messages/attachment";
import type { IncomingMessage, SenderPolicy } from "../../../domain/messages/channel";
import { removeQuotedText } from "../../../domain/messages/mentions";
import {
  getReplyAddress,
  isSenderAllowed,
  MAX_MESSAGE_LENGTH,
  type RemoteChannel,
  type Sender,
  type Trigger,
  type TriggerMetadata,
} from "../../../domain/messages/trigger";
import { choosePhrases } from "../../../domain/replies/phrases";
import { getNextStatus } from "../../../domain/tickets/status";
import { isOpen, shortId, type Ticket } from "../../../domain/tickets/ticket";
import { moveTicket, notifyAskers, surfaceInvestigation } from "../../../domain/tickets/ticket-events";
import { maskSecrets } from "../../../lib/redaction";
import { joinParagraphs, truncateMiddle } from "../../../lib/text";
import type { BlobStore } from "../../../ports/blob-store";
import type { Clock } from "../../../ports/clock";
import type { Journal, Transaction } from "../../../store/journal";
import { digestMessageText, listMessageVersions, triggerKeyIfNew } from "../../../store/message-versions";
import type { View } from "../../../store/view";
import { holdTrigger, ignoreTrigger, ignoreWithReply } from "../record-decisions";
import { stopTicketIfAsked } from "../route-by-rules";
import { storeValidAttachments } from "./attachments";
import { dropSupersededVersion, markAsEdit } from "./edits";
import { ignoreIfOverLimit } from "./limits";
import { holdForSenderApproval, identifySender } from "./senders";

const MAX_BACKGROUND_CHARS = 20_000;
const RESUME_COMMAND = /^\/resume(?:\s+([0-9a-f]{4,}))?\b/i;
const HOUR_MS = 3_600_000;
const STALE_DAYS = 7;
const MAX_REPLIES_PER_HOUR = 20;

export interface ChannelIntakeDeps {
  journal: Journal;
  attachments: BlobStore;
  clock: Clock;
  policy: () => SenderPolicy;
  secrets: () => string[];
  /** Whether the Worker's model does. */
  seesPictures: () => boolean;
}

/** Stores what a remote channel has read, and in the same record turns away what no model needs to see. */
export async function receiveChannelMessage(
  parts: ChannelIntakeDeps,
  channel: RemoteChannel,
  arrival: IncomingMessage,
): Promise<void> {
  const { journal, clock } = parts;
  const [policy, secrets] = [parts.policy(), parts.secrets()];
  const { kept, problems } = await storeValidAttachments(parts.attachments, arrival.uploads ?? [], secrets);
  const text = truncateMiddle(maskSecrets(arrival.text, secrets), MAX_MESSAGE_LENGTH, "[…]");
  const background = truncateMiddle(
    maskSecrets(joinParagraphs(...problems, arrival.background), secrets),
    MAX_BACKGROUND_CHARS,
    "[…]",
  );
  await journal.commit((transaction) => {
    const { view } = transaction;
    const key = triggerKeyIfNew(view, channel, arrival);
    if (key === undefined) return;
    const earlier = key === arrival.key ? [] : listMessageVersions(view, { channel, key });
    const envelope = {
      ...markAsEdit(view, buildMetadata(view, policy, channel, { ...arrival, key }), earlier),
      ...(kept.length > 0 && { attachments: kept }),
      ...(kept.some(isPicture) && !parts.seesPictures() && { picturesUnseen: true }),
    };
    if (arrival.editor === undefined && !envelope.overheard)
      for (const version of earlier) dropSupersededVersion(transaction, version);
    transaction.emit({ type: "trigger.stored", envelope, text, background: background || undefined });
    screenMessage(transaction, view.triggers.get(envelope.id), arrival, clock.now());
  });
}

function buildMetadata(
  view: View,
  policy: SenderPolicy,
  channel: RemoteChannel,
  arrival: IncomingMessage,
): TriggerMetadata & { sender: Sender } {
  const { key, place, thread, spot, url, confidential, issue, pull, text, written, editedAt } = arrival;
  const reviewed = arrival.review
    ? view.tickets.inThread(thread).findLast(({ closure, publishing }) => !closure && publishing?.pushed)
    : undefined;
  const who = identifySender(view, policy, arrival);
  const inOwnThread = view.tickets.inThread(thread).some(({ requester, silent }) => requester === who.from && !silent);
  const addressed = ((arrival.addressed || inOwnThread) && removeQuotedText(text) !== "") || reviewed !== undefined;
  const resumed = addressed ? findTicketToResume(view, arrival) : undefined;
  const ticket = (resumed ?? reviewed)?.id;
  const commanded = addressed && /^\/new\s/i.test(text) ? ({ action: "accept" } as const) : undefined;
  return {
    ...{ id: view.nextTriggerId, channel, key, place, thread, spot, url, confidential, issue, pull },
    ...who,
    ...(written !== undefined && { digest: digestMessageText(written), editedAt }),
    directive: commanded ?? (ticket ? { action: "attach", ticket } : arrival.directive),
    overheard: !addressed,
    investigable: !addressed && policy.investigate.some((listed) => listed.toLowerCase() === place.toLowerCase()),
    feedback: reviewed !== undefined && !commanded,
  };
}

function screenMessage(transaction: Transaction, trigger: Trigger, arrival: IncomingMessage, now: number): void {
  const { view } = transaction;
  const { sender, overheard, investigable, thread, edit } = trigger;
  const ignore = (reason: string): void => ignoreTrigger(transaction, trigger, reason);
  const stale = now - (arrival.editedAt ?? (edit ? now : arrival.at)) > STALE_DAYS * 24 * HOUR_MS;
  const tooLong = arrival.text.length > MAX_MESSAGE_LENGTH;
  if (sender?.bot && sender.standing !== "allowed")
    return ignore("It is automatic, and its sender is not an allowed bot.");
  if (removeQuotedText(trigger.text) === "") return ignore("It has no words of the sender's own.");
  if (overheard && (stale || tooLong))
    return ignore(`It was not addressed to us, and is too ${stale ? "old" : "long"}.`);
  if (overheard && edit) return ignore("It is an edit of a message that was not addressed to us.");
  if (arrival.editor !== undefined && isSenderAllowed(trigger) && !overheard)
    return holdTrigger(
      transaction,
      trigger,
      `${arrival.editor} has edited this message, and is not its sender. Act on it as it reads now?`,
    );
  if (isSenderAllowed(trigger) && stopTicketIfAsked(transaction, trigger)) return;
  if (ignoreIfOverLimit(transaction, trigger)) return;
  if (sender && sender.standing !== "allowed") {
    if (!overheard) return holdForSenderApproval(transaction, trigger, sender);
    if (!investigable || sender.standing === "unverified")
      ignore("It was not addressed to us, and its sender is not allowed.");
    return;
  }
  if (view.replies.countExceptProgress(thread, now - HOUR_MS) >= MAX_REPLIES_PER_HOUR)
    return holdTrigger(
      transaction,
      trigger,
      `Its thread has had ${MAX_REPLIES_PER_HOUR} replies in an hour, so this may be a loop.`,
    );
  if (tooLong) {
    const reply = choosePhrases(trigger.text).messageTooLong(MAX_MESSAGE_LENGTH.toLocaleString("en"));
    return ignoreWithReply(transaction, trigger, reply);
  }
  if (stale)
    return holdTrigger(
      transaction,
      trigger,
      `It was written more than ${STALE_DAYS} days ago, and may be out of date.`,
    );
  if (arrival.directive && view.tickets.inThread(thread).some(isOpen))
    return ignore("Its thread has an open ticket already.");
  if (!overheard && RESUME_COMMAND.test(trigger.text))
    resumeFromThread(transaction, trigger, findTicketToResume(view, arrival));
}

function resumeFromThread(transaction: Transaction, trigger: Trigger, ticket: Ticket | undefined): void {
  if (!ticket) {
    const reply = choosePhrases(transaction.view.tickets.inThread(trigger.thread)[0]?.request ?? "").nothingToResume;
    return ignoreWithReply(transaction, trigger, reply);
  }
  const text = choosePhrases(ticket.request).resumed(shortId(ticket.id));
  transaction.emit(
    ...surfaceInvestigation(ticket),
    ...moveTicket(ticket, "resume"),
    ...notifyAskers(ticket, { kind: "notice", text }, [getReplyAddress(trigger)]),
  );
}

function findTicketToResume(view: View, { text, thread }: IncomingMessage): Ticket | undefined {
  const [command, id] = RESUME_COMMAND.exec(text) ?? [];
  const meant = id ? view.tickets.withPrefix(id) : view.tickets.inThread(thread);
  return command ? meant.findLast(({ status }) => getNextStatus(status, "resume")) : undefined;
}
