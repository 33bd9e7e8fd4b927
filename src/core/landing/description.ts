import type { Result } from "../../domain/evidence";
import { phrasesFor } from "../../domain/phrases";
import { filesAndChecks, paragraphs, verdictLine } from "../../domain/report";
import { shortId, type Ticket } from "../../domain/ticket";
import type { Trigger } from "../../domain/trigger";

/** What the runtime saw comes first, where no words of a model can stand in for it. `results` are oldest first. */
export function describePull(ticket: Ticket, origin: Trigger, results: Result[], { files, evidence }: Result): string {
  const phrases = phrasesFor(ticket.request);
  return paragraphs(
    `**${verdictLine(evidence, phrases)}**`,
    `Superagent ${shortId(ticket.id)}${origin.url ? ` · ${origin.url}` : ""}`,
    filesAndChecks(files, evidence, phrases),
    ...new Set(results.flatMap(({ summary, details }) => [summary, details])),
  );
}
