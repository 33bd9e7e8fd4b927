import { Bell } from "../../domain/bell";
import type { Clock } from "../../domain/clock";
import type { Desk, Runner } from "../../domain/desk";
import type { Device } from "../../domain/device";
import type { Log } from "../../domain/log";
import type { Model } from "../../domain/model";
import { advance, type Next } from "./advance";
import { beginning } from "./begin";
import { Session } from "./session";

export interface RunnerParts {
  sessionLog: (ticket: string) => Promise<Log>;
  desk: Desk;
  device: Device;
  model: Model;
  clock: Clock;
}

/** Drives each Worker in a loop in this process. All waiting happens here. */
export class LocalRunner implements Runner {
  private readonly bells = new Map<string, Bell>();

  constructor(private readonly parts: RunnerParts) {}

  async run(ticket: string, signal: AbortSignal): Promise<void> {
    const { desk, device, model, clock } = this.parts;
    const bell = new Bell();
    this.bells.set(ticket, bell);
    try {
      const session = await this.open(ticket);
      const prepared = await device.prepare(ticket, (await desk.ticket(ticket)).base, signal);
      await session.append(...beginning(session.state, prepared));
      const worker = { ticket, session, desk, model, clock };
      while (!signal.aborted) {
        const next = await advance(worker, (job) => device.isLive(ticket, job), signal);
        if (next.kind === "rest") return;
        if (next.kind === "wait") await this.wait(ticket, next, bell, signal);
        if (next.kind === "run") {
          signal.throwIfAborted();
          await session.append(...(await Promise.all(next.calls.map((call) => device.run(ticket, call, signal)))));
        }
      }
    } finally {
      this.bells.delete(ticket);
      await device.endJobs(ticket);
    }
  }

  wake(ticket: string): void {
    this.bells.get(ticket)?.ring();
  }

  async progress(ticket: string): Promise<number> {
    return (await this.open(ticket)).state.progress;
  }

  private async open(ticket: string): Promise<Session> {
    return Session.open(await this.parts.sessionLog(ticket), this.parts.clock);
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
      clock.sleep(untilMs - clock.now(), waiting),
      ...jobs.map((job) => device.jobEnd(ticket, job)),
    ]);
    over.abort();
  }
}
