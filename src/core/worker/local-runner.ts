import { setMaxListeners } from "node:events";
import { type PreparedWorktree, SET_UP_JOB } from "../../domain/sessions/device-call";
import { isUntrusted } from "../../domain/tickets/ticket";
import { WakeSignal } from "../../lib/wake-signal";
import type { Clock } from "../../ports/clock";
import type { Device } from "../../ports/device";
import type { Log } from "../../ports/log";
import type { Model } from "../../ports/model";
import type { WorkerRunner } from "../../ports/runner";
import type { WorkerHost } from "../../ports/worker-host";
import { advanceWorker, type NextAction, type Worker } from "./advance";
import { buildOpeningEntries, buildSubAgentOpeningEntries } from "./opening-entries";
import { resolveWorkerRole, withModelName } from "./role";
import { Session } from "./session";
import type { WorkerState } from "./state";
import type { PauseStep, SubAgentStatus } from "./step";
import { SubAgentPool } from "./sub-agent-pool";

export interface LocalRunnerDeps {
  sessionLog: (ticket: string, subAgent?: string) => Promise<Log>;
  host: WorkerHost;
  device: Device;
  model: Model;
  clock: Clock;
  windowTokens: () => number;
  secrets: () => string[];
}

/** Drives each Worker in a loop in this process. All waiting happens here. */
export class LocalRunner implements WorkerRunner {
  private readonly bells = new Map<string, WakeSignal>();

  constructor(private readonly parts: LocalRunnerDeps) {}

  async run(ticket: string, signal: AbortSignal): Promise<void> {
    const { host: desk, device, model } = this.parts;
    const bell = new WakeSignal();
    this.bells.set(ticket, bell);
    let crew: SubAgentPool | undefined;
    try {
      const [session, now] = [await this.open(ticket), await desk.getTicket(ticket)];
      const { state } = session;
      const role = await resolveWorkerRole(now, state.length > 0, this.parts);
      const chosen = now.model ?? role.specialist?.model;
      const worker: Worker = { ...this.parts, ticket, session, model: chosen ? withModelName(model, chosen) : model };
      const preparation = await device.prepare(ticket, now.base, signal, isUntrusted(now));
      await session.append(...buildOpeningEntries(state, preparation, role));
      crew = new SubAgentPool(
        async (subAgent, task, stopped) =>
          this.runSubAgent(
            { ...worker, subAgent, session: await this.open(ticket, subAgent) },
            { preparation, parent: state, task },
            stopped,
          ),
        bell.notify,
      );
      await this.drive(worker, bell, signal, crew);
    } finally {
      this.bells.delete(ticket);
      await crew?.keepOnly(new Map());
      await device.endJobs(ticket);
    }
  }

  wake(ticket: string): void {
    this.bells.get(ticket)?.notify();
  }

  async measureProgress(ticket: string): Promise<number> {
    const { subAgents } = await this.parts.host.getTicket(ticket);
    const sessions = await Promise.all(
      [undefined, ...subAgents.map(({ id }) => id)].map((id) => this.open(ticket, id)),
    );
    return sessions.reduce((sum, { state }) => sum + state.progress, 0);
  }

  private async open(ticket: string, subAgent?: string): Promise<Session> {
    const { sessionLog, clock, device } = this.parts;
    const secrets = (): string[] => [...this.parts.secrets(), ...device.getKnownSecrets()];
    return Session.open({ log: await sessionLog(ticket, subAgent), clock, secrets, subAgent });
  }

  private async runSubAgent(
    worker: Worker,
    { preparation, parent, task }: { preparation: PreparedWorktree; parent: WorkerState; task: string },
    signal: AbortSignal,
  ): Promise<SubAgentStatus> {
    const { ticket, session } = worker;
    try {
      await session.append(...buildSubAgentOpeningEntries(session.state, preparation, parent, task));
      return (
        (await this.drive(worker, new WakeSignal(), signal)) ?? {
          kind: "ended",
          report: session.state.finalReport ?? "",
        }
      );
    } finally {
      for (const [job, offset] of session.state.jobs) {
        if (job !== SET_UP_JOB)
          await this.parts.device.run(ticket, { op: "stop", job, offset }, new AbortController().signal);
      }
    }
  }

  /** Until it rests, is aborted or, if it is a sub-agent, needs a person. */
  private async drive(
    worker: Worker,
    bell: WakeSignal,
    signal: AbortSignal,
    crew?: SubAgentPool,
  ): Promise<PauseStep | undefined> {
    const { device } = this.parts;
    const { ticket, session } = worker;
    // Each of the calls that run together listens to it.
    setMaxListeners(0, signal);
    const sight = {
      isJobRunning: (job: string): boolean => device.isJobRunning(ticket, job),
      getSubAgentStatus: (id: string): SubAgentStatus => crew?.status(id) ?? { kind: "running" },
    };
    while (!signal.aborted) {
      const next = await advanceWorker(worker, sight, signal);
      if (next.kind === "rest") break;
      if (next.kind === "pause") return next;
      await crew?.keepOnly(session.state.subAgents);
      if (next.kind === "wait") await this.wait(ticket, next, bell, signal);
      if (next.kind === "run") {
        signal.throwIfAborted();
        await session.append(...(await Promise.all(next.calls.map((call) => device.run(ticket, call, signal)))));
      }
    }
    return undefined;
  }

  private async wait(
    ticket: string,
    { jobs, untilMs }: Extract<NextAction, { kind: "wait" }>,
    bell: WakeSignal,
    signal: AbortSignal,
  ): Promise<void> {
    const { device, clock } = this.parts;
    const over = new AbortController();
    const waiting = AbortSignal.any([signal, over.signal]);
    await Promise.race([
      bell.wait(waiting),
      ...(untilMs === undefined ? [] : [clock.sleep(untilMs - clock.now(), waiting)]),
      ...jobs.map((job) => device.waitForJobEnd(ticket, job)),
    ]);
    over.abort();
  }
}
