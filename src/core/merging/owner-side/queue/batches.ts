// What the owner does for the person's process while that lands a checked batch.
import type { CheckedBatch, QueuedLanding } from "../../../../domain/merging/queue";
import { UserError } from "../../../../lib/errors";
import type { Transaction } from "../../../../store/journal";
import type { View } from "../../../../store/view";
import type { LandingClaims } from "../landing-claims";
import { type TicketFilesDeps, withTicketLock } from "../ticket-files";
import { leaveQueue } from "./entries";
import { listReadyBatches } from "./status";

export type BatchName = Pick<CheckedBatch, "id" | "checkout">;

export function requireReadyBatch(view: View, name: BatchName): CheckedBatch {
  const batch = findBatch(view, name);
  if (batch) return batch;
  throw new UserError("The batch can no longer land, because its branch or one of its tickets has changed meanwhile.");
}

function findBatch(view: View, { id, checkout }: BatchName): CheckedBatch | undefined {
  return listReadyBatches(view).find((batch) => batch.id === id && batch.checkout === checkout);
}

export async function claimBatch(deps: TicketFilesDeps & { claims: LandingClaims }, name: BatchName): Promise<void> {
  const { view } = deps.journal;
  await removeEditedEntries(deps, requireReadyBatch(view, name).steps);
  for (const { ticket, commit } of requireReadyBatch(view, name).steps)
    deps.claims.claim(view.tickets.get(ticket), commit, name.checkout);
}

/** Edits by hand reach no journal, so they are looked for before a batch is checked, and again before it lands. */
export async function removeEditedEntries(
  { journal, branches }: TicketFilesDeps,
  landings: QueuedLanding[],
): Promise<void> {
  for (const { ticket, commit } of landings) {
    await withTicketLock(journal, ticket, async () => {
      const tip = journal.view.mergeQueue.find(ticket) && (await branches.commitWorktree(ticket));
      if (tip === undefined || tip === commit) return;
      const text = "Its files were edited by hand. Have it checked again, or merge it alone.";
      await journal.commit(({ view, emit }) => emit(...leaveQueue(view, ticket, "edited", text)));
    });
  }
}

/** Halves a batch that the person's git hooks have refused, until the one ticket at fault is left. */
export function splitRefusedBatch({ view, emit }: Transaction, name: BatchName, reason: string): void {
  const steps = findBatch(view, name)?.steps ?? [];
  for (const { ticket } of steps) {
    if (steps.length === 1) emit(...leaveQueue(view, ticket, "refused", reason));
    else emit({ type: "queue.split", ticket, maxBatchSize: Math.ceil(steps.length / 2) });
  }
}
