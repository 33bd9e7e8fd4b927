import type { Result } from "../../domain/evidence";
import { phrasesFor } from "../../domain/phrases";
import { filesAndChecks, paragraphs, verdictLine } from "../../domain/report";
import { oneLine } from "../../domain/text";
import { shortId, type Ticket } from "../../domain/ticket";
import type { Trigger } from "../../domain/trigger";

/**
 * The label comes first, where no words of a model can stand in for it, and names its commit, since later results
 * come as comments. `results` are oldest first.
 */
export function describePull(ticket: Ticket, origin: Trigger, results: Result[], { files, evidence }: Result): string {
  const phrases = phrasesFor(ticket.request);
  return paragraphs(
    `**${verdictLine(evidence, phrases)}** ${ticket.publishing?.tip?.commit}`,
    `Superagent ${shortId(ticket.id)} · ${origin.url ?? origin.channel}`,
    ...new Set(results.map(({ summary = "" }) => oneLine(summary, 600))),
    filesAndChecks(files, evidence, phrases),
    ...new Set(results.map(({ details }) => details)),
  );
}
