import type { PullRequest } from "../../domain/merging/pull-request";
import type { Ticket } from "../../domain/tickets/ticket";
import type { Clock } from "../../ports/clock";
import type { Forge } from "../../ports/forge";
import type { RemoteRepository } from "../../ports/remote";
import type { TicketFilesDeps } from "../merging/owner-side/ticket-files";

export interface PullRequestDeps extends TicketFilesDeps {
  clock: Clock;
  remote: (ticket: Ticket) => RemoteRepository;
  /** The owner and name in the remote's address. Undefined if that is a folder. */
  remotePath: () => Promise<string | undefined>;
  /** That forge, or else whichever there is. Undefined if the settings have none; rejects if it is down. */
  forge: (name?: PullRequest["channel"]) => Promise<Forge | undefined>;
  secrets: () => string[];
  /** Those in the files that worktrees are given. */
  readSecrets: () => Promise<string[]>;
}

export async function requireForge({ forge }: PullRequestDeps, name: PullRequest["channel"]): Promise<Forge> {
  const found = await forge(name);
  if (!found) throw new Error(`The ${name} channel is no longer in the settings.`);
  return found;
}
