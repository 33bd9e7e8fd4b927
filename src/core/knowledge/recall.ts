import type { RecallQuery } from "../../domain/recall";
import type { Reply } from "../../domain/reply";
import { clip } from "../../domain/text";
import type { Ticket } from "../../domain/ticket";
import { isAllowed, type Trigger } from "../../domain/trigger";
import type { View } from "../../store/view";

const MAX_ROWS = 10;
const MAX_WORDS = 8;
const EXCERPT = 400;
const WHOLE = 8000;

/** Answers in JSON. Each answer holds the ids of its neighbours, so that a model can walk from one to the next. */
export function recall(view: View, { id, query }: RecallQuery): string {
  const found = id?.trim() ? byId(view, id.trim()) : byWords(view, query ?? "");
  return found ? JSON.stringify(found) : "Nothing was found.";
}

function byId(view: View, id: string): object | undefined {
  const trigger = view.triggers.find(id);
  if (trigger) {
    const evaluations = view.currentEvaluations(id).map(({ action, reason, ticket }) => ({ action, reason, ticket }));
    return { trigger: { ...message(trigger), text: clip(trigger.text, WHOLE), evaluations } };
  }
  const [ticket, ...others] = view.ticketsStartingWith(id);
  if (ticket && others.length === 0) {
    const { scope, branch, threads, trigger, request } = ticket;
    return {
      ticket: { ...heading(ticket), scope, branch, threads, trigger, request: clip(request, WHOLE) },
      replies: replies(view, "ticket", ticket.id),
    };
  }
  const triggers = view.triggers.where("thread = ? ORDER BY seq DESC LIMIT ?", id, MAX_ROWS).reverse();
  if (triggers.length === 0) return ticket && { tickets: [ticket, ...others].map(heading) };
  return {
    tickets: view.ticketsIn(id).slice(-MAX_ROWS).map(heading),
    triggers: triggers.map(message),
    replies: replies(view, "thread", id),
  };
}

function byWords(view: View, query: string): object | undefined {
  const words = JSON.stringify(query.split(/\s+/).filter(Boolean).slice(0, MAX_WORDS));
  const holdsAll = (text: string): string =>
    `NOT EXISTS (SELECT 1 FROM json_each(?) WHERE instr(lower(${text}), lower(value)) = 0) ORDER BY seq DESC LIMIT ${MAX_ROWS}`;
  const tickets = view.tickets.where(holdsAll("(body ->> 'title') || ' ' || (body ->> 'request')"), words);
  const triggers = view.triggers.where(holdsAll("body ->> 'text'"), words);
  return tickets.length + triggers.length > 0
    ? { tickets: tickets.map(heading), triggers: triggers.map(message) }
    : undefined;
}

function heading({ id, title, status, createdAt }: Ticket): object {
  return { id, title, status, at: time(createdAt) };
}

function message({ id, thread, from, sender, at, text }: Trigger): object {
  return { id, thread, from, stranger: !isAllowed({ sender }) || undefined, at: time(at), text: clip(text, EXCERPT) };
}

function replies(view: View, column: "ticket" | "thread", key: string): object[] {
  const row = ({ kind, at, text, details, files }: Reply): object => ({
    kind,
    at: time(at),
    text: clip([text, details].filter(Boolean).join("\n"), EXCERPT * 2),
    files: files?.slice(0, MAX_ROWS).map(({ path }) => path),
  });
  return view.replies.where(`${column} = ? ORDER BY seq DESC LIMIT ?`, key, MAX_ROWS).reverse().map(row);
}

function time(at: number): string {
  return `${new Date(at).toISOString().slice(0, 16)}Z`;
}
