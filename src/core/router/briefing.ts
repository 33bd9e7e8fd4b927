import type { Specialist } from "../../domain/knowledge/specialist";
import { describeAuthor, isSenderAllowed, type Trigger } from "../../domain/messages/trigger";
import { isActive, type Ticket } from "../../domain/tickets/ticket";
import { toOneLine, truncate, truncateMiddle } from "../../lib/text";
import type { View } from "../../store/view";
import { hasDirective } from "./route-by-rules";
import { distinctTickets, ticketsMentioned } from "./ticket-links";

const MAX_BATCH_SIZE = 20;
export const SMALL_BATCH_SIZE = 3;
const MAX_BATCH_CHARS = 20_000;
const MAX_TRIGGER_CHARS = 4000;
const MAX_CONTEXT_CHARS = 600;
const MAX_TICKETS = 40;
/** The model sees this many tickets in detail, and of the others only enough to `recall` them. */
const DETAILED_TICKETS = 6;
const MAX_RECENT_MESSAGES = 16;

/** Picks the oldest triggers that need the model. A trigger that waits for a rule blocks the rest of its thread. */
export function selectNextBatch(view: View, busyPlaces: string[] = []): Trigger[] {
  const batch: Trigger[] = [];
  const blockedThreads = new Set<string>();
  let charsLeft = MAX_BATCH_CHARS;
  for (const trigger of view.triggers.oldestStoredOutside(busyPlaces, MAX_BATCH_SIZE * 5)) {
    if (hasDirective(trigger)) blockedThreads.add(trigger.thread);
    if (blockedThreads.has(trigger.thread)) continue;
    // A call takes longer with each decision, so a batch that is large enough leaves further places to other calls.
    if (batch.length >= SMALL_BATCH_SIZE && !batch.some(({ place }) => place === trigger.place)) continue;
    charsLeft -= Math.min(trigger.text.length, MAX_TRIGGER_CHARS);
    if (charsLeft < 0 || batch.length === MAX_BATCH_SIZE) break;
    batch.push(trigger);
  }
  return batch;
}

/** Builds what the model sees, as one JSON value that no text can break out of. It does not grow with the history. */
export function buildBriefing(view: View, batch: Trigger[], specialists: Specialist[], now: number): string {
  const minutesAgo = (at: number): number => Math.round((now - at) / 60_000);
  const threads = new Set(batch.map(({ thread }) => thread));
  const linked = distinctTickets([
    ...batch.flatMap(({ text }) => ticketsMentioned(view, text)),
    ...batch.flatMap(({ thread }) => view.tickets.inThread(thread).slice(-5)),
  ]);
  const tickets = distinctTickets([...linked, ...likelyTickets(view, batch)]).slice(0, MAX_TICKETS);
  const activeTicketsShown = tickets.filter((ticket) => isActive(ticket) && !ticket.stopping).length;
  const describeWait = ({ id, status }: Ticket): string | undefined => {
    const [need] = status === "waiting" ? view.needs.ofTicket(id) : [];
    return need && toOneLine(need.text, 200);
  };
  return JSON.stringify({
    // What seldom changes comes first, where a provider's cache covers it.
    memory: nonEmpty(view.notes.active(null).map(({ text }) => text)),
    specialists: nonEmpty(specialists.map(({ name, when }) => ({ name, when }))),
    today: new Date(now).toISOString().slice(0, 10),
    tickets: tickets.map((ticket, index) => ({
      id: ticket.id,
      title: ticket.title,
      status: ticket.stopping ? "stopped" : ticket.status,
      closure: ticket.closure?.how,
      asks: describeWait(ticket),
      silent: ticket.silent || undefined,
      ...(index < Math.max(DETAILED_TICKETS, linked.length) && {
        scope: toOneLine(ticket.scope, 160),
        pull: ticket.publishing?.pull?.number,
        requester: ticket.requester,
        place: ticket.place,
        thread: ticket.threads.find((thread) => threads.has(thread)) ?? ticket.threads[0],
        minutesInStatus: minutesAgo(ticket.movedAt),
      }),
    })),
    openTicketsNotShown: view.tickets.countActiveNotStopping() - activeTicketsShown || undefined,
    recent: recentMessages(view, batch).map(({ at, text, ...rest }) => ({
      ...rest,
      minutesAgo: minutesAgo(at),
      text: truncate(text, 300),
    })),
    triggers: batch.map(({ id, place, thread, from, text, handedBack, attachments, ...trigger }) => ({
      id,
      place,
      thread,
      from,
      // People put their request before or after a pasted log, seldom inside it.
      text: truncateMiddle(text, MAX_TRIGGER_CHARS, "[…]"),
      background: trigger.background && truncateMiddle(trigger.background, MAX_CONTEXT_CHARS, "[…]"),
      edits: trigger.edit && truncateMiddle(view.triggers.find(trigger.edit.of)?.text ?? "", MAX_CONTEXT_CHARS, "[…]"),
      overheard: trigger.overheard || undefined,
      stranger: !isSenderAllowed(trigger) || undefined,
      investigable: trigger.investigable || undefined,
      attachments: attachments?.map(({ name }) => toOneLine(name, 80)),
      handedBack: handedBack && { ticket: handedBack.ticket, reason: toOneLine(handedBack.reason, 300) },
      partAlreadyWith: nonEmpty(view.evaluations.current(id).map(({ ticket }) => ticket)),
    })),
  });
}

/** The senders' own tickets come first, then those that moved last, since a message most likely means one of these. */
function likelyTickets(view: View, batch: Trigger[]): Ticket[] {
  const isOwn = ({ requester }: Ticket): number => Number(batch.some(({ from }) => from === requester));
  const tickets = [...view.tickets.newestActive(20), ...view.tickets.lastChangedInactive(5)];
  return tickets.sort((a, b) => isOwn(b) - isOwn(a) || b.movedAt - a.movedAt);
}

interface RecentMessage {
  from: string;
  thread: string;
  ticket?: string;
  stranger?: boolean;
  at: number;
  text: string;
}

function recentMessages(view: View, batch: Trigger[]): RecentMessage[] {
  const found = new Map<string | number, RecentMessage>();
  const scopes = [
    ...batch.map(({ thread }) => ["thread", thread] as const),
    ...batch.map(({ place }) => ["place", place] as const),
  ];
  for (const [scope, key] of scopes) {
    for (const trigger of view.triggers.newestRouted(scope, key, 3)) {
      const { id, thread, at, text } = trigger;
      const stranger = !isSenderAllowed(trigger) || undefined;
      found.set(id, { from: describeAuthor(trigger), thread, at, text, stranger });
    }
    for (const { id, ticket, thread, at, text } of view.replies.newestSubstantial(scope, key, 3))
      found.set(id, { from: "superagent", thread, ticket: ticket ?? undefined, at, text });
  }
  const newestFirst = [...found.values()].slice(0, MAX_RECENT_MESSAGES);
  // Reversing before the sort keeps two messages with the same time in the order in which they were written.
  return newestFirst.reverse().sort((a, b) => a.at - b.at);
}

function nonEmpty<T>(items: T[]): T[] | undefined {
  return items.length > 0 ? items : undefined;
}
