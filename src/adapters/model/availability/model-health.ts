import type { Clock } from "../../../ports/clock";
import type { ModelError } from "../../../ports/model";

const FIRST_DELAY_MS = 1000;
const MAX_DELAY_MS = 30_000;
const MAX_RETRY_AFTER_MS = 300_000;
/** If no call has come to probe an outage for this long, nothing is known of it any more. */
const FORGET_AFTER_MS = 300_000;

export function retryDelayMs(earlierFailures: number, { retryAfterMs = 0 }: ModelError): number {
  const backoffMs = Math.min(FIRST_DELAY_MS * 2 ** earlierFailures, MAX_DELAY_MS);
  return Math.max(backoffMs, Math.min(retryAfterMs, MAX_RETRY_AFTER_MS));
}

/** `since` is a date. The other times are those of `Clock.awakeMs`, so that a machine's sleep is no outage. */
interface Downtime {
  since: number;
  reason: string;
  startMs: number;
  failedProbes: number;
  nextProbeMs: number;
  /** The end of the wait that the provider has asked for. */
  retryAfterEndMs: number;
  fallbackProblem?: string;
}

/** Whether one model of a provider answers. Models are told apart, because one can be overloaded while the rest work. */
export class ModelHealth {
  successes = 0;
  /** Counts requests that have failed, however often each has. */
  failedRequests = 0;
  isProbing = false;
  private lastDowntime: Downtime | undefined;

  constructor(private readonly clock: Clock) {}

  /** Lasts from a failure to the next success. */
  get downtime(): Downtime | undefined {
    const { lastDowntime, isProbing, clock } = this;
    const isStale = lastDowntime && !isProbing && clock.awakeMs() > lastDowntime.nextProbeMs + FORGET_AFTER_MS;
    return isStale ? undefined : lastDowntime;
  }

  get acceptsCall(): boolean {
    const { downtime } = this;
    return !downtime || (!this.isProbing && this.clock.awakeMs() >= downtime.nextProbeMs);
  }

  recordSuccess(): void {
    this.successes++;
    if (!this.isAskedToWait()) this.lastDowntime = undefined;
  }

  /** Only a failed probe lengthens the delay, so calls that fail together count as one. */
  recordFailure(error: ModelError, isProbe: boolean): void {
    const nowMs = this.clock.awakeMs();
    const downtime = (this.lastDowntime = this.downtime ?? {
      since: this.clock.now(),
      reason: error.message,
      startMs: nowMs,
      failedProbes: 0,
      nextProbeMs: 0,
      retryAfterEndMs: 0,
    });
    if (isProbe) downtime.failedProbes++;
    downtime.nextProbeMs = Math.max(downtime.nextProbeMs, nowMs + retryDelayMs(downtime.failedProbes, error));
    if (isProbe || error.retryAfterMs) downtime.retryAfterEndMs = nowMs + (error.retryAfterMs ?? 0);
  }

  skipBackoff(): void {
    const { downtime } = this;
    if (downtime && !this.isAskedToWait()) downtime.nextProbeMs = Math.min(downtime.nextProbeMs, this.clock.awakeMs());
  }

  private isAskedToWait(): boolean {
    const { retryAfterEndMs = 0, nextProbeMs = 0 } = this.downtime ?? {};
    return this.clock.awakeMs() < Math.min(retryAfterEndMs, nextProbeMs);
  }
}
