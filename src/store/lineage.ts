import { mayBeFromStranger } from "../domain/messages/trigger";
import { isUntrusted, shortId, type Ticket } from "../domain/tickets/ticket";
import { isFromFork } from "../domain/tickets/worktree";
import { UserError } from "../lib/errors";
import type { View } from "./view";

/** Returns the ticket, and every ticket whose words or files it has taken over. */
export function listLineage(view: View, ticket: Ticket): Ticket[] {
  const lineage = new Map([[ticket.id, ticket]]);
  for (const { after, follows, handedOver } of lineage.values())
    for (const id of [after, follows, handedOver]) if (id !== null) lineage.set(id, view.tickets.get(id));
  return [...lineage.values()];
}

/** Whether a stranger's words or code began this ticket, or one that it builds on. */
export function isStartedByStranger(view: View, ticket: Ticket): boolean {
  return listLineage(view, ticket).some((one) => {
    const origin = view.triggers.get(one.trigger);
    // An investigation stops being silent once someone writes to it, and a ticket can be moved off a fork's commit.
    const wasUntrusted =
      origin.investigable === true || view.results.ofTicket(one.id).some(({ base }) => isFromFork(base));
    return mayBeFromStranger(origin) || isUntrusted(one) || wasUntrusted;
  });
}

/** Throws if this ticket, or one that builds on it, may not go to an outside agent. */
export function requireTrustedOrigin(view: View, ticket: Ticket): void {
  if (!isStartedByStranger(view, ticket)) return;
  throw new UserError(
    `The work of ticket ${shortId(ticket.id)} began with a stranger's words or code, so only Superagent's own Worker may go on with it.`,
  );
}
