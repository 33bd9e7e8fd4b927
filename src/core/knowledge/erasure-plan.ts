import type { JournalEvent } from "../../domain/event";
import { ERASED, type Erasure } from "../../domain/knowledge/erasure";
import type { Trigger } from "../../domain/messages/trigger";
import { needId } from "../../domain/tickets/need";
import { isBusy, shortId, type Ticket } from "../../domain/tickets/ticket";
import { moveTicket } from "../../domain/tickets/ticket-events";
import { UserError } from "../../lib/errors";
import { toOneLine } from "../../lib/text";
import type { Transaction } from "../../store/journal";
import { listMessageVersions } from "../../store/message-versions";
import type { View } from "../../store/view";

export type ErasureSubject = { ticket: string } | { thread: string } | { note: string };

/**
 * A thread, which any of its triggers names too, takes the tickets that it asked for. A ticket takes its messages, but
 * for those that another has too.
 */
export function planErasure(view: View, subject: ErasureSubject): Erasure {
  if ("note" in subject) {
    const note = view.noteSources.find(subject.note.toUpperCase());
    if (!note) throw new UserError(`There has been no note "${toOneLine(subject.note, 40)}".`);
    return { tickets: [], triggers: [], notes: [note.id], drafts: [], attachments: [] };
  }
  const thread =
    "thread" in subject ? (view.triggers.find(subject.thread.toUpperCase())?.thread ?? subject.thread) : undefined;
  const said = thread === undefined ? [] : view.triggers.inThread(thread);
  const expired = thread === undefined ? [] : view.expired.inThread(thread);
  if (thread !== undefined && said.length + expired.length === 0)
    throw new UserError(`There is no thread "${toOneLine(thread, 80)}". Look it up in the list of triggers.`);
  const madeBy = ({ id }: Trigger): string[] =>
    view.evaluations.ofTrigger(id).flatMap(({ action, ticket }) => (action === "accept" && ticket) || []);
  const tickets = "ticket" in subject ? [view.tickets.getByPrefix(subject.ticket).id] : said.flatMap(madeBy);
  const holders = (trigger: Trigger): string[] => [
    ...madeBy(trigger),
    ...view.evaluations.current(trigger.id).flatMap(({ ticket }) => ticket ?? []),
  ];
  const isTheirs = (trigger: Trigger): boolean =>
    holders(trigger).some((id) => tickets.includes(id)) &&
    holders(trigger).every((id) => tickets.includes(id) || view.tickets.get(id).scope === ERASED);
  /** It was sent to one of the tickets, or would pass through to one, and no ticket has it. */
  const isFollowUp = (trigger: Trigger): boolean => {
    const { directive, thread, status, handedBack } = trigger;
    if (holders(trigger).length > 0 || handedBack) return false;
    if (directive) return directive.action === "attach" && tickets.includes(directive.ticket);
    return (
      status !== "evaluated" &&
      view.tickets.inThread(thread).every(({ id, closure }) => closure ?? tickets.includes(id))
    );
  };
  const given = [
    ...view.triggers.evaluatedFor(tickets).filter(isTheirs),
    ...view.triggers.addressedTo(tickets).filter(isFollowUp),
    ...view.triggers.storedHandedOverBy(tickets),
  ];
  // A message that was edited before it was routed has nearly the same words, and went to no ticket.
  given.push(...given.flatMap((one) => listMessageVersions(view, one)).filter((one) => holders(one).length === 0));
  const triggers = [...new Set([...said, ...expired, ...given].map(({ id }) => id))];
  const files = [...said, ...given].flatMap(({ attachments = [] }) => attachments.map(({ id }) => id));
  return {
    thread,
    tickets,
    triggers,
    notes: view.noteSources
      .all()
      .filter(({ trigger = "", ticket = "" }) => triggers.includes(trigger) || tickets.includes(ticket))
      .map(({ id }) => id),
    drafts: view.drafts.all().flatMap(({ id, examples }) => (examples.some((one) => triggers.includes(one)) ? id : [])),
    attachments: [...new Set(files)].filter((id) => !view.triggers.hasAttachmentOutside(id, triggers)),
  };
}

/** Ends all that is under way for the subject, and records the order, so that a crash cannot leave it half done. */
export function orderErasure(transaction: Transaction, subject: ErasureSubject): Erasure {
  const { view } = transaction;
  const erasure = planErasure(view, subject);
  const undecided = view.triggers.unevaluatedAmong(erasure.triggers);
  transaction.emit(
    ...erasure.tickets.flatMap((id) => discardTicketEvents(view.tickets.get(id))),
    ...undecided.flatMap(({ id }): JournalEvent[] => [
      { type: "need.met", need: needId.routing(id) },
      {
        type: "trigger.evaluated",
        trigger: id,
        by: "human",
        decisions: [{ action: "ignore", reason: ERASED, ticket: null }],
      },
    ]),
    ...view.replies
      .coveredBy(erasure)
      .flatMap(({ id, delivered }): JournalEvent[] =>
        delivered ? [] : [{ type: "reply.withheld", reply: id, reason: ERASED }],
      ),
    ...erasure.notes.flatMap((note): JournalEvent[] => [
      { type: "need.met", need: needId.note(note) },
      { type: "note.forgotten", note },
    ]),
    ...erasure.drafts.map((draft): JournalEvent => ({ type: "draft.moved", draft, to: "erased" })),
    { type: "erasure.ordered", erasure },
  );
  return erasure;
}

function discardTicketEvents(ticket: Ticket): JournalEvent[] {
  if (isBusy(ticket)) throw new UserError(`Ticket ${shortId(ticket.id)} is ${ticket.status}. Stop it first.`);
  if (ticket.closure) return [];
  return [{ type: "ticket.closed", ticket: ticket.id, closure: { how: "discarded" } }, ...moveTicket(ticket, "close")];
}
