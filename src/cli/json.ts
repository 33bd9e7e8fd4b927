import type { Evaluation } from "../domain/messages/evaluation";
import type { Trigger } from "../domain/messages/trigger";
import type { Reply } from "../domain/replies/reply";
import type { Spend } from "../domain/sessions/spend";
import type { Ticket } from "../domain/tickets/ticket";

// What --json prints. Programs depend on these fields: add to them, and never rename or remove one.

export function triggerToJson({ id, thread, text, status, channel, from, at, attachments }: Trigger): object {
  return {
    id,
    thread,
    text,
    status,
    channel,
    from,
    at: toIsoTime(at),
    attachments: attachments?.map(({ name }) => name),
  };
}

export function evaluationToJson({ trigger, action, by, person, reason, ticket, at }: Evaluation): object {
  return { trigger, action, by, person, reason, ticket, at: toIsoTime(at) };
}

export function ticketToJson(ticket: Ticket): object {
  const { id, title, request, scope, status, reason, session, worktree, branch, evidence, threads, spend, createdAt } =
    ticket;
  return {
    id,
    title,
    request,
    scope,
    status,
    reason,
    waitsFor: describeTicketWait(ticket),
    session,
    worktree,
    branch,
    evidence,
    requester: ticket.requester,
    device: ticket.device,
    closure: ticket.closure,
    after: ticket.after,
    follows: ticket.follows,
    model: ticket.model,
    specialist: ticket.specialist,
    handedOver: ticket.handedOver,
    silent: ticket.silent,
    pull: ticket.publishing?.pull ?? null,
    pullProblem: ticket.publishing?.problem ?? null,
    threads,
    spend: { ...spend, cacheHitRate: cacheHitRate(spend) },
    subAgents: ticket.subAgents,
    createdAt: toIsoTime(createdAt),
  };
}

/** Null unless it has work ahead of it that it cannot do now. */
export function describeTicketWait({ status, reason, gated, stopping }: Ticket): string | null {
  if (stopping) return "It waits for its processes to end.";
  if (status === "queued") return gated ? "It waits for its base to be fetched." : "It waits for its turn.";
  if (status === "waiting") return reason ?? "It waits for an answer.";
  return status === "running" ? reason : null;
}

export function replyToJson({
  thread,
  ticket,
  kind,
  text,
  details,
  files,
  evidence,
  options,
  withheld,
  at,
}: Reply): object {
  return { thread, ticket, kind, text, details, files, evidence, options, withheld, at: toIsoTime(at) };
}

export function toIsoTime(at: number): string {
  return new Date(at).toISOString();
}

export function cacheHitRate({ cachedTokens, inputTokens }: Spend): number {
  return inputTokens > 0 ? cachedTokens / inputTokens : 0;
}
