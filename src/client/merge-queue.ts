// The person's side of the merge queue: saying yes to results, and landing the batches that the owner has checked.
import { systemClock } from "../adapters/clock";
import { rethrowGitErrorAs } from "../adapters/git/person-git";
import type { LandingProgress, QueueingOutcome } from "../core/merging/client-side/deps";
import { enqueueResults, type ShownResult } from "../core/merging/client-side/enqueue";
import { reportCheckoutToQueue } from "../core/merging/client-side/follow-queue";
import { landBatch } from "../core/merging/client-side/land-batch";
import type { CheckedBatch } from "../domain/merging/queue";
import { type Alert, runOnEachWake } from "../lib/loops";
import { WakeSignal } from "../lib/wake-signal";
import type { Connection } from "./connection";
import { createLandingDeps, openCheckout } from "./landing";

export type { QueueingOutcome, ShownResult };

/** Nothing announces a change to the checkout, so it is read this often while it has entries. */
const POLL_MS = { moving: 500, blocked: 2000 };

export interface QueueObserver {
  report: (progress: LandingProgress) => void;
  /** Is called once for each problem that the loop keeps retrying. */
  onProblem: (message: string) => void;
  /** Is called as a batch starts to land. `landed` resolves to whether it did, and never rejects. */
  onBatch?: (batch: CheckedBatch, landed: Promise<boolean>) => void;
}

/** Returns at once. With `immediately`, the checks do not wait for more results to follow. */
export async function queueLandings(
  connection: Connection,
  results: ShownResult[],
  { immediately = false } = {},
): Promise<QueueingOutcome> {
  const deps = await createLandingDeps(connection, () => undefined, new AbortController().signal);
  return enqueueResults(deps, results, immediately).catch(rethrowGitErrorAs("The tickets could not be queued"));
}

/** Lands the checkout's batches until the signal is aborted. A batch that is cut short by that stays in the queue. */
export async function landQueuedBatches(
  connection: Connection,
  { report, onProblem, onBatch }: QueueObserver,
  signal: AbortSignal,
): Promise<void> {
  const wakeSignal = new WakeSignal();
  const unsubscribe = connection.onChange(({ session }) => session ?? wakeSignal.notify());
  let lastProblem: string | undefined;
  const alert: Alert = (message) => {
    if (message && message !== lastProblem) onProblem(message);
    lastProblem = message;
  };
  const advance = async (): Promise<void> => {
    const checkout = (await openCheckout(connection))?.name;
    const status = checkout === undefined ? undefined : await connection.call("mergeQueue", { checkout });
    if (status && status.entries.length > 0) {
      const deps = await createLandingDeps(connection, report, signal);
      const batch = await reportCheckoutToQueue(deps, status);
      if (batch) {
        const landing = landBatch(deps, batch);
        onBatch?.(
          batch,
          landing.catch(() => false),
        );
        await landing;
      }
      wakeSignal.notify();
    }
    const isBlocked = status?.entries.length && status.entries.every(({ state }) => state === "blocked");
    await systemClock.sleep(isBlocked ? POLL_MS.blocked : POLL_MS.moving, signal);
  };
  await runOnEachWake({ wakeSignal, clock: systemClock, alert }, signal, () =>
    advance().catch(rethrowGitErrorAs("The merge queue could not go on")),
  );
  unsubscribe();
}
