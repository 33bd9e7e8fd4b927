import type { Trigger } from "../../domain/messages/trigger";
import { choosePhrases } from "../../domain/replies/phrases";
import { formatFilesAndChecks, formatVerdictLine } from "../../domain/replies/result-markdown";
import { shortId, type Ticket } from "../../domain/tickets/ticket";
import type { TicketResult } from "../../domain/verification/evidence";
import { joinParagraphs, toOneLine } from "../../lib/text";

/**
 * The label comes first, where no words of a model can stand in for it, and names its commit, since later results
 * come as comments. `results` are oldest first.
 */
export function describePullRequest(
  ticket: Ticket,
  origin: Trigger,
  results: TicketResult[],
  { files, evidence }: TicketResult,
): string {
  const phrases = choosePhrases(ticket.request);
  return joinParagraphs(
    `**${formatVerdictLine(evidence, phrases)}** ${ticket.publishing?.tip?.commit}`,
    `Superagent ${shortId(ticket.id)} · ${origin.url ?? origin.channel}`,
    ...new Set(results.map(({ summary = "" }) => toOneLine(summary, 600))),
    formatFilesAndChecks(files, evidence, phrases),
    ...new Set(results.map(({ details }) => details)),
  );
}
