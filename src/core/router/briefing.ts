import type { Specialist } from "../../domain/specialist";
import { bothEnds, clip, oneLine } from "../../domain/text";
import { isOpen, type Ticket } from "../../domain/ticket";
import { isAllowed, type Trigger } from "../../domain/trigger";
import type { View } from "../../store/view";
import { isDirected } from "./fast-path";
import { ticketsNamedIn, ticketsNumberedIn } from "./links";

const MAX_BATCH = 20;
const MAX_BATCH_TEXT = 20_000;
const MAX_TRIGGER_TEXT = 4000;
const MAX_BACKGROUND = 600;
const MAX_TICKETS = 40;
const MAX_RECENT = 16;

/** The oldest triggers that need the model. One that waits for the Fast Path holds back the rest of its thread. */
export function nextBatch(view: View): Trigger[] {
  const batch: Trigger[] = [];
  const heldBack = new Set<string>();
  let room = MAX_BATCH_TEXT;
  for (const trigger of view.triggers.where("status = 'stored' ORDER BY seq LIMIT ?", MAX_BATCH * 5)) {
    if (isDirected(trigger)) heldBack.add(trigger.thread);
    if (heldBack.has(trigger.thread)) continue;
    room -= Math.min(trigger.text.length, MAX_TRIGGER_TEXT);
    if (room < 0 || batch.length === MAX_BATCH) break;
    batch.push(trigger);
  }
  return batch;
}

/** One JSON value, so that no text can forge its frame. Its size does not depend on the length of the history. */
export function briefing(view: View, batch: Trigger[], specialists: Specialist[], now: number): string {
  const minutesAgo = (at: number): number => Math.round((now - at) / 60_000);
  const threads = new Set(batch.map(({ thread }) => thread));
  const tickets = relevantTickets(view, batch);
  const open = view.tickets.count("status IN ('queued', 'running', 'waiting') AND NOT stopping");
  return JSON.stringify({
    // What seldom changes comes first, where a provider's cache covers it.
    memory: nonEmpty(view.memory(null).map(({ text }) => text)),
    specialists: nonEmpty(specialists.map(({ name, when }) => ({ name, when }))),
    today: new Date(now).toISOString().slice(0, 10),
    tickets: tickets.map((ticket) => ({
      id: ticket.id,
      title: ticket.title,
      scope: oneLine(ticket.scope, 160),
      status: ticket.stopping ? "stopped" : ticket.status,
      asks: ticket.status === "waiting" ? optionalLine(view.needsOf(ticket.id)[0]?.text) : undefined,
      silent: ticket.silent || undefined,
      pull: ticket.publishing?.pull?.number,
      requester: ticket.requester,
      place: ticket.place,
      thread: ticket.threads.find((thread) => threads.has(thread)) ?? ticket.threads[0],
      minutesAgo: minutesAgo(ticket.movedAt),
    })),
    openTicketsNotShown: open - tickets.filter(isOpen).filter(({ stopping }) => !stopping).length || undefined,
    recent: recentMessages(view, batch).map(({ at, text, ...rest }) => ({
      ...rest,
      minutesAgo: minutesAgo(at),
      text: clip(text, 300),
    })),
    triggers: batch.map(({ id, place, thread, from, text, handedBack, attachments, ...trigger }) => ({
      id,
      place,
      thread,
      from,
      // People put their request before or after a pasted log, seldom inside it.
      text: bothEnds(text, MAX_TRIGGER_TEXT, "[…]"),
      background: trigger.background && bothEnds(trigger.background, MAX_BACKGROUND, "[…]"),
      overheard: trigger.overheard || undefined,
      stranger: !isAllowed(trigger) || undefined,
      investigable: trigger.investigable || undefined,
      attachments: attachments?.map(({ name }) => oneLine(name, 80)),
      handedBack: handedBack && { ticket: handedBack.ticket, reason: oneLine(handedBack.reason, 300) },
      partAlreadyWith: nonEmpty(view.currentEvaluations(id).map(({ ticket }) => ticket)),
    })),
  });
}

/** Those that the batch can be linked to come first, since the cap cuts from the end. */
function relevantTickets(view: View, batch: Trigger[]): Ticket[] {
  const tickets = [
    ...batch.flatMap(({ text }) => [...ticketsNamedIn(view, text), ...ticketsNumberedIn(view, text)]),
    ...batch.flatMap(({ thread }) => view.ticketsIn(thread).slice(-5)),
    ...view.tickets.where("status IN ('queued', 'running', 'waiting') ORDER BY seq DESC LIMIT 20"),
    ...view.tickets.where("+status IN ('done', 'failed', 'stopped', 'closed') ORDER BY revision DESC LIMIT 5"),
  ];
  return [...new Map(tickets.map((ticket) => [ticket.id, ticket])).values()].slice(0, MAX_TICKETS);
}

interface Recent {
  from: string;
  thread: string;
  ticket?: string;
  stranger?: boolean;
  at: number;
  text: string;
}

function recentMessages(view: View, batch: Trigger[]): Recent[] {
  const found = new Map<string | number, Recent>();
  const scopes = [
    ...batch.map(({ thread }) => ["thread = ?", "thread = ?", thread]),
    ...batch.map(({ place }) => [
      "place = ?",
      "thread IN (SELECT thread FROM triggers WHERE place = ? ORDER BY seq DESC LIMIT 3)",
      place,
    ]),
  ] as [string, string, string][];
  for (const [triggers, replies, key] of scopes) {
    for (const { id, from, thread, at, text, sender } of view.triggers.where(
      `${triggers} AND +status != 'stored' ORDER BY seq DESC LIMIT 3`,
      key,
    )) {
      found.set(id, { from, thread, at, text, stranger: !isAllowed({ sender }) || undefined });
    }
    for (const { id, ticket, thread, at, text } of view.replies.where(
      `${replies} AND body ->> 'kind' NOT IN ('ack', 'progress') ORDER BY seq DESC LIMIT 3`,
      key,
    )) {
      found.set(id, { from: "superagent", thread, ticket: ticket ?? undefined, at, text });
    }
  }
  return [...found.values()].slice(0, MAX_RECENT).sort((a, b) => a.at - b.at);
}

function optionalLine(text: string | undefined): string | undefined {
  return text && oneLine(text, 200);
}

function nonEmpty<T>(items: T[]): T[] | undefined {
  return items.length > 0 ? items : undefined;
}
