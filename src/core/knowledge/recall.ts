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
/** Its first four digits or more, also in the name of its branch or its session. */
const TICKET_ID = /\b[\da-f]{4,12}\b/gi;
const TRIGGER_ID = /\bT\d+\b/gi;

export function recallHistory(view: View, query: RecallQuery): RecallResult {
  const id = query.id?.trim();
  return { tickets: [], triggers: [], replies: [], ...(id ? recallById(view, id) : recallByWords(view, query)) };
}

/** The same, as a model is told it. */
export function recallForModel(view: View, query: RecallQuery): string {
  const parts = Object.entries(recallHistory(view, query)).filter(([, rows]) => rows.length > 0);
  return parts.length > 0 ? JSON.stringify(Object.fromEntries(parts)) : "Nothing was found.";
}

function recallById(view: View, id: string): Partial<RecallResult> {
  const trigger = view.triggers.find(id.toUpperCase());
  if (trigger) {
    const reason = view.evaluations
      .current(trigger.id)
      .map((one) => `${one.action}: ${one.reason}`)
      .join(" ");
    return { triggers: [{ ...toTriggerRow(view, trigger), text: truncate(trigger.text, FULL_TEXT_CHARS), reason }] };
  }
  const named = view.tickets.withPrefix(id);
  if (named.length === 1 && named[0]) return recallTicket(view, named[0]);
  return {
    tickets: [...named, ...view.tickets.inThread(id).slice(-MAX_ROWS)].map((ticket) => toTicketRow(view, ticket)),
    triggers: messages(view, view.triggers.newestInThread(id, MAX_ROWS)),
    replies: replies(view, "thread", id),
  };
}

function recallTicket(view: View, ticket: Ticket): RecallResult {
  const { id, scope, branch, specialist, request, after, follows, handedOver } = ticket;
  const later = view.tickets.linkingTo(ticket, MAX_ROWS);
  const linked = [...new Set([after, follows, handedOver, ...later.map((one) => one.id)])].filter(
    (one) => one !== null,
  );
  const more = { scope, linked, branch: (!ticket.closure && branch) || undefined, specialist: specialist ?? undefined };
  return {
    tickets: [{ ...toTicketRow(view, ticket), request: truncate(request, FULL_TEXT_CHARS), ...more }],
    triggers: messages(view, view.triggers.newestOfTicket(id, MAX_ROWS)),
    replies: replies(view, "ticket", id),
  };
}

function recallByWords(view: View, { query = "", since, until }: RecallQuery): Partial<RecallResult> {
  const within = {
    from: since ? Date.parse(since) : 0,
    to: until ? Date.parse(until) + DAY_MS - 1 : Number.MAX_SAFE_INTEGER,
    limit: MAX_MATCHES,
  };
  const isWithin = (at: number): boolean => at >= within.from && at <= within.to;
  const namedTickets = (query.match(TICKET_ID) ?? [])
    .slice(0, MAX_MATCHES)
    .flatMap((id) => view.tickets.withPrefix(id))
    .flatMap(({ id, createdAt, erased }) => (isWithin(createdAt) && !erased ? id : []));
  const namedTriggers = (query.match(TRIGGER_ID) ?? [])
    .slice(0, MAX_MATCHES)
    .flatMap((id) => view.triggers.find(id.toUpperCase()) ?? [])
    .flatMap(({ id, at }) => (isWithin(at) ? id : []));
  const ticketIds = new Set([...namedTickets, ...view.ticketWords.search(query, within)]);
  const tickets = [...ticketIds].map((id) => view.tickets.get(id));
  const others = view.triggerWords.search(query, within).filter((id) => !tickets.some(({ trigger }) => trigger === id));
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

/** What came of a ticket. It is made of what the runtime has recorded, so it costs no model call and invents nothing. */
function summariseResults(view: View, { id, closure }: Ticket): string | undefined {
  const results = view.results.ofTicket(id);
  const last = results.at(-1);
  if (!last) return undefined;
  const summaries = new Set([results[0]?.summary, last.summary].flatMap((text) => (text ? toOneLine(text, 240) : [])));
  const paths = last.files.slice(0, MAX_FILES).map(({ path }) => toOneLine(path, 80));
  const others = last.files.length - paths.length;
  const { label, proven } = last.evidence;
  return [
    ...summaries,
    paths.length > 0 &&
      `Changed ${paths.join(", ")}${others > 0 ? ` and ${others} more` : ""} (${proven ? "proven" : label}).`,
    closure && `It was ${closure.how}${closure.commit ? `: commit ${closure.commit.slice(0, 12)}` : ""}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

function messages(view: View, newest: Trigger[]): RecallResult["triggers"] {
  return newest.reverse().map((trigger) => toTriggerRow(view, trigger));
}

function toTriggerRow(view: View, trigger: Trigger): RecallResult["triggers"][number] {
  const { id, thread, at, text } = trigger;
  const from = describeAuthor(trigger);
  const tickets = view.evaluations.current(id).flatMap(({ ticket }) => ticket ?? []);
  const stranger = !isSenderAllowed(trigger) || undefined;
  return {
    id,
    thread,
    from,
    stranger,
    at: formatMinute(at),
    text: truncate(text, EXCERPT_CHARS),
    ...(tickets.length > 0 && { tickets }),
  };
}

function replies(view: View, column: "ticket" | "thread", key: string): RecallResult["replies"] {
  const row = ({ kind, ticket, at, text, details }: Reply): RecallResult["replies"][number] => ({
    kind,
    ticket: ticket ?? undefined,
    at: formatMinute(at),
    text: truncate([text, details].filter(Boolean).join("\n"), EXCERPT_CHARS * 2),
  });
  return view.replies.newestOf(column, key, MAX_ROWS).reverse().map(row);
}

function formatMinute(at: number): string {
  return `${new Date(at).toISOString().slice(0, 16)}Z`;
}
