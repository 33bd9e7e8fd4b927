// Gathers from the view what a landing rule needs to know of a ticket.
import type { RuleSubject } from "../../../domain/merging/landing-rule";
import { isSenderAllowed, type Trigger } from "../../../domain/messages/trigger";
import { isUntrusted, type Ticket } from "../../../domain/tickets/ticket";
import { isFromFork } from "../../../domain/tickets/worktree";
import type { TicketResult } from "../../../domain/verification/evidence";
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
  // An investigation stops being silent once someone writes to it, and a ticket can be moved off a fork's commit.
  const hasStranger =
    messages.some(mayBeFromStranger) ||
    origins.some(({ investigable }) => investigable) ||
    tickets.some((one) => isUntrusted(one) || view.results.ofTicket(one.id).some(({ base }) => isFromFork(base)));
  const hasQuote = messages.some(({ background }) => background !== undefined);
  return {
    // Only a team's tickets have a device.
    authors: ticket.device === null ? undefined : messages.map(({ from }) => from),
    outsider: hasStranger ? "stranger" : hasQuote ? "quoted" : undefined,
  };
}

/** A message that was admitted came from a stranger, and a bot passes on what anyone has made it say. */
function mayBeFromStranger(trigger: Trigger): boolean {
  return !isSenderAllowed(trigger) || trigger.admitted === true || trigger.sender?.bot === true;
}

/** Returns the ticket, and every ticket whose words or files it has taken over. */
function listLineage(view: View, ticket: Ticket): Ticket[] {
  const lineage = new Map([[ticket.id, ticket]]);
  for (const { after, follows, handedOver } of lineage.values())
    for (const id of [after, follows, handedOver]) if (id !== null) lineage.set(id, view.tickets.get(id));
  return [...lineage.values()];
}
