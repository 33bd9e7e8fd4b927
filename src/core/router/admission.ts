import { type Blobs, isPicture } from "../../domain/attachment";
import type { Arrival, Policy } from "../../domain/channel";
import type { Clock } from "../../domain/clock";
import { phrasesFor } from "../../domain/phrases";
import { withoutQuotes } from "../../domain/quotes";
import { paragraphs } from "../../domain/report";
import { mask } from "../../domain/secrets";
import { bothEnds } from "../../domain/text";
import { isOpen, shortId, statusAfter, type Ticket } from "../../domain/ticket";
import { move, surface, tell } from "../../domain/ticket-events";
import {
  addressOf,
  type Envelope,
  isAllowed,
  MAX_MESSAGE_LENGTH,
  type RemoteChannel,
  type Sender,
  type Trigger,
} from "../../domain/trigger";
import type { Journal, Transaction } from "../../store/journal";
import { digestOf, keyIfNew, versionsOf } from "../../store/versions";
import type { View } from "../../store/view";
import { keepWhatFits } from "./attachments";
import { asEdit, supersede } from "./edits";
import { stopIfTold } from "./fast-path";
import { turnAwayExcess } from "./limits";
import { askAboutSender, identify } from "./senders";
import { hold, passOver, refuse } from "./verdict";

const MAX_BACKGROUND = 20_000;
const RESUME = /^\/resume(?:\s+([0-9a-f]{4,}))?\b/i;
const HOUR_MS = 3_600_000;
const STALE_DAYS = 7;
const MAX_REPLIES_AN_HOUR = 20;

export interface AdmissionParts {
  journal: Journal;
  attachments: Blobs;
  clock: Clock;
  policy: () => Policy;
  secrets: () => string[];
  /** Whether the Worker's model does. */
  seesPictures: () => boolean;
}

/** Stores what a remote channel has read, and in the same record turns away what no model needs to see. */
export async function admit(parts: AdmissionParts, channel: RemoteChannel, arrival: Arrival): Promise<void> {
  const { journal, clock } = parts;
  const [policy, secrets] = [parts.policy(), parts.secrets()];
  const { kept, problems } = await keepWhatFits(parts.attachments, arrival.uploads ?? [], secrets);
  const text = bothEnds(mask(arrival.text, secrets), MAX_MESSAGE_LENGTH, "[…]");
  const background = bothEnds(mask(paragraphs(...problems, arrival.background), secrets), MAX_BACKGROUND, "[…]");
  await journal.commit((transaction) => {
    const { view } = transaction;
    const key = keyIfNew(view, channel, arrival);
    if (key === undefined) return;
    const earlier = key === arrival.key ? [] : versionsOf(view, { channel, key });
    const envelope = {
      ...asEdit(view, enveloped(view, policy, channel, { ...arrival, key }), earlier),
      ...(kept.length > 0 && { attachments: kept }),
      ...(kept.some(isPicture) && !parts.seesPictures() && { picturesUnseen: true }),
    };
    if (arrival.editor === undefined && !envelope.overheard)
      for (const version of earlier) supersede(transaction, version);
    transaction.emit({ type: "trigger.stored", envelope, text, background: background || undefined });
    screen(transaction, view.triggers.get(envelope.id), arrival, clock.now());
  });
}

function enveloped(
  view: View,
  policy: Policy,
  channel: RemoteChannel,
  arrival: Arrival,
): Envelope & { sender: Sender } {
  const { key, place, thread, spot, url, confidential, issue, pull, text, written, editedAt } = arrival;
  const reviewed = arrival.review
    ? view.tickets.inThread(thread).findLast(({ closure, publishing }) => !closure && publishing?.pushed)
    : undefined;
  const who = identify(view, policy, arrival);
  const inOwnThread = view.tickets.inThread(thread).some(({ requester, silent }) => requester === who.from && !silent);
  const addressed = ((arrival.addressed || inOwnThread) && withoutQuotes(text) !== "") || reviewed !== undefined;
  const resumed = addressed ? toResume(view, arrival) : undefined;
  const ticket = (resumed ?? reviewed)?.id;
  const commanded = addressed && /^\/new\s/i.test(text) ? ({ action: "accept" } as const) : undefined;
  return {
    ...{ id: view.nextTriggerId, channel, key, place, thread, spot, url, confidential, issue, pull },
    ...who,
    ...(written !== undefined && { digest: digestOf(written), editedAt }),
    directive: commanded ?? (ticket ? { action: "attach", ticket } : arrival.directive),
    overheard: !addressed,
    investigable: !addressed && policy.investigate.some((listed) => listed.toLowerCase() === place.toLowerCase()),
    feedback: reviewed !== undefined && !commanded,
  };
}

