import type { Completion } from "../../domain/sessions/model";
import type { Alert } from "../../lib/loops";
import type { Clock } from "../../ports/clock";
import { type Model, ModelError, type ModelRequest } from "../../ports/model";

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
/** How far the wall clock must run ahead of the waking one to show that the machine slept. */
const SLEEP_THRESHOLD_MS = 5000;

/** Retries with backoff. `current` is asked at each attempt, so a call that is failing picks up mended settings. */
export function withModelRetries(current: () => Model, clock: Clock, alert: Alert): Model {
  const timeAsleep = (): number => clock.now() - clock.awakeMs();
  return {
    findSetupProblem: () => current().findSetupProblem(),
    async complete(request: ModelRequest, signal: AbortSignal): Promise<Completion> {
      const failures = new Map<ModelError["kind"], number>();
      try {
        for (let attempt = 0; ; attempt++) {
          const asleepBefore = timeAsleep();
          try {
            return await current().complete(request, signal);
          } catch (error) {
            if (!(error instanceof ModelError) || MAX_RETRIES[error.kind] === 0) throw error;
            const slept = timeAsleep() - asleepBefore > SLEEP_THRESHOLD_MS;
            const count = (failures.get(error.kind) ?? 0) + (slept ? 0 : 1);
            failures.set(error.kind, count);
            if (count > MAX_RETRIES[error.kind])
              throw error.kind === "unreachable" ? new ModelError("setup", error.message) : error;
            alert(`${error.message} Superagent is trying again.`);
            await clock.sleep(retryDelayMs(attempt, error), signal);
            signal.throwIfAborted();
          }
        }
      } finally {
        if (failures.size > 0) alert(undefined);
      }
    },
  };
}

/** The jitter keeps Workers that failed together from coming back together. */
function retryDelayMs(attempt: number, { retryAfterMs = 0 }: ModelError): number {
  const backoff = Math.min(FIRST_DELAY_MS * 2 ** attempt, MAX_DELAY_MS) * (0.75 + Math.random() / 4);
  return Math.max(backoff, Math.min(retryAfterMs, MAX_RETRY_AFTER_MS));
}
