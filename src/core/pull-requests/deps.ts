import type { JournalEvent } from "../../domain/event";
import type { PublishingState, PullRequest } from "../../domain/merging/pull-request";
import type { Ticket } from "../../domain/tickets/ticket";
import { updatePublishing } from "../../domain/tickets/ticket-events";
import type { TicketResult } from "../../domain/verification/evidence";
import type { Clock } from "../../ports/clock";
import type { Forge } from "../../ports/forge";
import type { RemoteRepository } from "../../ports/remote";
import type { Journal } from "../../store/journal";
import type { TicketFilesDeps } from "../merging/owner-side/ticket-files";

export interface PullRequestDeps extends TicketFilesDeps {
  clock: Clock;
  pollMs: () => number;
  openRemote: (ticket: Ticket) => RemoteRepository;
  /** Returns the "owner/name" in the git remote's address, or undefined if the remote is a folder. */
  remotePath: () => Promise<string | undefined>;
  /** Without a `name`, finds any forge. Resolves to undefined if none is configured, and rejects if it is down. */
  findForge: (name?: PullRequest["channel"]) => Promise<Forge | undefined>;
  secrets: () => string[];
  /** Reads the secrets in the ignored files, such as .env, that are copied into worktrees. */
  readSecrets: () => Promise<string[]>;
}

/** The context of one step that brings a ticket and its pull request into line. `result` is the ticket's latest. */
export interface SyncStep extends PullRequestDeps {
  forge: Forge;
  ticket: Ticket;
  result: TicketResult;
}

export async function requireForge({ findForge }: PullRequestDeps, name: PullRequest["channel"]): Promise<Forge> {
  const forge = await findForge(name);
  if (!forge) throw new Error(`The ${name} channel is no longer in the settings.`);
  return forge;
}

/** Commits the events that `decide` returns. The ticket is read again, as it may change during a network call. */
export function commitForTicket(
  journal: Journal,
  { id }: Ticket,
  decide: (ticket: Ticket) => JournalEvent[],
): Promise<void> {
  return journal.commit((transaction) => transaction.emit(...decide(transaction.view.tickets.get(id))));
}

export function recordPublishing(journal: Journal, ticket: Ticket, change: Partial<PublishingState>): Promise<void> {
  return commitForTicket(journal, ticket, (current) => [updatePublishing(current, change)]);
}
