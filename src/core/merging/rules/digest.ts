import { countLinesForRule } from "../../../domain/merging/landing-rule";
import type { DigestEntry } from "../../../domain/merging/rule-reports";
import type { View } from "../../../store/view";

/** Lists what a person's rules have done since the person last dismissed the list, oldest first. */
export function listDigest(view: View, person: string): DigestEntry[] {
  const decisions = view.personDecisions.byRuleAfter(person, view.dismissedDigests.find(person)?.upTo ?? 0);
  return decisions.flatMap((decision) => {
    const { id, at, rule, action } = decision;
    const ticket = view.tickets.find(decision.ticket ?? "");
    if (!ticket || ticket.erased || rule === undefined || action === "queued") return [];
    const result = view.results.ofTicket(ticket.id).findLast((one) => one.at <= at);
    const line = { ticket: ticket.id, title: ticket.title, lines: countLinesForRule(result?.files ?? []) };
    return { id, at, rule, ...line, state: findState(view, ticket.id, action), pull: ticket.publishing?.pull };
  });
}

/** No rule lands a ticket again after an undo, so the undo can only be of this landing. */
function findState(view: View, ticket: string, action: string): DigestEntry["state"] {
  if (action === "readied") return "ready";
  return view.involvement.ofTicket(ticket).interventions.includes("undone") ? "undone" : "landed";
}
