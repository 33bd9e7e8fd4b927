import type { Ticket } from "../../../domain/tickets/ticket";
import type { LandingDeps } from "./deps";

/** Stops holding the values that a discarded ticket gave to settings, so that the person can choose the same values. */
export async function dropHeldSettings({ owner, checkout }: LandingDeps, { id }: Ticket): Promise<void> {
  for (const { base, files, evidence } of await owner.listResults(id)) {
    // In a team, only the clones that have the commit have held anything.
    if (!evidence.changedSettings || base.kind === "empty" || !(await checkout.commits.resolve(evidence.commit)))
      continue;
    await checkout.releaseHeldSettings(await checkout.findChangedSettings(base.commit, evidence.commit, files));
  }
}
