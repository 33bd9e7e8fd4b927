import type { Ticket } from "../../domain/ticket";
import type { MergingParts } from "./parts";

/** The values that a discarded ticket gave to settings are no longer held, so the person is free to choose the same. */
export async function dropHeldSettings({ owner, checkout }: MergingParts, { id }: Ticket): Promise<void> {
  for (const { base, files, evidence } of await owner.results(id)) {
    // In a team, only the clones that have the commit have held anything.
    if (!evidence.changedSettings || base.kind === "empty" || !(await checkout.commits.resolve(evidence.commit)))
      continue;
    await checkout.dropHolds(await checkout.changedSettings(base.commit, evidence.commit, files));
  }
}
