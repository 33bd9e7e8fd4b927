import {
  ActivityCancellationType,
  type ActivityOptions,
  CancellationScope,
  condition,
  continueAsNew,
  defineSignal,
  isCancellation,
  proxyActivities,
  rootCause,
  setHandler,
  workflowInfo,
} from "@temporalio/workflow";
import {
  type DeviceActivities,
  type LoopActivities,
  RUN_IS_OVER,
  type SessionRef,
  SIGNAL_NAMES,
  type StepActivityInput,
  type StepActivityResult,
  WORKER_KEY,
  type WorkflowInput,
} from "./workflow-contract";

// Running workflows replay this code. Guard any change to the order of its commands with `patched`.

/** Every activity can be repeated. The heartbeat finds a dead process; the Watchdog finds a slow one. */
const ACTIVITY_OPTIONS: ActivityOptions = {
  startToCloseTimeout: "1 day",
  heartbeatTimeout: "10 seconds",
  retry: { initialInterval: "250 milliseconds", maximumInterval: "5 seconds" },
  cancellationType: ActivityCancellationType.TRY_CANCEL,
};

const isHistoryFull = (): boolean => workflowInfo().continueAsNewSuggested;

/** Drives one run of a ticket, as `LocalRunner` does on one machine. This function's name is `WORKFLOW_NAME`. */
export async function worker(input: WorkflowInput): Promise<void> {
  const driver = new WorkflowDriver(input);
  setHandler(defineSignal(SIGNAL_NAMES.message), () => driver.wake());
  setHandler(defineSignal(SIGNAL_NAMES.stop), () => driver.stop());
  if (await driver.run()) await continueAsNew<typeof worker>({ ...input, agents: driver.sessions });
}

class WorkflowDriver {
  readonly sessions: NonNullable<WorkflowInput["agents"]>;
  private readonly loop = proxyActivities<LoopActivities>(ACTIVITY_OPTIONS);
  private readonly device: DeviceActivities;
  private readonly runScope = new CancellationScope();
  private readonly subAgentTasks = new Map<string, { scope: CancellationScope; finished: Promise<void> }>();
  private isWoken = false;
  private failure: Error | undefined;

  constructor(private readonly input: WorkflowInput) {
    this.sessions = input.agents ?? {};
    this.device = proxyActivities<DeviceActivities>({ ...ACTIVITY_OPTIONS, taskQueue: input.deviceQueue });
  }

  wake(): void {
    this.isWoken = true;
  }

  stop(): void {
    this.runScope.cancel();
  }

  /** Returns true if the history is full and the run must continue as new. Otherwise, ends the ticket's processes. */
  async run(): Promise<boolean> {
    const isUnfinished = await this.runScope
      .run(async () => {
        await this.syncSubAgents(Object.keys(this.getSubAgentStatuses()));
        if (await this.driveSession(WORKER_KEY)) return false;
        await Promise.all([...this.subAgentTasks.values()].map(({ finished }) => finished));
        return true;
      })
      .catch((error: unknown) => this.stopOnError(error));
    if (isUnfinished && !this.runScope.consideredCancelled) return true;
    this.stop();
    await CancellationScope.nonCancellable(() => this.device.end(this.toSessionRef(WORKER_KEY)));
    if (this.failure) throw this.failure;
    return false;
  }

  /** Takes steps until the session rests or pauses, and returns that step. Returns nothing if the history is full. */
  private async driveSession(key: string): Promise<StepActivityResult | undefined> {
    const ref = this.toSessionRef(key);
    const savedState = this.sessions[key];
    const state = (this.sessions[key] = savedState ?? { live: [], standing: "running" });
    if (!savedState) await this.device.begin(ref);
    while (!isHistoryFull()) {
      if (key === WORKER_KEY) this.isWoken = false;
      const subAgents = key === WORKER_KEY ? this.getSubAgentStatuses() : {};
      const step = await this.loop.step(ref, { live: state.live, subAgents });
      if (step.kind === "rest" || step.kind === "pause") return step;
      if (key === WORKER_KEY) await this.syncSubAgents(step.subAgents);
      if (step.kind === "run") state.live = await this.device.perform(ref, step.position);
      if (step.kind === "wait") state.live = (await this.wait(ref, step)) ?? state.live;
    }
    return undefined;
  }

  /** Waits for a wake-up, a timeout or a job's end. Returns the running jobs if it was a job that ended the wait. */
  private wait(ref: SessionRef, { jobs, ms }: { jobs: string[]; ms?: number }): Promise<string[] | undefined> {
    const isWaitOver = (): boolean => (!ref.agent && this.isWoken) || isHistoryFull();
    const scope = new CancellationScope();
    return scope
      .run(() =>
        Promise.race([
          (ms === undefined ? condition(isWaitOver) : condition(isWaitOver, Math.max(1, ms))).then(() => undefined),
          ...(jobs.length > 0 ? [this.device.jobEnd(ref, jobs)] : []),
        ]),
      )
      .finally(() => scope.cancel());
  }

  /** Starts the wanted sub-agents that are not running yet, and ends all others. */
  private async syncSubAgents(wanted: string[]): Promise<void> {
    for (const key of wanted) {
      if (this.subAgentTasks.has(key) || (this.sessions[key]?.standing ?? "running") !== "running") continue;
      const scope = new CancellationScope();
      const finished = scope
        .run(() => this.runSubAgent(key))
        .catch((error: unknown) => {
          if (!isCancellation(error)) this.stopOnError(error);
        });
      this.subAgentTasks.set(key, { scope, finished });
    }
    for (const [key, standing] of Object.entries(this.getSubAgentStatuses())) {
      if (wanted.includes(key)) continue;
      const task = this.subAgentTasks.get(key);
      task?.scope.cancel();
      await task?.finished;
      if (standing === "running") await this.device.end(this.toSessionRef(key));
      this.subAgentTasks.delete(key);
      Reflect.deleteProperty(this.sessions, key);
    }
  }

  private async runSubAgent(key: string): Promise<void> {
    const lastStep = await this.driveSession(key);
    if (!lastStep) return;
    await this.device.end(this.toSessionRef(key));
    this.sessions[key] = { live: [], standing: lastStep.kind === "pause" ? "paused" : "ended" };
    this.wake();
  }

  /** An error in the Worker or in any sub-agent ends the whole run. */
  private stopOnError(error: unknown): false {
    if (!isCancellation(error) && rootCause(error) !== RUN_IS_OVER) this.failure ??= error as Error;
    this.stop();
    return false;
  }

  private getSubAgentStatuses(): StepActivityInput["subAgents"] {
    const others = Object.entries(this.sessions).filter(([key]) => key !== WORKER_KEY);
    return Object.fromEntries(others.map(([key, { standing }]) => [key, standing]));
  }

  private toSessionRef(key: string): SessionRef {
    return { ticket: this.input.ticket, run: this.input.run, agent: key || undefined };
  }
}
