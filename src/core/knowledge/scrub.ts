import type { JournalEvent, JournalRecord } from "../../domain/event";
import { ERASED, type Erasure } from "../../domain/knowledge/erasure";
import type { SessionRecord } from "../../domain/sessions/entry";

/** The fields that say who, where and which. Every other text is erased, so that a new field cannot be overlooked. */
export const IDENTIFIER_FIELDS = new Set([
  ...["type", "kind", "action", "by", "cause", "to", "status", "standing", "how", "why", "label", "role", "step"],
  ...["id", "key", "channel", "place", "thread", "from", "url", "model", "session", "subAgent", "specialist", "device"],
  ...[
    "ticket",
    "trigger",
    "examples",
    "need",
    "note",
    "after",
    "follows",
    "handedOver",
    "commit",
    "head",
    "branch",
    "backTo",
  ],
]);
/** Lists of which even the length says something. */
const EMPTIED_LIST_FIELDS = new Set([
  "attachments",
  "files",
  "checks",
  "altered",
  "names",
  "options",
  "evidence",
  "differences",
]);

function eraseTexts<T>(value: T): T {
  const erase = (key: string, part: unknown): unknown => {
    if (Array.isArray(part)) return EMPTIED_LIST_FIELDS.has(key) ? [] : part.map((item: unknown) => erase(key, item));
    if (typeof part === "string") return IDENTIFIER_FIELDS.has(key) ? part : ERASED;
    if (typeof part !== "object" || part === null) return part;
    return Object.fromEntries(Object.entries(part).map(([name, inner]) => [name, erase(name, inner)]));
  };
  return erase("", value) as T;
}

/** `replies` are the ids of those that it takes. */
export function scrubJournalRecord(record: JournalRecord, erasure: Erasure, replies: Set<number>): JournalRecord {
  return {
    ...record,
    events: record.events.map((event) =>
      isCoveredByErasure(event, erasure, replies) ? eraseTexts(event) : withoutErasedAsker(event, erasure),
    ),
  };
}

/** An address can hold a mail's subject. */
function withoutErasedAsker(event: JournalEvent, { thread }: Erasure): JournalEvent {
  if (event.type !== "ticket.addressed") return event;
  return { ...event, askers: event.askers.filter((to) => to.thread !== thread) };
}

function isCoveredByErasure(
  event: JournalEvent,
  { thread, tickets, triggers, notes, drafts }: Erasure,
  replies: Set<number>,
): boolean {
  const among = (ids: string[], id: string | null | undefined): boolean => typeof id === "string" && ids.includes(id);
  switch (event.type) {
    case "trigger.stored":
      return among(triggers, event.envelope.id);
    case "reply.queued":
      return (
        among(tickets, event.utterance.ticket) || event.to.thread === thread || among(triggers, event.utterance.trigger)
      );
    case "reply.withheld":
      return replies.has(event.reply);
    case "need.raised":
      return among(tickets, event.need.ticket) || among(triggers, event.need.trigger) || among(notes, event.need.note);
    case "note.saved":
      return among(notes, event.note.id);
    case "finding.raised":
      return among(tickets, event.finding.ticket);
    case "draft.made":
      return among(drafts, event.draft.id);
    default:
      return (
        ("ticket" in event && among(tickets, event.ticket)) || ("trigger" in event && among(triggers, event.trigger))
      );
  }
}

/** For the session of a ticket that stays. It may have been given a message or a note, or have recalled something. */
export function createSessionScrubber({
  thread,
  tickets,
  triggers,
  notes,
}: Erasure): (record: SessionRecord) => SessionRecord {
  const ids = [...tickets, ...triggers, ...(thread === undefined ? [] : [thread])].map((id) => JSON.stringify(id));
  const recalls = new Map<string, string>();
  /** It has had some of the text, so what it recalls of its own steps may be a copy. */
  let tainted = false;
  return (record) => {
    if (record.kind === "completion") {
      recalls.clear();
      for (const call of record.calls) if (call.name === "recall") recalls.set(call.id, call.arguments);
    }
    if (record.kind === "memory")
      return { ...record, notes: record.notes.map((note) => (notes.includes(note.id) ? eraseTexts(note) : note)) };
    if (record.kind === "message" && triggers.includes(record.trigger)) {
      tainted = true;
      return { ...record, text: ERASED, pictures: undefined };
    }
    if (record.kind !== "result" || !recalls.has(record.call)) return record;
    const exchange = `${recalls.get(record.call)}${record.text}`;
    const copied = ids.some((id) => exchange.includes(id)) || (tainted && /#\d/.test(exchange));
    tainted ||= copied;
    return copied ? { ...record, text: ERASED } : record;
  };
}