function screen(transaction: Transaction, trigger: Trigger, arrival: Arrival, now: number): void {
  const { view } = transaction;
  const { sender, overheard, investigable, thread, edit } = trigger;
  const ignore = (reason: string): void => passOver(transaction, trigger, reason);
  const stale = now - (arrival.editedAt ?? (edit ? now : arrival.at)) > STALE_DAYS * 24 * HOUR_MS;
  const tooLong = arrival.text.length > MAX_MESSAGE_LENGTH;
  if (sender?.bot && sender.standing !== "allowed")
    return ignore("It is automatic, and its sender is not an allowed bot.");
  if (withoutQuotes(trigger.text) === "") return ignore("It has no words of the sender's own.");
  if (overheard && (stale || tooLong))
    return ignore(`It was not addressed to us, and is too ${stale ? "old" : "long"}.`);
  if (overheard && edit) return ignore("It is an edit of a message that was not addressed to us.");
  if (arrival.editor !== undefined && isAllowed(trigger) && !overheard)
    return hold(
      transaction,
      trigger,
      `${arrival.editor} has edited this message, and is not its sender. Act on it as it reads now?`,
    );
  if (isAllowed(trigger) && stopIfTold(transaction, trigger)) return;
  if (turnAwayExcess(transaction, trigger)) return;
  if (sender && sender.standing !== "allowed") {
    if (!overheard) return askAboutSender(transaction, trigger, sender);
    if (!investigable || sender.standing === "unverified")
      ignore("It was not addressed to us, and its sender is not allowed.");
    return;
  }
  if (view.replies.countExceptProgress(thread, now - HOUR_MS) >= MAX_REPLIES_AN_HOUR)
    return hold(
      transaction,
      trigger,
      `Its thread has had ${MAX_REPLIES_AN_HOUR} replies in an hour, so this may be a loop.`,
    );
  if (tooLong) {
    const reply = phrasesFor(trigger.text).tooLong(MAX_MESSAGE_LENGTH.toLocaleString("en"));
    return refuse(transaction, trigger, reply);
  }
  if (stale)
    return hold(transaction, trigger, `It was written more than ${STALE_DAYS} days ago, and may be out of date.`);
  if (arrival.directive && view.tickets.inThread(thread).some(isOpen))
    return ignore("Its thread has an open ticket already.");
  if (!overheard && RESUME.test(trigger.text)) resume(transaction, trigger, toResume(view, arrival));
}

function resume(transaction: Transaction, trigger: Trigger, ticket: Ticket | undefined): void {
  if (!ticket) {
    const reply = phrasesFor(transaction.view.tickets.inThread(trigger.thread)[0]?.request ?? "").nothingToResume;
    return refuse(transaction, trigger, reply);
  }
  const text = phrasesFor(ticket.request).resumed(shortId(ticket.id));
  transaction.emit(
    ...surface(ticket),
    ...move(ticket, "resume"),
    ...tell(ticket, { kind: "notice", text }, [addressOf(trigger)]),
  );
}

function toResume(view: View, { text, thread }: Arrival): Ticket | undefined {
  const [command, id] = RESUME.exec(text) ?? [];
  const meant = id ? view.tickets.withPrefix(id) : view.tickets.inThread(thread);
  return command ? meant.findLast(({ status }) => statusAfter(status, "resume")) : undefined;
}
