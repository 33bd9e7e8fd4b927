import { beginning, subAgentBeginning } from "../../core/worker/begin";
import { roleOf } from "../../core/worker/role";
import { recordsOf, Session } from "../../core/worker/session";
import type { Clock } from "../../domain/clock";
import type { DeviceCall, Holder, Preparation } from "../../domain/device";
import type { Log } from "../../domain/log";
import { Refusal } from "../../domain/refusal";
import { mask } from "../../domain/secrets";
import type { Entry } from "../../domain/session";
import type { Ticket } from "../../domain/ticket";
import { turns } from "../../domain/turns";
import type { Owner } from "../../host/runtime";
import { OVER, type Run, type Seat } from "../pointers";
import { STALE } from "../protocol";

export interface SeatsParts extends Pick<Owner, "journal" | "desk" | "sessionLog"> {
  device: Holder;
  clock: Clock;
  secrets: () => string[];
}

/** What passes between an agent's activities and must not pass through Temporal. A new hub starts without it. */
interface Tray {
  /** The calls that come next in the session. */
  order?: { calls: DeviceCall[]; fetched: boolean };
  pause?: Entry;
}

/**
 * The sessions, as loops and devices write them. A write names its run and its position, so one from a process that has
 * been given up on, or one that is sent twice, changes nothing.
 */
export class Seats {
  private readonly trays = new Map<string, Map<string | undefined, Tray>>();
  private readonly failures = new Map<string, string>();
  private readonly inTurn = turns();

  constructor(private readonly parts: SeatsParts) {}

  /** Refuses unless this is the ticket's present run. */
  current({ ticket: id, run }: Run): Ticket {
    const ticket = this.parts.journal.view.tickets.find(id);
    if (ticket?.status !== "running" || ticket.stopping || ticket.movedAt !== run) throw new Refusal(OVER);
    return ticket;
  }

  log(seat: Seat): Promise<Log> {
    this.current(seat);
    return this.parts.sessionLog(seat.ticket, seat.agent);
  }

  async begin(seat: Seat, preparation: Preparation): Promise<void> {
    const session = await this.open(seat);
    const { state } = session;
    this.tray(seat).order = undefined;
    if (!seat.agent) {
      const role = await roleOf(this.current(seat), state.length > 0, this.parts);
      return session.append(...beginning(state, preparation, role));
    }
    const { state: parent } = await this.open({ ...seat, agent: undefined });
    await session.append(...subAgentBeginning(state, preparation, parent, parent.subAgents.get(seat.agent) ?? ""));
  }

  /** Once the device has its calls, only their outcomes can come next. */
  append(seat: Seat, position: number, records: readonly unknown[]): Promise<void> {
    return this.at(seat, position, async (log, tray) => {
      if (!log || tray.order?.fetched) throw new Refusal(STALE);
      tray.order = undefined;
      await log.append(records);
    });
  }

  order(seat: Seat, position: number, calls: DeviceCall[]): Promise<void> {
    return this.at(seat, position, (log, tray) => {
      if (!log) throw new Refusal(STALE);
      tray.order ??= { calls, fetched: false };
    });
  }

  calls(seat: Seat, position: number): Promise<DeviceCall[] | undefined> {
    return this.at(seat, position, (log, { order }) => {
      if (!log || !order) return undefined;
      order.fetched = true;
      return order.calls;
    });
  }

  record(seat: Seat, position: number, entries: Entry[]): Promise<void> {
    return this.at(seat, position, async (log, tray) => {
      if (!log) return;
      await log.append(recordsOf(entries, this.parts.clock.now(), this.parts.secrets()));
      tray.order = undefined;
    });
  }

  pause(seat: Seat, entry: Entry): void {
    this.tray(seat).pause = entry;
  }

  /** If an earlier hub had it, the next run finds it again. */
  pauseOf(seat: Seat): Entry {
    const { pause } = this.tray(seat);
    if (!pause) throw new Refusal(OVER);
    return pause;
  }

  fail(run: Run, reason: string): void {
    const { id } = this.current(run);
    if (!this.failures.has(id)) this.failures.set(id, mask(reason, this.parts.secrets()));
  }

  /** Returns why the run failed. If an earlier hub heard that, the next run meets it again. */
  end(ticket: string): string | undefined {
    const failure = this.failures.get(ticket);
    this.trays.delete(ticket);
    this.failures.delete(ticket);
    return failure;
  }

  /** `act` gets the log only if it ends at that position. */
  private at<T>(seat: Seat, position: number, act: (log: Log | undefined, tray: Tray) => T | Promise<T>): Promise<T> {
    return this.inTurn(async () => {
      const log = await this.log(seat);
      return act(log.length === position ? log : undefined, this.tray(seat));
    });
  }

  private async open(seat: Seat): Promise<Session> {
    const whole = await this.log(seat);
    const { length } = whole;
    const log = {
      length,
      read: (from: number, to: number) => whole.read(from, to),
      append: (records: readonly unknown[]) => this.append(seat, length, records),
    };
    return Session.open({ ...this.parts, log, subAgent: seat.agent });
  }

  private tray(seat: Seat): Tray {
    const { id } = this.current(seat);
    const trays = this.trays.get(id) ?? new Map<string | undefined, Tray>();
    const tray = trays.get(seat.agent) ?? {};
    this.trays.set(id, trays.set(seat.agent, tray));
    return tray;
  }
}
