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

/** A stopped workflow is terminated after this time. It needs a loop to end by itself, and there may be none. */
const STOP_TIMEOUT_MS = 3000;

interface TemporalRunnerDeps {
  temporal: Client;
  view: View;
  devices: DeviceRegistry;
  health: TemporalHealth;
  getQueueName: (deviceId?: string) => string;
  clock: Clock;
  alert: Alert;
  /** Returns why a loop or the device gave the run up, if one did. */
  onEnd: (ticket: string) => string | undefined;
  /** Aborted when this hub stops being the active one. The workflows keep running. */
  signal: AbortSignal;
}

/** Runs each Worker as a Temporal workflow. A run that an earlier hub started is joined, not started again. */
export class TemporalRunner implements WorkerRunner {
  private readonly runsByTicket = new Map<string, { wake: () => void; recheck: () => void }>();

  constructor(private readonly deps: TemporalRunnerDeps) {
    const recheckAll = (): void => this.runsByTicket.forEach(({ recheck }) => recheck());
    deps.devices.onChange(recheckAll);
    deps.health.onChange(recheckAll);
  }

  async run(ticket: string, stop: AbortSignal): Promise<void> {
    const { temporal, view, devices, health, getQueueName, clock } = this.deps;
    const { device, movedAt } = view.tickets.get(ticket);
    // A running ticket has no device if it was running on one machine when `move-up` copied its store.
    if (!device) return;
    const workflowId = sessionId(ticket);
    const workflow = temporal.workflow.getHandle(workflowId);
    const wakeSignal = new WakeSignal();
    const ended = new AbortController();
    const signal = AbortSignal.any([this.deps.signal, ended.signal]);
    let failure: string | undefined;
    let hasStarted = false;

    const startAndAwaitWorkflow = async (): Promise<void> => {
      const input: WorkflowInput = { ticket, run: movedAt, deviceQueue: getQueueName(device) };
      const options = { workflowId, taskQueue: getQueueName(), args: [input] };
      await temporal.workflow.start(WORKFLOW_NAME, { ...options, workflowIdConflictPolicy: "USE_EXISTING" });
      this.deps.alert(undefined);
      hasStarted = true;
      // An earlier hub may have died before it signalled a message.
      wakeSignal.notify();
      await workflow.result().catch((error: unknown) => {
        if (!(error instanceof WorkflowFailedError)) throw error;
        if (!(error.cause instanceof TerminatedFailure)) failure = rootCause(error.cause) ?? error.message;
      });
      ended.abort();
    };

    const signalWorkflow = async (): Promise<void> => {
      const hasDeviceStopped = stop.aborted && (await devices.endRun(device, ticket));
      if (!hasStarted) return;
      try {
        if (devices.isOffline(device)) {
          await workflow.terminate("Its device is offline.");
          return;
        }
        await workflow.signal(stop.aborted ? SIGNAL_NAMES.stop : SIGNAL_NAMES.message);
        if (!hasDeviceStopped) return;
        await clock.sleep(STOP_TIMEOUT_MS, signal);
        if (!signal.aborted) await workflow.terminate("It was stopped, and its processes are gone.");
      } catch (error) {
        if (!(error instanceof WorkflowNotFoundError)) throw error;
      }
    };

    // A stop does not wait for Temporal. The workflow ends by itself at its next step, which the hub refuses.
    const endIfTemporalIsDown = async (): Promise<void> => {
      if (!health.isDown) return;
      if (devices.isOffline(device) || (stop.aborted && (await devices.endRun(device, ticket)))) ended.abort();
    };

    const recheck = (): void => {
      if (stop.aborted || devices.isOffline(device)) wakeSignal.notify();
      void endIfTemporalIsDown();
    };
    this.runsByTicket.set(ticket, { wake: wakeSignal.notify, recheck });
    stop.addEventListener("abort", recheck);
    // Either task throws only when Temporal cannot be reached, and `runOnEachWake` then tries it again.
    const alert: Alert = (error) => error && !health.isDown && this.deps.alert(`Temporal does not answer: ${error}`);
    await temporal.withAbortSignal(signal, () =>
      Promise.all([
        runOnEachWake({ wakeSignal: new WakeSignal(), clock, alert }, signal, startAndAwaitWorkflow),
        runOnEachWake({ wakeSignal, clock, alert }, signal, signalWorkflow),
      ]),
    );
    this.runsByTicket.delete(ticket);
    failure = this.deps.onEnd(ticket) ?? failure;
    if (failure !== undefined) throw new Error(failure);
  }

  wake(ticket: string): void {
    this.runsByTicket.get(ticket)?.wake();
  }
}
