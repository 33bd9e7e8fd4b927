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

const WORKER = "";

const isHistoryFull = (): boolean => workflowInfo().continueAsNewSuggested;

/** Drives one run of a ticket, as `LocalRunner` does on one machine. */
export async function worker(start: WorkflowInput): Promise<void> {
  const driver = new WorkflowDriver(start);
  setHandler(defineSignal(SIGNAL_NAMES.message), () => driver.wake());
  setHandler(defineSignal(SIGNAL_NAMES.stop), () => driver.stop());
  if (await driver.run()) await continueAsNew<typeof worker>({ ...start, agents: driver.agents });
}

class WorkflowDriver {
  readonly agents: NonNullable<WorkflowInput["agents"]>;
  private readonly loop = proxyActivities<LoopActivities>(ACTIVITY_OPTIONS);
  private readonly device: DeviceActivities;
  private readonly whole = new CancellationScope();
  private readonly crew = new Map<string, { scope: CancellationScope; over: Promise<void> }>();
  private hasNews = false;
  private trouble: Error | undefined;

  constructor(private readonly start: WorkflowInput) {
    this.agents = start.agents ?? {};
    this.device = proxyActivities<DeviceActivities>({ ...ACTIVITY_OPTIONS, taskQueue: start.deviceQueue });
  }

  wake(): void {
    this.hasNews = true;
  }

  stop(): void {
    this.whole.cancel();
  }

  /** Returns whether there is more to do, in a new history. Otherwise the ticket's processes are gone. */
  async run(): Promise<boolean> {
    const more = await this.whole
      .run(async () => {
        await this.keepOnly(Object.keys(this.subAgents()));
        if (await this.drive(WORKER)) return false;
        await Promise.all([...this.crew.values()].map(({ over }) => over));
        return true;
      })
      .catch((error: unknown) => this.abandon(error));
    if (more && !this.whole.consideredCancelled) return true;
    this.stop();
    await CancellationScope.nonCancellable(() => this.device.end(this.seat(WORKER)));
    if (this.trouble) throw this.trouble;
    return false;
  }

  /** Returns the turn with which the agent came to rest, or nothing if the history is full. */
  private async drive(name: string): Promise<StepActivityResult | undefined> {
    const seat = this.seat(name);
    const begun = this.agents[name];
    const agent = (this.agents[name] = begun ?? { live: [], standing: "running" });
    if (!begun) await this.device.begin(seat);
    while (!isHistoryFull()) {
      if (name === WORKER) this.hasNews = false;
      const turn = await this.loop.step(seat, { live: agent.live, subAgents: name === WORKER ? this.subAgents() : {} });
      if (turn.kind === "rest" || turn.kind === "pause") return turn;
      if (name === WORKER) await this.keepOnly(turn.subAgents);
      if (turn.kind === "run") agent.live = await this.device.perform(seat, turn.position);
      if (turn.kind === "wait") agent.live = (await this.wait(seat, turn)) ?? agent.live;
    }
    return undefined;
  }

  private wait(
    seat: SessionRef,
    { jobs, ms }: Extract<StepActivityResult, { kind: "wait" }>,
  ): Promise<string[] | undefined> {
    const isOver = (): boolean => (!seat.agent && this.hasNews) || isHistoryFull();
    const scope = new CancellationScope();
    return scope
      .run(() =>
        Promise.race([
          (ms === undefined ? condition(isOver) : condition(isOver, Math.max(1, ms))).then(() => undefined),
          ...(jobs.length > 0 ? [this.device.jobEnd(seat, jobs)] : []),
        ]),
      )
      .finally(() => scope.cancel());
  }

  private async keepOnly(wanted: string[]): Promise<void> {
    for (const name of wanted) {
      if (this.crew.has(name) || (this.agents[name]?.standing ?? "running") !== "running") continue;
      const scope = new CancellationScope();
      const over = scope
        .run(() => this.runSubAgent(name))
        .catch((error: unknown) => {
          if (!isCancellation(error)) this.abandon(error);
        });
      this.crew.set(name, { scope, over });
    }
    for (const [name, standing] of Object.entries(this.subAgents())) {
      if (wanted.includes(name)) continue;
      const member = this.crew.get(name);
      member?.scope.cancel();
      await member?.over;
      if (standing === "running") await this.device.end(this.seat(name));
      this.crew.delete(name);
      Reflect.deleteProperty(this.agents, name);
    }
  }

  private async runSubAgent(name: string): Promise<void> {
    const last = await this.drive(name);
    if (!last) return;
    await this.device.end(this.seat(name));
    this.agents[name] = { live: [], standing: last.kind === "pause" ? "paused" : "ended" };
    this.wake();
  }

  /** Any agent's trouble is the whole ticket's. */
  private abandon(error: unknown): false {
    if (!isCancellation(error) && rootCause(error) !== RUN_IS_OVER) this.trouble ??= error as Error;
    this.stop();
    return false;
  }

  private subAgents(): StepActivityInput["subAgents"] {
    const others = Object.entries(this.agents).filter(([name]) => name !== WORKER);
    return Object.fromEntries(others.map(([name, { standing }]) => [name, standing]));
  }

  private seat(name: string): SessionRef {
    return { ticket: this.start.ticket, run: this.start.run, agent: name || undefined };
  }
}
