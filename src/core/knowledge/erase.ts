import type { Blobs } from "../../domain/attachment";
import type { Branches } from "../../domain/device";
import { ERASED, type Erasure } from "../../domain/erasure";
import type { Event } from "../../domain/event";
import type { Log } from "../../domain/log";
import { needId } from "../../domain/need";
import { Refusal } from "../../domain/refusal";
import type { Reply } from "../../domain/reply";
import { SessionRecord } from "../../domain/session";
import { oneLine } from "../../domain/text";
import { isBusy, sessionsOf, shortId, type Ticket, WATCHDOG } from "../../domain/ticket";
import { move } from "../../domain/ticket-events";
import type { Trigger } from "../../domain/trigger";
import type { Journal, Transaction } from "../../store/journal";
import type { View } from "../../store/view";
import { scrubRecord, sessionScrubber } from "./scrub";

const AMONG = "IN (SELECT value FROM json_each(?))";

export type Subject = { ticket: string } | { thread: string };

export interface EraseParts {
  journal: Journal;
  sessionLog: (ticket: string, subAgent?: string) => Promise<Log>;
  attachments: Blobs;
  branches: Branches;
}

/** A thread takes the tickets that it asked for. A ticket takes its messages, but for those that another has too. */
export function planErasure(view: View, subject: Subject): Erasure {
  const thread = "thread" in subject ? subject.thread : undefined;
  const said = view.triggers.where("thread = ?", thread ?? null);
  const expired = view.expired.where("body ->> 'thread' = ?", thread ?? null);
  if (thread !== undefined && said.length + expired.length === 0)
    throw new Refusal(`There is no thread "${oneLine(thread, 80)}". Look it up in the list of triggers.`);
  const madeBy = ({ id }: Trigger): string[] =>
    view.evaluations.where(`"trigger" = ?`, id).flatMap(({ action, ticket }) => (action === "accept" && ticket) || []);
  const tickets = "ticket" in subject ? [view.ticketNamed(subject.ticket).id] : said.flatMap(madeBy);
  const given = view.triggers
    .where(`id IN (SELECT "trigger" FROM evaluations WHERE ticket ${AMONG})`, JSON.stringify(tickets))
    .filter((trigger) =>
      [...madeBy(trigger), ...view.currentEvaluations(trigger.id).map(({ ticket }) => ticket)].every(
        (id) => !id || tickets.includes(id),
      ),
    );
  const triggers = [...new Set([...said, ...expired, ...given].map(({ id }) => id))];
  const files = [...said, ...given].flatMap(({ attachments = [] }) => attachments.map(({ id }) => id));
  const shared = (id: string): boolean =>
    view.triggers.count(`instr(body -> 'attachments', ?) AND NOT id ${AMONG}`, id, JSON.stringify(triggers)) > 0;
  return {
    thread,
    tickets,
    triggers,
    notes: view.noteSources
      .where("1")
      .filter(({ trigger = "", ticket = "" }) => triggers.includes(trigger) || tickets.includes(ticket))
      .map(({ id }) => id),
    drafts: view.drafts
      .where("1")
      .flatMap(({ id, examples }) => (examples.some((one) => triggers.includes(one)) ? id : [])),
    attachments: [...new Set(files)].filter((id) => !shared(id)),
  };
}

/** Ends all that is under way for the subject, and records the order, so that a crash cannot leave it half done. */
export function orderErasure(transaction: Transaction, subject: Subject): Erasure {
  const { view } = transaction;
  const erasure = planErasure(view, subject);
  const undecided = view.triggers.where(`id ${AMONG} AND +status != 'evaluated'`, JSON.stringify(erasure.triggers));
  transaction.emit(
    ...erasure.tickets.flatMap((id) => closing(view.tickets.get(id))),
    ...undecided.flatMap(({ id }): Event[] => [
      { type: "need.met", need: needId.routing(id) },
      {
        type: "trigger.evaluated",
        trigger: id,
        by: "human",
        decisions: [{ action: "ignore", reason: ERASED, ticket: null }],
      },
    ]),
    ...repliesOf(view, erasure).flatMap(({ id, delivered }): Event[] =>
      delivered ? [] : [{ type: "reply.withheld", reply: id, reason: ERASED }],
    ),
    ...erasure.notes.flatMap((note): Event[] => [
      { type: "need.met", need: needId.note(note) },
      { type: "note.forgotten", note },
    ]),
    ...erasure.drafts.map((draft): Event => ({ type: "draft.moved", draft, to: "erased" })),
    { type: "erasure.ordered", erasure },
  );
  return erasure;
}

/** Carries out every order that stands. Each step can be repeated. */
export async function completeErasures({ journal, sessionLog, attachments, branches }: EraseParts): Promise<void> {
  const { view } = journal;
  for (const erasure of view.erasures.where("1 ORDER BY seq")) {
    for (const ticket of view.tickets.where("1")) {
      const logs = await Promise.all(sessionsOf(ticket).map((name) => sessionLog(ticket.id, name)));
      if (erasure.tickets.includes(ticket.id)) {
        await branches.remove(ticket.id, "delete");
        for (const log of logs) await log.clear();
        continue;
      }
      // The Watchdog has quoted the messages that the ticket was given.
      if (view.evaluations.count(`ticket = ? AND +"trigger" ${AMONG}`, ticket.id, JSON.stringify(erasure.triggers)) > 0)
        await (await sessionLog(ticket.id, WATCHDOG)).clear();
      for (const log of logs) {
        const scrub = sessionScrubber(erasure);
        await log.rewrite((raw) => {
          const record = SessionRecord.parse(raw);
          const scrubbed = scrub(record);
          return scrubbed === record ? raw : scrubbed;
        });
      }
    }
    for (const id of erasure.attachments) await attachments.delete(id);
    const replies = new Set(repliesOf(view, erasure).map(({ id }) => id));
    await journal.rewrite((record) => scrubRecord(record, erasure, replies));
    await journal.commit((transaction) => transaction.emit({ type: "erasure.done", erasure: erasure.id }));
  }
}

function closing(ticket: Ticket): Event[] {
  if (isBusy(ticket)) throw new Refusal(`Ticket ${shortId(ticket.id)} is ${ticket.status}. Stop it first.`);
  if (ticket.closure) return [];
  return [{ type: "ticket.closed", ticket: ticket.id, closure: { how: "discarded" } }, ...move(ticket, "close")];
}

function repliesOf(view: View, { thread, tickets, triggers }: Erasure): Reply[] {
  return view.replies.where(
    `thread = ? OR ticket ${AMONG} OR body ->> 'trigger' ${AMONG}`,
    thread ?? null,
    JSON.stringify(tickets),
    JSON.stringify(triggers),
  );
}
