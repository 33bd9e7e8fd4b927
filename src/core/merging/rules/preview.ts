import { countLinesForRule, findRuleRefusal, RuleRefusal, type RuleTerms } from "../../../domain/merging/landing-rule";
import { PastOutcome, type RulePreview } from "../../../domain/merging/rule-reports";
import { wasSentBack } from "../../../domain/tickets/involvement";
import type { Ticket } from "../../../domain/tickets/ticket";
import type { View } from "../../../store/view";
import { describeFirstResult } from "./subject";

const MAX_TICKETS = 500;

/** Judges each past ticket's first changes, because a rule would have landed those before anyone could object. */
export function previewRule(view: View, terms: RuleTerms, by: string): RulePreview {
  const { rows, older } = view.tickets.page({ limit: MAX_TICKETS });
  const landed: RulePreview["landed"] = [];
  const reasons: RuleRefusal[] = [];
  for (const ticket of rows.toReversed()) {
    const result = view.results.ofTicket(ticket.id).find(({ files }) => files.length > 0);
    if (!result) continue;
    const reason = findRuleRefusal({ ...terms, by, at: 0 }, describeFirstResult(view, ticket, result));
    const { id, title } = ticket;
    if (reason) reasons.push(reason);
    else landed.push({ ticket: id, title, lines: countLinesForRule(result.files), outcome: findOutcome(view, ticket) });
  }
  return {
    examined: landed.length + reasons.length,
    isPartial: older !== null,
    landed: PastOutcome.options.flatMap((outcome) => landed.filter((row) => row.outcome === outcome)),
    refused: RuleRefusal.options
      .map((reason) => ({ reason, count: reasons.filter((one) => one === reason).length }))
      .filter(({ count }) => count > 0),
  };
}

function findOutcome(view: View, { id, closure }: Ticket): PastOutcome {
  const { interventions } = view.involvement.ofTicket(id);
  if (closure?.how === "discarded") return "discarded";
  if (interventions.includes("undone")) return "undone";
  if (wasSentBack(interventions)) return "sentBack";
  if (interventions.includes("edited")) return "edited";
  return closure ? "merged" : "open";
}
