import type { JournalEvent, JournalRecord } from "../../domain/event";
import { ERASED, type Erasure } from "../../domain/knowledge/erasure";
import type { SessionRecord } from "../../domain/sessions/entry";
import type { RebaseRequest } from "../../domain/tickets/rebase-request";

/** The fields that say who, where and which. Every other text is erased, so that no new field is overlooked. @internal */
export const IDENTIFIER_FIELDS = new Set([
  ...["type", "kind", "action", "by", "cause", "to", "status", "standing", "how", "why", "label", "role", "step"],
  ...["id", "key", "channel", "place", "thread", "from", "url", "model", "session", "subAgent", "specialist", "device"],
  ...["ticket", "trigger", "examples", "need", "note", "after", "follows", "handedOver"],
  ...["commit", "head", "branch", "backTo", "verdict", "severity", "rule", "agent"],
]);
/** These lists are emptied, because even their length says something. */
const EMPTIED_LISTS = [
  "attachments",
  "files",
  "checks",
  "altered",
  "names",
  "options",
  "evidence",
  "differences",
  "findings",
  "pages",
];

function eraseTexts<T>(value: T): T {
  const erase = (key: string, part: unknown): unknown => {
    if (Array.isArray(part)) return EMPTIED_LISTS.includes(key) ? [] : part.map((item: unknown) => erase(key, item));
    if (typeof part === "string") return IDENTIFIER_FIELDS.has(key) ? part : ERASED;
    if (typeof part !== "object" || part === null) return part;
    return Object.fromEntries(Object.entries(part).map(([name, inner]) => [name, erase(name, inner)]));
  };
  return erase("", value) as T;
}

/** Erases the texts of the events that an erasure covers. `replies` has the ids of the replies that it covers. */
export function scrubJournalRecord(record: JournalRecord, erasure: Erasure, replies: Set<number>): JournalRecord {
  const events = record.events.map((event) => {
    if (isCoveredByErasure(event, erasure, replies)) return eraseTexts(event);
    if (event.type === "ticket.errandGiven" && quotesErasedTicket(event.errand, erasure))
      return { ...event, errand: withoutRejectionTexts(event.errand) };
    if (event.type !== "ticket.addressed") return event;
    // A reply address can contain the subject of an email.
    return { ...event, askers: event.askers.filter(({ thread }) => thread !== erasure.thread) };
  });
  return { ...record, events };
}

function isCoveredByErasure(event: JournalEvent, erasure: Erasure, replies: Set<number>): boolean {
  const { thread, tickets, triggers, notes, drafts } = erasure;
  const has = (ids: string[], id: string | null | undefined): boolean => typeof id === "string" && ids.includes(id);
  switch (event.type) {
    case "trigger.stored":
      return has(triggers, event.envelope.id);
    case "reply.queued":
      return (
        has(tickets, event.utterance.ticket) || event.to.thread === thread || has(triggers, event.utterance.trigger)
      );
    case "reply.withheld":
      return replies.has(event.reply);
    case "need.raised":
      return has(tickets, event.need.ticket) || has(triggers, event.need.trigger) || has(notes, event.need.note);
    case "note.saved":
      return has(notes, event.note.id);
    case "finding.raised":
      return has(tickets, event.finding.ticket);
    case "queue.rejected":
      return has(tickets, event.ticket) || has(tickets, event.rejection?.after);
    case "draft.made":
      return has(drafts, event.draft.id);
    default:
      return ("ticket" in event && has(tickets, event.ticket)) || ("trigger" in event && has(triggers, event.trigger));
  }
}

/** A ticket that the merge queue sent back was told of the ticket that it clashed with. */
function quotesErasedTicket({ rejection }: RebaseRequest, { tickets }: Erasure): boolean {
  return tickets.includes(rejection?.clash?.ticket ?? "");
}

function withoutRejectionTexts(request: RebaseRequest): RebaseRequest {
  return { ...request, rejection: eraseTexts(request.rejection) };
}

/** Scrubs, in order, the session of a ticket that stays: the messages and notes it was given, and what it recalled. */
export function createSessionScrubber(erasure: Erasure): (record: SessionRecord) => SessionRecord {
  const { thread, tickets, triggers, notes } = erasure;
  const ids = [...tickets, ...triggers, ...(thread === undefined ? [] : [thread])].map((id) => JSON.stringify(id));
  const recallArguments = new Map<string, string>();
  // Once the Worker has seen erased text, any step of its own that it recalls by `#position` may be a copy.
  let hasSeenErasedText = false;
  let hasSeenErasedNote = false;
  return (record) => {
    if (record.kind === "completion") {
      recallArguments.clear();
      for (const call of record.calls) if (call.name === "recall") recallArguments.set(call.id, call.arguments);
      // A replay may hold the erased text in encrypted form, which the provider would read again.
      if (record.replay && (hasSeenErasedText || hasSeenErasedNote)) return { ...record, replay: undefined };
    }
    if (record.kind === "memory") {
      hasSeenErasedNote ||= record.notes.some(({ id }) => notes.includes(id));
      return { ...record, notes: record.notes.map((note) => (notes.includes(note.id) ? eraseTexts(note) : note)) };
    }
    if (record.kind === "errand" && quotesErasedTicket(record.errand, erasure)) {
      hasSeenErasedText = true;
      return { ...record, errand: withoutRejectionTexts(record.errand) };
    }
    if (record.kind === "message" && triggers.includes(record.trigger)) {
      hasSeenErasedText = true;
      return { ...record, text: ERASED, pictures: undefined };
    }
    if (record.kind !== "result" || !recallArguments.has(record.call)) return record;
    const exchange = `${recallArguments.get(record.call)}${record.text}`;
    const isCopy = ids.some((id) => exchange.includes(id)) || (hasSeenErasedText && /#\d/.test(exchange));
    hasSeenErasedText ||= isCopy;
    return isCopy ? { ...record, text: ERASED } : record;
  };
}
