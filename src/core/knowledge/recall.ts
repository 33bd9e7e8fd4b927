import type { RecallQuery, RecallResult } from "../../domain/knowledge/recall";
import { describeAuthor, isSenderAllowed, type Trigger } from "../../domain/messages/trigger";
import type { Reply } from "../../domain/replies/reply";
import type { Ticket } from "../../domain/tickets/ticket";
import { toOneLine, truncate } from "../../lib/text";
import type { View } from "../../store/view";

const MAX_ROWS = 10;
const MAX_MATCHES = 6;
const MAX_FILES = 6;
const EXCERPT_CHARS = 400;
const FULL_TEXT_CHARS = 8000;
const DAY_MS = 86_400_000;
/** Matches four or more digits of a ticket's id, also inside the name of its branch or its session. */
const TICKET_ID = /\b[\da-f]{4,12}\b/gi;
const TRIGGER_ID = /\bT\d+\b/gi;

/** Looks up past tickets, messages and replies, by an id or by words. */
export function recallHistory(view: View, query: RecallQuery): RecallResult {
  const id = query.id?.trim();
  return { tickets: [], triggers: [], replies: [], ...(id ? recallById(view, id) : recallByWords(view, query)) };
}

export function recallForModel(view: View, query: RecallQuery): string {
  const sections = Object.entries(recallHistory(view, query)).filter(([, rows]) => rows.length > 0);
  return sections.length > 0 ? JSON.stringify(Object.fromEntries(sections)) : "Nothing was found.";
}

function recallById(view: View, id: string): Partial<RecallResult> {
  const trigger = view.triggers.find(id.toUpperCase());
  if (trigger) {
    const evaluations = view.evaluations.current(trigger.id);
    const reason = evaluations.map(({ action, reason }) => `${action}: ${reason}`).join(" ");
    return { triggers: [{ ...toTriggerRow(view, trigger), text: truncate(trigger.text, FULL_TEXT_CHARS), reason }] };
  }
  const matches = view.tickets.withPrefix(id);
  if (matches.length === 1 && matches[0]) return recallTicket(view, matches[0]);
  const triggers = view.triggers.newestInThread(id, MAX_ROWS).reverse();
  return {
    tickets: [...matches, ...view.tickets.inThread(id).slice(-MAX_ROWS)].map((ticket) => toTicketRow(view, ticket)),
    triggers: triggers.map((message) => toTriggerRow(view, message)),
    replies: view.replies.newestOf("thread", id, MAX_ROWS).reverse().map(toReplyRow),
  };
}

function recallTicket(view: View, ticket: Ticket): RecallResult {
  const { id, scope, branch, specialist, request, after, follows, handedOver } = ticket;
  const triggers = view.triggers.newestOfTicket(id, MAX_ROWS).reverse();
  const laterIds = view.tickets.linkingTo(ticket, MAX_ROWS).map((later) => later.id);
  const linked = [...new Set([after, follows, handedOver, ...laterIds])].filter((linkedId) => linkedId !== null);
  const more = { scope, linked, branch: (!ticket.closure && branch) || undefined, specialist: specialist ?? undefined };
  return {
    tickets: [{ ...toTicketRow(view, ticket), request: truncate(request, FULL_TEXT_CHARS), ...more }],
    triggers: triggers.map((trigger) => toTriggerRow(view, trigger)),
    replies: view.replies.newestOf("ticket", id, MAX_ROWS).reverse().map(toReplyRow),
  };
}

function recallByWords(view: View, { query = "", since, until }: RecallQuery): Partial<RecallResult> {
  const from = since ? Date.parse(since) : 0;
  const to = until ? Date.parse(until) + DAY_MS - 1 : Number.MAX_SAFE_INTEGER;
  const range = { from, to, limit: MAX_MATCHES };
  const isWithin = (at: number): boolean => at >= from && at <= to;
  const namedTickets = (query.match(TICKET_ID) ?? [])
    .slice(0, MAX_MATCHES)
    .flatMap((id) => view.tickets.withPrefix(id))
    .flatMap(({ id, createdAt, erased }) => (isWithin(createdAt) && !erased ? id : []));
  const namedTriggers = (query.match(TRIGGER_ID) ?? [])
    .slice(0, MAX_MATCHES)
    .flatMap((id) => view.triggers.find(id.toUpperCase()) ?? [])
    .flatMap(({ id, at }) => (isWithin(at) ? id : []));
  const ticketIds = new Set([...namedTickets, ...view.ticketWords.search(query, range)]);
  const tickets = [...ticketIds].map((id) => view.tickets.get(id));
  const others = view.triggerWords.search(query, range).filter((id) => !tickets.some(({ trigger }) => trigger === id));
  const triggers = [...new Set([...namedTriggers, ...others])];
  return {
    tickets: tickets.map((ticket) => toTicketRow(view, ticket)),
    triggers: triggers.map((id) => toTriggerRow(view, view.triggers.get(id))),
  };
}

function toTicketRow(view: View, ticket: Ticket): RecallResult["tickets"][number] {
  const { id, title, status, threads, createdAt } = ticket;
  return { id, title, status, threads, at: formatMinute(createdAt), digest: summariseResults(view, ticket) };
}

/** The summary uses only what the runtime has recorded, so it costs no model call and invents nothing. */
function summariseResults(view: View, { id, closure }: Ticket): string | undefined {
  const results = view.results.ofTicket(id);
  const last = results.at(-1);
  if (!last) return undefined;
  const summaries = new Set([results[0]?.summary, last.summary].flatMap((text) => (text ? toOneLine(text, 240) : [])));
  const paths = last.files.slice(0, MAX_FILES).map(({ path }) => toOneLine(path, 80));
  const others = last.files.length - paths.length;
  const { label, proven } = last.evidence;
  const changes = `Changed ${paths.join(", ")}${others > 0 ? ` and ${others} more` : ""} (${proven ? "proven" : label}).`;
  const ending = closure && `It was ${closure.how}${closure.commit ? `: commit ${closure.commit.slice(0, 12)}` : ""}.`;
  return [...summaries, paths.length > 0 && changes, ending].filter(Boolean).join(" ");
}

function toTriggerRow(view: View, trigger: Trigger): RecallResult["triggers"][number] {
  const { id, thread, at, text } = trigger;
  const from = describeAuthor(trigger);
  const tickets = view.evaluations.current(id).flatMap(({ ticket }) => ticket ?? []);
  const stranger = !isSenderAllowed(trigger) || undefined;
  const row = { id, thread, from, stranger, at: formatMinute(at), text: truncate(text, EXCERPT_CHARS) };
  return tickets.length > 0 ? { ...row, tickets } : row;
}

function toReplyRow({ kind, ticket, at, text, details }: Reply): RecallResult["replies"][number] {
  const excerpt = truncate([text, details].filter(Boolean).join("\n"), EXCERPT_CHARS * 2);
  return { kind, ticket: ticket ?? undefined, at: formatMinute(at), text: excerpt };
}

function formatMinute(at: number): string {
  return `${new Date(at).toISOString().slice(0, 16)}Z`;
}
