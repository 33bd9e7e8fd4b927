import { type Client, TerminatedFailure, WorkflowFailedError, WorkflowNotFoundError } from "@temporalio/client";
import { rootCause } from "@temporalio/common";
import { sessionId } from "../../domain/tickets/ticket";
import { type Alert, runOnEachWake } from "../../lib/loops";
import { WakeSignal } from "../../lib/wake-signal";
import type { Clock } from "../../ports/clock";
import type { WorkerRunner } from "../../ports/runner";
import type { View } from "../../store/view";
import { SIGNAL_NAMES, WORKFLOW_NAME, type WorkflowInput } from "../workflow-contract";
import type { DeviceRegistry } from "./device-registry";
import type { TemporalHealth } from "./temporal-health";

/** A workflow needs a loop to end itself, and a stop must not. */
const STOP_TIMEOUT_MS = 3000;

export interface TemporalRunnerDeps {
  client: Client;
  view: View;
  devices: DeviceRegistry;
  health: TemporalHealth;
  getQueueName: (device?: string) => string;
  clock: Clock;
  alert: Alert;
  /** Returns why a loop or the device gave the run up, if one did. */
  onEnd: (ticket: string) => string | undefined;
  /** Aborted when this hub stands down. The workflows go on. */
  signal: AbortSignal;
}

/** Has Temporal drive each Worker. A run that an earlier hub started is joined, not started again. */
export class TemporalRunner implements WorkerRunner {
  private readonly bells = new Map<
    string,
    { bell: WakeSignal; device: string; stop: AbortSignal; check: () => void }
  >();

  constructor(private readonly parts: TemporalRunnerDeps) {
    const notice = (): void => {
      for (const { bell, device, stop, check } of this.bells.values()) {
        if (stop.aborted || parts.devices.isOffline(device)) bell.notify();
        check();
      }
    };
    parts.devices.onChange(notice);
    parts.health.onChange(notice);
  }

  async run(ticket: string, stop: AbortSignal): Promise<void> {
    const { client, view, devices, health, getQueueName: queueOf, clock, alert, onEnd, signal } = this.parts;
    const { device, movedAt } = view.tickets.get(ticket);
    // It was running on one machine when its store was moved.
    if (!device) return;
    const workflowId = sessionId(ticket);
    const start: WorkflowInput = { ticket, run: movedAt, deviceQueue: queueOf(device) };
    const handle = client.workflow.getHandle(workflowId);
    const [bell, ended] = [new WakeSignal(), new AbortController()];
    const watching = AbortSignal.any([signal, ended.signal]);
    let failure: string | undefined;
    let started = false;

    const watch = async (): Promise<void> => {
      const options = { workflowId, taskQueue: queueOf(), args: [start] };
      await client.workflow.start(WORKFLOW_NAME, { ...options, workflowIdConflictPolicy: "USE_EXISTING" });
      alert(undefined);
      started = true;
      // An earlier hub may have died before it passed a message on.
      bell.notify();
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
        await handle.signal(stop.aborted ? SIGNAL_NAMES.stop : SIGNAL_NAMES.message);
        if (!isEnded) return;
        await clock.sleep(STOP_TIMEOUT_MS, watching);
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
    stop.addEventListener("abort", bell.notify);
    stop.addEventListener("abort", check);
    // Both are only done again while Temporal itself cannot be reached.
    const unreachable: Alert = (message) => message && !health.isDown && alert(`Temporal does not answer: ${message}`);
    await client.withAbortSignal(watching, () =>
      Promise.all([
        runOnEachWake({ bell: new WakeSignal(), clock, alert: unreachable }, watching, watch),
        runOnEachWake({ bell, clock, alert: unreachable }, watching, tell),
      ]),
    );
    this.bells.delete(ticket);
    failure = onEnd(ticket) ?? failure;
    if (failure !== undefined) throw new Error(failure);
  }

  wake(ticket: string): void {
    this.bells.get(ticket)?.bell.notify();
  }
}
