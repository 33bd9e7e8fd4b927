import type { Client } from "@temporalio/client";
import { Listeners } from "../../lib/listeners";
import { runPeriodically } from "../../lib/loops";
import type { Clock } from "../../ports/clock";

const PROBE_INTERVAL_MS = 2000;
const PROBE_TIMEOUT_MS = 5000;

/** Whether Temporal answers. Its client retries for minutes before a waiting call fails, so this asks by itself. */
export class TemporalHealth {
  private readonly changes = new Listeners<void>();
  readonly onChange = this.changes.add;
  isDown = false;

  constructor({ client, clock, signal }: { client: Client; clock: Clock; signal: AbortSignal }) {
    const probe = (): Promise<unknown> =>
      client.withDeadline(clock.now() + PROBE_TIMEOUT_MS, () => client.workflowService.getSystemInfo({}));
    void runPeriodically(
      { ms: PROBE_INTERVAL_MS, clock, alert: (problem) => this.set(problem !== undefined) },
      signal,
      async () => {
        await probe();
      },
    );
  }

  private set(isDown: boolean): void {
    if (isDown === this.isDown) return;
    this.isDown = isDown;
    this.changes.emit();
  }
}
