// What --json prints. Programs depend on these fields: add to them, and never rename or remove one.

import type { Evaluation } from "../domain/messages/evaluation";
import type { Trigger } from "../domain/messages/trigger";
import type { Reply } from "../domain/replies/reply";
import { isReviewer } from "../domain/review/review";
import type { Spend } from "../domain/sessions/spend";
import { sessionId, type Ticket } from "../domain/tickets/ticket";

export function pickFields<T, Key extends keyof T>(source: T, ...keys: Key[]): Pick<T, Key> {
  return Object.fromEntries(keys.map((key) => [key, source[key]])) as Pick<T, Key>;
}

export function toIsoTime(epochMs: number): string {
  return new Date(epochMs).toISOString();
}

export function withIsoTime(row: { at: number }): object {
  return { ...row, at: toIsoTime(row.at) };
}

export function triggerToJson(trigger: Trigger): object {
  const fields = pickFields(trigger, "id", "thread", "text", "status", "channel", "from", "at");
  return { ...withIsoTime(fields), attachments: trigger.attachments?.map(({ name }) => name) };
}

export function evaluationToJson(evaluation: Evaluation): object {
  return withIsoTime(pickFields(evaluation, "trigger", "action", "by", "person", "reason", "ticket", "at"));
}

export function replyToJson(reply: Reply): object {
  const { thread, ticket, kind, text, details, files, evidence, review, options, withheld, at } = reply;
  return { thread, ticket, kind, text, details, files, evidence, review, options, withheld, at: toIsoTime(at) };
}

export function ticketToJson(ticket: Ticket): object {
  return {
    ...pickFields(ticket, "id", "title", "request", "scope", "status", "reason"),
    waitsFor: describeTicketWait(ticket),
    ...pickFields(ticket, "session", "worktree", "branch", "evidence", "requester", "device", "closure"),
    ...pickFields(ticket, "after", "follows", "model", "specialist", "handedOver", "silent"),
    agent: ticket.agent ?? null,
    review: ticket.review ?? null,
    pull: ticket.publishing?.pull ?? null,
    pullProblem: ticket.publishing?.problem ?? null,
    threads: ticket.threads,
    spend: { ...ticket.spend, cacheHitRate: getCacheHitRate(ticket.spend) },
    subAgents: ticket.subAgents.filter(({ id }) => !isReviewer(id)),
    reviewSessions: ticket.subAgents.filter(({ id }) => isReviewer(id)).map(({ id }) => sessionId(ticket.id, id)),
    createdAt: toIsoTime(ticket.createdAt),
  };
}

/** Says why a ticket with work left cannot do that work now. Returns null for any other ticket. */
export function describeTicketWait({ status, reason, gated, stopping }: Ticket): string | null {
  if (stopping) return "It waits for its processes to end.";
  if (status === "queued") return reason ?? (gated ? "It waits for its base to be fetched." : "It waits for its turn.");
  if (status === "waiting") return reason ?? "It waits for an answer.";
  return status === "running" ? reason : null;
}

export function getCacheHitRate({ cachedTokens, inputTokens }: Spend): number {
  return inputTokens > 0 ? cachedTokens / inputTokens : 0;
}
