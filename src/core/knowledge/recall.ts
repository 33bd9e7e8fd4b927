import type { RecallQuery, Recollection } from "../../domain/recall";
import type { Reply } from "../../domain/reply";
import { clip, oneLine } from "../../domain/text";
import type { Ticket } from "../../domain/ticket";
import { authorOf, isAllowed, type Trigger } from "../../domain/trigger";
import type { View } from "../../store/view";

const MAX_ROWS = 10;
const MAX_MATCHES = 6;
const MAX_FILES = 6;
const EXCERPT = 400;
const WHOLE = 8000;
const DAY_MS = 86_400_000;
/** Its first four digits or more, also in the name of its branch or its session. */
const TICKET_ID = /\b[\da-f]{4,12}\b/gi;
const TRIGGER_ID = /\bT\d+\b/gi;

export function recall(view: View, query: RecallQuery): Recollection {
  const id = query.id?.trim();
  return { tickets: [], triggers: [], replies: [], ...(id ? byId(view, id) : byWords(view, query)) };
}

/** The same, as a model is told it. */
export function recallText(view: View, query: RecallQuery): string {
  const parts = Object.entries(recall(view, query)).filter(([, rows]) => rows.length > 0);
  return parts.length > 0 ? JSON.stringify(Object.fromEntries(parts)) : "Nothing was found.";
}

function byId(view: View, id: string): Partial<Recollection> {
  const trigger = view.triggers.find(id.toUpperCase());
  if (trigger) {
    const reason = view.evaluations
      .current(trigger.id)
      .map((one) => `${one.action}: ${one.reason}`)
      .join(" ");
    return { triggers: [{ ...message(view, trigger), text: clip(trigger.text, WHOLE), reason }] };
  }
  const named = view.tickets.withPrefix(id);
  if (named.length === 1 && named[0]) return wholeTicket(view, named[0]);
  return {
    tickets: [...named, ...view.tickets.inThread(id).slice(-MAX_ROWS)].map((ticket) => heading(view, ticket)),
    triggers: messages(view, view.triggers.newestInThread(id, MAX_ROWS)),
    replies: replies(view, "thread", id),
  };
}

function wholeTicket(view: View, ticket: Ticket): Recollection {
  const { id, scope, branch, specialist, request, after, follows, handedOver } = ticket;
  const later = view.tickets.linkingTo(ticket, MAX_ROWS);
  const linked = [...new Set([after, follows, handedOver, ...later.map((one) => one.id)])].filter(
    (one) => one !== null,
  );
  const more = { scope, linked, branch: (!ticket.closure && branch) || undefined, specialist: specialist ?? undefined };
  return {
    tickets: [{ ...heading(view, ticket), request: clip(request, WHOLE), ...more }],
    triggers: messages(view, view.triggers.newestOfTicket(id, MAX_ROWS)),
    replies: replies(view, "ticket", id),
  };
}

function byWords(view: View, { query = "", since, until }: RecallQuery): Partial<Recollection> {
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
    tickets: tickets.map((ticket) => heading(view, ticket)),
    triggers: triggers.map((id) => message(view, view.triggers.get(id))),
  };
}

function heading(view: View, ticket: Ticket): Recollection["tickets"][number] {
  const { id, title, status, threads, createdAt } = ticket;
  return { id, title, status, threads, at: time(createdAt), digest: digest(view, ticket) };
}

/** What came of a ticket. It is made of what the runtime has recorded, so it costs no model call and invents nothing. */
function digest(view: View, { id, closure }: Ticket): string | undefined {
  const results = view.results.ofTicket(id);
  const last = results.at(-1);
  if (!last) return undefined;
  const summaries = new Set([results[0]?.summary, last.summary].flatMap((text) => (text ? oneLine(text, 240) : [])));
  const paths = last.files.slice(0, MAX_FILES).map(({ path }) => oneLine(path, 80));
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

function messages(view: View, newest: Trigger[]): Recollection["triggers"] {
  return newest.reverse().map((trigger) => message(view, trigger));
}

function message(view: View, trigger: Trigger): Recollection["triggers"][number] {
  const { id, thread, at, text } = trigger;
  const from = authorOf(trigger);
  const tickets = view.evaluations.current(id).flatMap(({ ticket }) => ticket ?? []);
  const stranger = !isAllowed(trigger) || undefined;
  return {
    id,
    thread,
    from,
    stranger,
    at: time(at),
    text: clip(text, EXCERPT),
    ...(tickets.length > 0 && { tickets }),
  };
}

function replies(view: View, column: "ticket" | "thread", key: string): Recollection["replies"] {
  const row = ({ kind, ticket, at, text, details }: Reply): Recollection["replies"][number] => ({
    kind,
    ticket: ticket ?? undefined,
    at: time(at),
    text: clip([text, details].filter(Boolean).join("\n"), EXCERPT * 2),
  });
  return view.replies.newestOf(column, key, MAX_ROWS).reverse().map(row);
}

function time(at: number): string {
  return `${new Date(at).toISOString().slice(0, 16)}Z`;
}
