import { setMaxListeners } from "node:events";
import { Bell } from "../../domain/bell";
import type { Clock } from "../../domain/clock";
import type { Desk, Runner } from "../../domain/desk";
import { type Device, type Preparation, SET_UP_JOB } from "../../domain/device";
import type { Log } from "../../domain/log";
import type { Model } from "../../domain/model";
import { isOffline } from "../../domain/ticket";
import { advance, type Next, type Worker } from "./advance";
import { beginning, subAgentBeginning } from "./begin";
import { Crew } from "./crew";
import { named, roleOf } from "./role";
import { Session } from "./session";
import type { State } from "./state";
import type { Pause, SubAgentStatus } from "./tools/tool";

export interface RunnerParts {
  sessionLog: (ticket: string, subAgent?: string) => Promise<Log>;
  desk: Desk;
  device: Device;
  model: Model;
  clock: Clock;
  windowTokens: () => number;
  secrets: () => string[];
}

/** Drives each Worker in a loop in this process. All waiting happens here. */
export class LocalRunner implements Runner {
  private readonly bells = new Map<string, Bell>();

  constructor(private readonly parts: RunnerParts) {}

  async run(ticket: string, signal: AbortSignal): Promise<void> {
    const { desk, device, model } = this.parts;
    const bell = new Bell();
    this.bells.set(ticket, bell);
    let crew: Crew | undefined;
    try {
      const [session, now] = [await this.open(ticket), await desk.ticket(ticket)];
      const { state } = session;
      const role = await roleOf(now, state.length > 0, this.parts);
      const chosen = now.model ?? role.specialist?.model;
      const worker: Worker = { ...this.parts, ticket, session, model: chosen ? named(model, chosen) : model };
      const preparation = await device.prepare(ticket, now.base, signal, isOffline(now));
      await session.append(...beginning(state, preparation, role));
      crew = new Crew(
        async (subAgent, task, stopped) =>
          this.runSubAgent(
            { ...worker, subAgent, session: await this.open(ticket, subAgent) },
            { preparation, parent: state, task },
            stopped,
          ),
        bell.ring,
      );
      await this.drive(worker, bell, signal, crew);
    } finally {
      this.bells.delete(ticket);
      await crew?.keepOnly(new Map());
      await device.endJobs(ticket);
    }
  }

  wake(ticket: string): void {
    this.bells.get(ticket)?.ring();
  }

  async progress(ticket: string): Promise<number> {
    const { subAgents } = await this.parts.desk.ticket(ticket);
    const sessions = await Promise.all(
      [undefined, ...subAgents.map(({ id }) => id)].map((id) => this.open(ticket, id)),
    );
    return sessions.reduce((sum, { state }) => sum + state.progress, 0);
  }

  private async open(ticket: string, subAgent?: string): Promise<Session> {
    const { sessionLog, clock, device } = this.parts;
    const secrets = (): string[] => [...this.parts.secrets(), ...device.secrets()];
    return Session.open({ log: await sessionLog(ticket, subAgent), clock, secrets, subAgent });
  }

  private async runSubAgent(
    worker: Worker,
    { preparation, parent, task }: { preparation: Preparation; parent: State; task: string },
    signal: AbortSignal,
  ): Promise<SubAgentStatus> {
    const { ticket, session } = worker;
    try {
      await session.append(...subAgentBeginning(session.state, preparation, parent, task));
      return (await this.drive(worker, new Bell(), signal)) ?? { kind: "ended", report: session.state.report ?? "" };
    } finally {
      for (const [job, offset] of session.state.jobs) {
        if (job !== SET_UP_JOB)
          await this.parts.device.run(ticket, { op: "stop", job, offset }, new AbortController().signal);
      }
    }
  }

  /** Until it rests, is aborted or, if it is a sub-agent, needs a person. */
  private async drive(worker: Worker, bell: Bell, signal: AbortSignal, crew?: Crew): Promise<Pause | undefined> {
    const { device } = this.parts;
    const { ticket, session } = worker;
    // Each of the calls that run together listens to it.
    setMaxListeners(0, signal);
    const sight = {
      isLive: (job: string): boolean => device.isLive(ticket, job),
      subAgent: (id: string): SubAgentStatus => crew?.status(id) ?? { kind: "running" },
    };
    while (!signal.aborted) {
      const next = await advance(worker, sight, signal);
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
    { jobs, untilMs }: Extract<Next, { kind: "wait" }>,
    bell: Bell,
    signal: AbortSignal,
  ): Promise<void> {
    const { device, clock } = this.parts;
    const over = new AbortController();
    const waiting = AbortSignal.any([signal, over.signal]);
    await Promise.race([
      bell.wait(waiting),
      ...(untilMs === undefined ? [] : [clock.sleep(untilMs - clock.now(), waiting)]),
      ...jobs.map((job) => device.jobEnd(ticket, job)),
    ]);
    over.abort();
  }
}
