import type { Specialist } from "../../domain/knowledge/specialist";
import { describeAuthor, isSenderAllowed, type Trigger } from "../../domain/messages/trigger";
import { isOpen, type Ticket } from "../../domain/tickets/ticket";
import { toOneLine, truncate, truncateMiddle } from "../../lib/text";
import type { View } from "../../store/view";
import { hasDirective } from "./route-by-rules";
import { ticketsMentionedById, ticketsMentionedByNumber } from "./ticket-links";

const MAX_BATCH_SIZE = 20;
export const SMALL_BATCH_SIZE = 3;
const MAX_BATCH_CHARS = 20_000;
const MAX_TRIGGER_CHARS = 4000;
const MAX_CONTEXT_CHARS = 600;
const MAX_TICKETS = 40;
/** Of the others it sees only enough to `recall` them. */
const DETAILED_TICKETS = 6;
const MAX_RECENT_MESSAGES = 16;

/** The oldest triggers that need the model, outside the `busy` places. One that waits for the Fast Path holds back the rest of its thread. */
export function selectNextBatch(view: View, busy: string[] = []): Trigger[] {
  const batch: Trigger[] = [];
  const heldBack = new Set<string>();
  let room = MAX_BATCH_CHARS;
  const waiting = view.triggers.oldestStoredOutside(busy, MAX_BATCH_SIZE * 5);
  for (const trigger of waiting) {
    if (hasDirective(trigger)) heldBack.add(trigger.thread);
    if (heldBack.has(trigger.thread)) continue;
    // A call takes longer with each decision, so a batch that is large enough leaves further places to other calls.
    if (batch.length >= SMALL_BATCH_SIZE && !batch.some(({ place }) => place === trigger.place)) continue;
    room -= Math.min(trigger.text.length, MAX_TRIGGER_CHARS);
    if (room < 0 || batch.length === MAX_BATCH_SIZE) break;
    batch.push(trigger);
  }
  return batch;
}

/** One JSON value, so that no text can forge its frame. Its size does not depend on the length of the history. */
export function buildBriefing(view: View, batch: Trigger[], specialists: Specialist[], now: number): string {
  const minutesAgo = (at: number): number => Math.round((now - at) / 60_000);
  const threads = new Set(batch.map(({ thread }) => thread));
  const linked = linkedTickets(view, batch);
  const tickets = [...new Map([...linked, ...otherTickets(view, batch)]).values()].slice(0, MAX_TICKETS);
  const open = view.tickets.countActiveNotStopping();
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
      asks: ticket.status === "waiting" ? optionalLine(view.needs.ofTicket(ticket.id)[0]?.text) : undefined,
      silent: ticket.silent || undefined,
      ...(index < Math.max(DETAILED_TICKETS, linked.size) && {
        scope: toOneLine(ticket.scope, 160),
        pull: ticket.publishing?.pull?.number,
        requester: ticket.requester,
        place: ticket.place,
        thread: ticket.threads.find((thread) => threads.has(thread)) ?? ticket.threads[0],
        minutesInStatus: minutesAgo(ticket.movedAt),
      }),
    })),
    openTicketsNotShown: open - tickets.filter(isOpen).filter(({ stopping }) => !stopping).length || undefined,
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

function byId(tickets: Ticket[]): Map<string, Ticket> {
  return new Map(tickets.map((ticket) => [ticket.id, ticket]));
}

function linkedTickets(view: View, batch: Trigger[]): Map<string, Ticket> {
  return byId([
    ...batch.flatMap(({ text }) => [...ticketsMentionedById(view, text), ...ticketsMentionedByNumber(view, text)]),
    ...batch.flatMap(({ thread }) => view.tickets.inThread(thread).slice(-5)),
  ]);
}

/** The senders' own come first, and then those that have moved last, since a message most likely means one of them. */
function otherTickets(view: View, batch: Trigger[]): Map<string, Ticket> {
  const isOwn = ({ requester }: Ticket): number => Number(batch.some(({ from }) => from === requester));
  const tickets = [...view.tickets.newestActive(20), ...view.tickets.lastChangedInactive(5)];
  return byId(tickets.sort((a, b) => isOwn(b) - isOwn(a) || b.movedAt - a.movedAt));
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
      found.set(id, {
        from: describeAuthor(trigger),
        thread,
        at,
        text,
        stranger: !isSenderAllowed(trigger) || undefined,
      });
    }
    for (const { id, ticket, thread, at, text } of view.replies.newestSubstantial(scope, key, 3)) {
      found.set(id, { from: "superagent", thread, ticket: ticket ?? undefined, at, text });
    }
  }
  // They were found newest first, which must not decide the order of two at one time.
  return [...found.values()]
    .slice(0, MAX_RECENT_MESSAGES)
    .reverse()
    .sort((a, b) => a.at - b.at);
}

function optionalLine(text: string | undefined): string | undefined {
  return text && toOneLine(text, 200);
}

function nonEmpty<T>(items: T[]): T[] | undefined {
  return items.length > 0 ? items : undefined;
}
