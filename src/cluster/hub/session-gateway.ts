import { buildOpeningEntries, buildSubAgentOpeningEntries } from "../../core/worker/opening-entries";
import { resolveWorkerRole } from "../../core/worker/role";
import { Session, toSessionRecords } from "../../core/worker/session";
import type { DeviceCall, PreparedWorktree } from "../../domain/sessions/device-call";
import type { SessionEntry } from "../../domain/sessions/entry";
import type { Ticket } from "../../domain/tickets/ticket";
import type { OwnerServices } from "../../host/runtime";
import { UserError } from "../../lib/errors";
import { createMutex } from "../../lib/mutex";
import { maskSecrets } from "../../lib/redaction";
import type { Clock } from "../../ports/clock";
import type { Log } from "../../ports/log";
import type { WorktreeHost } from "../../ports/worktree-host";
import { STALE_POSITION } from "../protocol";
import { RUN_IS_OVER, type RunRef, type SessionRef } from "../workflow-contract";

export interface SessionGatewayDeps extends Pick<OwnerServices, "journal" | "desk" | "sessionLog"> {
  device: WorktreeHost;
  clock: Clock;
  secrets: () => string[];
}

/** What passes between an agent's activities and must not pass through Temporal. A new hub starts without it. */
interface PendingCalls {
  /** The calls that come next in the session. */
  order?: { calls: DeviceCall[]; fetched: boolean };
  pause?: SessionEntry;
}

/**
 * The sessions, as loops and devices write them. A write names its run and its position, so one from a process that has
 * been given up on, or one that is sent twice, changes nothing.
 */
export class SessionGateway {
  private readonly trays = new Map<string, Map<string | undefined, PendingCalls>>();
  private readonly failures = new Map<string, string>();
  private readonly inTurn = createMutex();

  constructor(private readonly parts: SessionGatewayDeps) {}

  /** Refuses unless this is the ticket's present run. */
  requireCurrentRun({ ticket: id, run }: RunRef): Ticket {
    const ticket = this.parts.journal.view.tickets.find(id);
    if (ticket?.status !== "running" || ticket.stopping || ticket.movedAt !== run) throw new UserError(RUN_IS_OVER);
    return ticket;
  }

  openLog(seat: SessionRef): Promise<Log> {
    this.requireCurrentRun(seat);
    return this.parts.sessionLog(seat.ticket, seat.agent);
  }

  async begin(seat: SessionRef, preparation: PreparedWorktree): Promise<void> {
    const session = await this.open(seat);
    const { state } = session;
    this.tray(seat).order = undefined;
    if (!seat.agent) {
      const role = await resolveWorkerRole(this.requireCurrentRun(seat), state.length > 0, {
        host: this.parts.desk,
        device: this.parts.device,
      });
      return session.append(...buildOpeningEntries(state, preparation, role));
    }
    const { state: parent } = await this.open({ ...seat, agent: undefined });
    await session.append(
      ...buildSubAgentOpeningEntries(state, preparation, parent, parent.subAgents.get(seat.agent) ?? ""),
    );
  }

  /** Once the device has its calls, only their outcomes can come next. */
  append(seat: SessionRef, position: number, records: readonly unknown[]): Promise<void> {
    return this.at(seat, position, async (log, tray) => {
      if (!log || tray.order?.fetched) throw new UserError(STALE_POSITION);
      tray.order = undefined;
      await log.append(records);
    });
  }

  queueCalls(seat: SessionRef, position: number, calls: DeviceCall[]): Promise<void> {
    return this.at(seat, position, (log, tray) => {
      if (!log) throw new UserError(STALE_POSITION);
      tray.order ??= { calls, fetched: false };
    });
  }

  fetchCalls(seat: SessionRef, position: number): Promise<DeviceCall[] | undefined> {
    return this.at(seat, position, (log, { order }) => {
      if (!log || !order) return undefined;
      order.fetched = true;
      return order.calls;
    });
  }

  recordOutcomes(seat: SessionRef, position: number, entries: SessionEntry[]): Promise<void> {
    return this.at(seat, position, async (log, tray) => {
      if (!log) return;
      await log.append(toSessionRecords(entries, this.parts.clock.now(), this.parts.secrets()));
      tray.order = undefined;
    });
  }

  savePause(seat: SessionRef, entry: SessionEntry): void {
    this.tray(seat).pause = entry;
  }

  /** If an earlier hub had it, the next run finds it again. */
  getPause(seat: SessionRef): SessionEntry {
    const { pause } = this.tray(seat);
    if (!pause) throw new UserError(RUN_IS_OVER);
    return pause;
  }

  saveFailure(run: RunRef, reason: string): void {
    const { id } = this.requireCurrentRun(run);
    if (!this.failures.has(id)) this.failures.set(id, maskSecrets(reason, this.parts.secrets()));
  }

  /** Returns why the run failed. If an earlier hub heard that, the next run meets it again. */
  endRun(ticket: string): string | undefined {
    const failure = this.failures.get(ticket);
    this.trays.delete(ticket);
    this.failures.delete(ticket);
    return failure;
  }

  /** `act` gets the log only if it ends at that position. */
  private at<T>(
    seat: SessionRef,
    position: number,
    act: (log: Log | undefined, tray: PendingCalls) => T | Promise<T>,
  ): Promise<T> {
    return this.inTurn(async () => {
      const log = await this.openLog(seat);
      return act(log.length === position ? log : undefined, this.tray(seat));
    });
  }

  private async open(seat: SessionRef): Promise<Session> {
    const whole = await this.openLog(seat);
    const { length } = whole;
    const log = {
      length,
      read: (from: number, to: number) => whole.read(from, to),
      append: (records: readonly unknown[]) => this.append(seat, length, records),
    };
    return Session.open({ ...this.parts, log, subAgent: seat.agent });
  }

  private tray(seat: SessionRef): PendingCalls {
    const { id } = this.requireCurrentRun(seat);
    const trays = this.trays.get(id) ?? new Map<string | undefined, PendingCalls>();
    const tray = trays.get(seat.agent) ?? {};
    this.trays.set(id, trays.set(seat.agent, tray));
    return tray;
  }
}
