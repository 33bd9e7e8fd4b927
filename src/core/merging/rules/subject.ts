// Gathers from the view what a landing rule needs to know of a ticket.
import type { RuleSubject } from "../../../domain/merging/landing-rule";
import { mayBeFromStranger } from "../../../domain/messages/trigger";
import type { Ticket } from "../../../domain/tickets/ticket";
import type { TicketResult } from "../../../domain/verification/evidence";
import { isStartedByStranger, listLineage } from "../../../store/lineage";
import type { View } from "../../../store/view";
import { findOpenDependency } from "../owner-side/queue/status";

/** Returns undefined unless the ticket is done and has changes that wait to land. */
export function describeWaitingResult(view: View, id: string): RuleSubject | undefined {
  const ticket = view.tickets.get(id);
  const result = view.results.latest(id);
  if (ticket.status !== "done" || ticket.stopping || !result?.files.length) return undefined;
  const dependency = findOpenDependency(view, id);
  return {
    result,
    ...describeSources(view, ticket, Infinity),
    interventions: view.involvement.ofTicket(id).interventions,
    waitsForAnother: dependency !== undefined && !view.mergeQueue.find(dependency.id),
  };
}

/** Describes a ticket as it was when it delivered its first changes. */
export function describeFirstResult(view: View, ticket: Ticket, result: TicketResult): RuleSubject {
  return { result, ...describeSources(view, ticket, result.at), interventions: [], waitsForAnother: false };
}

function describeSources(view: View, ticket: Ticket, until: number): Pick<RuleSubject, "authors" | "outsider"> {
  const tickets = listLineage(view, ticket);
  const origins = tickets.map(({ trigger }) => view.triggers.get(trigger));
  const given = view.triggers.evaluatedFor(tickets.map(({ id }) => id));
  const messages = [...origins, ...given.filter(({ at }) => at <= until)];
  const hasStranger = messages.some(mayBeFromStranger) || isStartedByStranger(view, ticket);
  const hasQuote = messages.some(({ background }) => background !== undefined);
  return {
    // Only a team's tickets have a device.
    authors: ticket.device === null ? undefined : messages.map(({ from }) => from),
    outsider: hasStranger ? "stranger" : hasQuote ? "quoted" : undefined,
  };
}
