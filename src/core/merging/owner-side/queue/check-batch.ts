import type { JournalEvent } from "../../../../domain/event";
import type { BatchObstacle } from "../../../../domain/merging/queue-checks";
import { truncateMiddle } from "../../../../lib/text";
import type { BatchChecker } from "../../../../ports/batch-checker";
import type { View } from "../../../../store/view";
import type { TicketFilesDeps } from "../ticket-files";
import { removeEditedEntries } from "./batches";
import { findCulprits } from "./bisect";
import { BatchObstacleError, DeviceTrials } from "./device-trials";
import { askForPermission, raiseLandingNeed } from "./needs";
import { type EntryGroup, isStillQueued } from "./next-work";

const MAX_FAILURE_LENGTH = 20_000;

export interface CheckBatchDeps extends TicketFilesDeps {
  batches: BatchChecker;
  /** Returns the values that no stored output may show. */
  readSecrets: () => Promise<string[]>;
}

/** Checks a batch, and records what may land and what goes back. Nothing is recorded if the batch has changed by then. */
export async function checkBatch(deps: CheckBatchDeps, group: EntryGroup, signal: AbortSignal): Promise<void> {
  const { journal } = deps;
  await removeEditedEntries(deps, group.entries);
  if (!isStillQueued(journal.view, group)) return;
  const outcome = await judgeBatch(deps, group, signal).catch((error: unknown) => {
    if (error instanceof BatchObstacleError) return error.obstacle;
    throw error;
  });
  await journal.commitWithRetry(({ view, emit }) => {
    if (!isStillQueued(view, group)) return;
    emit(...(Array.isArray(outcome) ? outcome : reportObstacle(view, group, outcome)));
  }, signal);
}

async function judgeBatch(
  { journal, batches, readSecrets }: CheckBatchDeps,
  group: EntryGroup,
  signal: AbortSignal,
): Promise<JournalEvent[]> {
  const trials = new DeviceTrials({ view: journal.view, batches, secrets: await readSecrets(), signal }, group);
  const { passing, culprits } = await findCulprits(group.entries, trials);
  const rejections = culprits.map(({ item, failure, clashesWith }): JournalEvent => {
    const text = failure && truncateMiddle(failure, MAX_FAILURE_LENGTH, "[…]");
    return { type: "queue.rejected", ticket: item.ticket, rejection: { failure: text, after: clashesWith?.ticket } };
  });
  const steps = await trials.combine(passing);
  const batch = steps.at(-1)?.commit;
  if (batch === undefined) return rejections;
  const tickets = passing.map(({ ticket }) => ticket);
  await batches.keep(tickets, batch);
  const places = steps.map(({ tree, lockfiles }, index): JournalEvent => {
    const step = { batch, head: group.head, index, size: steps.length, tree, lockfiles };
    return { type: "queue.checked", ticket: tickets[index] ?? "", step };
  });
  return [...places, ...rejections];
}

function reportObstacle(view: View, { ticket, head, entries }: EntryGroup, obstacle: BatchObstacle): JournalEvent[] {
  if (obstacle.kind === "asked") return askForPermission(view, entries, obstacle.permission);
  const { reason } = obstacle;
  const stalls = entries.map(({ ticket }): JournalEvent => ({ type: "queue.stalled", ticket, head, reason }));
  return [...stalls, ...raiseLandingNeed(view, ticket, reason)];
}
