import type { Client } from "@temporalio/client";
import type { Clock } from "../../domain/clock";
import { Listeners } from "../../domain/listeners";
import { every } from "../../domain/loop";

const PROBE_MS = 2000;
const DEADLINE_MS = 5000;

/** Whether Temporal answers. Its client retries for minutes before a waiting call fails, so this asks by itself. */
export class TemporalHealth {
  private readonly changes = new Listeners<void>();
  readonly onChange = this.changes.add;
  isDown = false;

  constructor({ client, clock, signal }: { client: Client; clock: Clock; signal: AbortSignal }) {
    const probe = (): Promise<unknown> =>
      client.withDeadline(clock.now() + DEADLINE_MS, () => client.workflowService.getSystemInfo({}));
    void every({ ms: PROBE_MS, clock, alert: (problem) => this.set(problem !== undefined) }, signal, async () => {
      await probe();
    });
  }

  private set(isDown: boolean): void {
    if (isDown === this.isDown) return;
    this.isDown = isDown;
    this.changes.tell();
  }
}
