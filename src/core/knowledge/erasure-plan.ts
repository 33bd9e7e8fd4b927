import { ERASED, type Erasure } from "../../domain/knowledge/erasure";
import type { Trigger } from "../../domain/messages/trigger";
import { needId } from "../../domain/tickets/need";
import { isBusy, shortId } from "../../domain/tickets/ticket";
import { moveTicket } from "../../domain/tickets/ticket-events";
import { UserError } from "../../lib/errors";
import { toOneLine } from "../../lib/text";
import type { Transaction } from "../../store/journal";
import { listMessageVersions } from "../../store/message-versions";
import type { View } from "../../store/view";

export type ErasureSubject = { ticket: string } | { thread: string } | { note: string };

/** Works out what an erasure covers. A thread, named by its id or one of its triggers, includes the tickets it made. */
export function planErasure(view: View, subject: ErasureSubject): Erasure {
  if ("note" in subject) {
    const note = view.noteSources.find(subject.note.toUpperCase());
    if (!note) throw new UserError(`There has been no note "${toOneLine(subject.note, 40)}".`);
    return { tickets: [], triggers: [], notes: [note.id], drafts: [], attachments: [] };
  }
  const thread =
    "thread" in subject ? (view.triggers.find(subject.thread.toUpperCase())?.thread ?? subject.thread) : undefined;
  const inThread = thread === undefined ? [] : view.triggers.inThread(thread);
  const expired = thread === undefined ? [] : view.expiredTriggers.inThread(thread);
  if (thread !== undefined && inThread.length + expired.length === 0)
    throw new UserError(`There is no thread "${toOneLine(thread, 80)}". Look it up in the list of triggers.`);
  const created = inThread
    .flatMap(({ id }) => view.evaluations.ofTrigger(id))
    .filter(({ action }) => action === "accept");
  const tickets =
    "ticket" in subject ? [view.tickets.getByPrefix(subject.ticket).id] : created.flatMap(({ ticket }) => ticket ?? []);
  const messages = [...inThread, ...findMessagesOnlyOf(view, tickets)];
  const triggers = [...new Set([...inThread, ...expired, ...messages].map(({ id }) => id))];
  const files = new Set(messages.flatMap(({ attachments = [] }) => attachments.map(({ id }) => id)));
  const coversTrigger = (trigger = ""): boolean => triggers.includes(trigger);
  const notes = view.noteSources
    .all()
    .filter(({ trigger, ticket = "" }) => coversTrigger(trigger) || tickets.includes(ticket));
  const drafts = view.drafts.all().flatMap(({ id, examples }) => (examples.some(coversTrigger) ? id : []));
  const attachments = [...files].filter((id) => !view.triggers.hasAttachmentOutside(id, triggers));
  return { thread, tickets, triggers, notes: notes.map(({ id }) => id), drafts, attachments };
}

/** Finds the messages that belong to these tickets, or are on their way to them, and that no other ticket has. */
function findMessagesOnlyOf(view: View, tickets: string[]): Trigger[] {
  const coversTicket = (ticket: string): boolean => tickets.includes(ticket);
  const ownersOf = ({ id }: Trigger): string[] => {
    const evaluations = view.evaluations.ofTrigger(id).filter(({ action, current }) => action === "accept" || current);
    return evaluations.flatMap(({ ticket }) => ticket ?? []);
  };
  const hasNoOwner = (trigger: Trigger): boolean => ownersOf(trigger).length === 0;
  const hasOnlyErasedOwners = (trigger: Trigger): boolean =>
    ownersOf(trigger).some(coversTicket) &&
    ownersOf(trigger).every((id) => coversTicket(id) || view.tickets.get(id).scope === ERASED);
  const isOnItsWay = ({ directive, thread, status, handedBack }: Trigger): boolean => {
    if (handedBack) return false;
    if (directive) return directive.action === "attach" && coversTicket(directive.ticket);
    return (
      status !== "evaluated" && view.tickets.inThread(thread).every(({ id, closure }) => closure ?? coversTicket(id))
    );
  };
  const messages = [
    ...view.triggers.evaluatedFor(tickets).filter(hasOnlyErasedOwners),
    ...view.triggers.addressedTo(tickets).filter(hasNoOwner).filter(isOnItsWay),
    ...view.triggers.storedHandedOverBy(tickets),
  ];
  // A version that was edited before it was routed has nearly the same words, and went to no ticket.
  return [...messages, ...messages.flatMap((message) => listMessageVersions(view, message)).filter(hasNoOwner)];
}

/** Ends all that is under way for the subject, and records the order, so that a crash cannot leave it half done. */
export function orderErasure({ view, emit }: Transaction, subject: ErasureSubject): Erasure {
  const erasure = planErasure(view, subject);
  for (const ticket of erasure.tickets.map((id) => view.tickets.get(id))) {
    if (isBusy(ticket)) throw new UserError(`Ticket ${shortId(ticket.id)} is ${ticket.status}. Stop it first.`);
    if (ticket.closure) continue;
    emit({ type: "ticket.closed", ticket: ticket.id, closure: { how: "discarded" } }, ...moveTicket(ticket, "close"));
  }
  const decisions = [{ action: "ignore" as const, reason: ERASED, ticket: null }];
  for (const { id } of view.triggers.unevaluatedAmong(erasure.triggers)) {
    emit({ type: "need.met", need: needId.routing(id) });
    emit({ type: "trigger.evaluated", trigger: id, by: "human", decisions });
  }
  for (const { id, delivered } of view.replies.coveredBy(erasure))
    if (!delivered) emit({ type: "reply.withheld", reply: id, reason: ERASED });
  for (const note of erasure.notes)
    emit({ type: "need.met", need: needId.note(note) }, { type: "note.forgotten", note });
  for (const draft of erasure.drafts) emit({ type: "draft.moved", draft, to: "erased" });
  emit({ type: "erasure.ordered", erasure });
  return erasure;
}
