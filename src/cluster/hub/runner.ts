import { type Client, TerminatedFailure, WorkflowFailedError, WorkflowNotFoundError } from "@temporalio/client";
import { rootCause } from "@temporalio/common";
import { Bell } from "../../domain/bell";
import type { Clock } from "../../domain/clock";
import type { Runner } from "../../domain/desk";
import { type Alert, loop } from "../../domain/loop";
import { sessionId } from "../../domain/ticket";
import type { View } from "../../store/view";
import { SIGNALS, type Start, WORKFLOW } from "../pointers";
import type { Devices } from "./devices";
import type { TemporalHealth } from "./temporal-health";

/** A workflow needs a loop to end itself, and a stop must not. */
const STOP_PATIENCE_MS = 3000;

export interface RunnerParts {
  client: Client;
  view: View;
  devices: Devices;
  health: TemporalHealth;
  queueOf: (device?: string) => string;
  clock: Clock;
  alert: Alert;
  /** Returns why a loop or the device gave the run up, if one did. */
  onEnd: (ticket: string) => string | undefined;
  /** Aborted when this hub stands down. The workflows go on. */
  signal: AbortSignal;
}

/** Has Temporal drive each Worker. A run that an earlier hub started is joined, not started again. */
export class TemporalRunner implements Runner {
  private readonly bells = new Map<string, { bell: Bell; device: string; stop: AbortSignal; check: () => void }>();

  constructor(private readonly parts: RunnerParts) {
    const notice = (): void => {
      for (const { bell, device, stop, check } of this.bells.values()) {
        if (stop.aborted || parts.devices.isOffline(device)) bell.ring();
        check();
      }
    };
    parts.devices.onChange(notice);
    parts.health.onChange(notice);
  }

  async run(ticket: string, stop: AbortSignal): Promise<void> {
    const { client, view, devices, health, queueOf, clock, alert, onEnd, signal } = this.parts;
    const { device, movedAt } = view.tickets.get(ticket);
    // It was running on one machine when its store was moved.
    if (!device) return;
    const workflowId = sessionId(ticket);
    const start: Start = { ticket, run: movedAt, deviceQueue: queueOf(device) };
    const handle = client.workflow.getHandle(workflowId);
    const [bell, ended] = [new Bell(), new AbortController()];
    const watching = AbortSignal.any([signal, ended.signal]);
    let failure: string | undefined;
    let started = false;

    const watch = async (): Promise<void> => {
      const options = { workflowId, taskQueue: queueOf(), args: [start] };
      await client.workflow.start(WORKFLOW, { ...options, workflowIdConflictPolicy: "USE_EXISTING" });
      alert(undefined);
      started = true;
      // An earlier hub may have died before it passed a message on.
      bell.ring();
      await handle.result().catch((error: unknown) => {
        if (!(error instanceof WorkflowFailedError)) throw error;
        if (!(error.cause instanceof TerminatedFailure)) failure = rootCause(error.cause) ?? error.message;
      });
      ended.abort();
    };
    const tell = async (): Promise<void> => {
      const isEnded = stop.aborted && (await devices.endRun(device, ticket));
      if (!started) return;
      try {
        if (devices.isOffline(device)) {
          await handle.terminate("Its device is offline.");
          return;
        }
        await handle.signal(stop.aborted ? SIGNALS.stop : SIGNALS.message);
        if (!isEnded) return;
        await clock.sleep(STOP_PATIENCE_MS, watching);
        if (!watching.aborted) await handle.terminate("It was stopped, and its processes are gone.");
      } catch (error) {
        if (!(error instanceof WorkflowNotFoundError)) throw error;
      }
    };

    // A stop does not wait for Temporal. The workflow ends by itself at its next step, which the hub refuses.
    const endWithoutTemporal = async (): Promise<void> => {
      if (health.isDown && (devices.isOffline(device) || (stop.aborted && (await devices.endRun(device, ticket)))))
        ended.abort();
    };
    const check = (): void => void endWithoutTemporal();

    this.bells.set(ticket, { bell, device, stop, check });
    stop.addEventListener("abort", bell.ring);
    stop.addEventListener("abort", check);
    // Both are only done again while Temporal itself cannot be reached.
    const unreachable: Alert = (message) => message && !health.isDown && alert(`Temporal does not answer: ${message}`);
    await client.withAbortSignal(watching, () =>
      Promise.all([
        loop({ bell: new Bell(), clock, alert: unreachable }, watching, watch),
        loop({ bell, clock, alert: unreachable }, watching, tell),
      ]),
    );
    this.bells.delete(ticket);
    failure = onEnd(ticket) ?? failure;
    if (failure !== undefined) throw new Error(failure);
  }

  wake(ticket: string): void {
    this.bells.get(ticket)?.bell.ring();
  }
}
