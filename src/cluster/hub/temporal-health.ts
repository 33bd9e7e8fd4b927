import type { Client } from "@temporalio/client";
import { Listeners } from "../../lib/listeners";
import { type Alert, runPeriodically } from "../../lib/loops";
import type { Clock } from "../../ports/clock";

const PROBE_INTERVAL_MS = 2000;
const PROBE_TIMEOUT_MS = 5000;

/** Probes whether Temporal answers. Ordinary calls cannot show that, because its client retries them for minutes. */
export class TemporalHealth {
  private readonly changes = new Listeners<void>();
  readonly onChange = this.changes.add;
  isDown = false;

  constructor(temporal: Client, clock: Clock, signal: AbortSignal) {
    const alert: Alert = (problem) => {
      if (this.isDown === (problem !== undefined)) return;
      this.isDown = !this.isDown;
      this.changes.emit();
    };
    void runPeriodically({ intervalMs: PROBE_INTERVAL_MS, clock, alert }, signal, async () => {
      await temporal.withDeadline(clock.now() + PROBE_TIMEOUT_MS, () => temporal.workflowService.getSystemInfo({}));
    });
  }
}
