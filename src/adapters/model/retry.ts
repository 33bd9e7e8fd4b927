import type { Completion } from "../../domain/sessions/model";
import { addSpend, NO_SPEND, type Spend } from "../../domain/sessions/spend";
import type { Alert } from "../../lib/loops";
import type { Clock } from "../../ports/clock";
import { type Model, ModelError, type ModelRequest } from "../../ports/model";
import { UnfinishedReplyError } from "./errors";

const MAX_RETRIES: Record<ModelError["kind"], number> = {
  setup: 0,
  rejected: 0,
  overflow: 0,
  unreachable: 3,
  transient: 6,
  offline: Infinity,
};
const FIRST_DELAY_MS = 1000;
const MAX_DELAY_MS = 30_000;
const MAX_RETRY_AFTER_MS = 300_000;
/** If the wall clock gains this much on the time awake during a call, the machine has slept. */
const SLEEP_THRESHOLD_MS = 5000;

/** Retries with backoff. `getModel` runs at each attempt, so a call that is failing picks up corrected settings. */
export function withModelRetries(getModel: () => Model, clock: Clock, alert: Alert): Model {
  const totalSleepMs = (): number => clock.now() - clock.awakeMs();
  return {
    findSetupProblem: () => getModel().findSetupProblem(),
    async complete(request: ModelRequest, signal: AbortSignal): Promise<Completion> {
      const failureCounts = new Map<ModelError["kind"], number>();
      const unfinishedSpends: Spend[] = [];
      try {
        for (let attempt = 0; ; attempt++) {
          const sleepBeforeMs = totalSleepMs();
          try {
            return unfinishedSpends.reduce(addCost, await getModel().complete(request, signal));
          } catch (error) {
            if (!(error instanceof ModelError) || MAX_RETRIES[error.kind] === 0) throw error;
            if (error instanceof UnfinishedReplyError) unfinishedSpends.push(error.spend);
            // A call that failed because the machine slept does not use up a retry.
            const hasSlept = totalSleepMs() - sleepBeforeMs > SLEEP_THRESHOLD_MS;
            const count = (failureCounts.get(error.kind) ?? 0) + (hasSlept ? 0 : 1);
            failureCounts.set(error.kind, count);
            if (count > MAX_RETRIES[error.kind])
              throw error.kind === "unreachable" ? new ModelError("setup", error.message) : error;
            alert(`${error.message} Superagent is trying again.`);
            await clock.sleep(retryDelayMs(attempt, error), signal);
            signal.throwIfAborted();
          }
        }
      } finally {
        if (failureCounts.size > 0) alert(undefined);
      }
    },
  };
}

/** The tokens are not added, because a Worker measures its context by those of the last reply. */
function addCost(completion: Completion, { costUsd, estimatedUsd }: Spend): Completion {
  return { ...completion, spend: addSpend(completion.spend, { ...NO_SPEND, costUsd, estimatedUsd }) };
}

/** The jitter keeps Workers that failed at the same time from retrying at the same time. */
function retryDelayMs(attempt: number, { retryAfterMs = 0 }: ModelError): number {
  const backoffMs = Math.min(FIRST_DELAY_MS * 2 ** attempt, MAX_DELAY_MS) * (0.75 + Math.random() / 4);
  return Math.max(backoffMs, Math.min(retryAfterMs, MAX_RETRY_AFTER_MS));
}
