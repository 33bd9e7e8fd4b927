import type { Clock } from "../../domain/clock";
import type { Forge, Pull, Remote } from "../../domain/forge";
import type { LandingParts } from "./commands";

export interface PullParts extends LandingParts {
  clock: Clock;
  remote: () => Remote;
  /** That forge, or else whichever there is. Undefined if the settings have none; throws if it is not connected. */
  forge: (name?: Pull["channel"]) => Forge | undefined;
  secrets: () => string[];
  /** Those in the files that worktrees are given. */
  readSecrets: () => Promise<string[]>;
}

export function forgeOf({ forge }: PullParts, name: Pull["channel"]): Forge {
  const found = forge(name);
  if (!found) throw new Error(`The ${name} channel is no longer in the settings.`);
  return found;
}
