import type { Clock } from "../../domain/clock";
import type { Forge, Pull, Remote } from "../../domain/forge";
import type { Ticket } from "../../domain/ticket";
import type { LandingParts } from "./commands";

export interface PullParts extends LandingParts {
  clock: Clock;
  remote: (ticket: Ticket) => Remote;
  /** The owner and name in the remote's address. Undefined if that is a folder. */
  remotePath: () => Promise<string | undefined>;
  /** That forge, or else whichever there is. Undefined if the settings have none; rejects if it is down. */
  forge: (name?: Pull["channel"]) => Promise<Forge | undefined>;
  secrets: () => string[];
  /** Those in the files that worktrees are given. */
  readSecrets: () => Promise<string[]>;
}

export async function forgeOf({ forge }: PullParts, name: Pull["channel"]): Promise<Forge> {
  const found = await forge(name);
  if (!found) throw new Error(`The ${name} channel is no longer in the settings.`);
  return found;
}
