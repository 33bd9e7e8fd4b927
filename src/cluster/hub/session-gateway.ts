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

interface SessionGatewayDeps extends Pick<OwnerServices, "journal" | "workerHost" | "sessionLog"> {
  device: WorktreeHost;
  clock: Clock;
  secrets: () => string[];
}

/** Device calls or a pause, kept between two activities in the hub's memory and not in Temporal. A restart loses them. */
interface PendingWork {
  nextCalls?: { calls: DeviceCall[]; isFetched: boolean };
  pause?: SessionEntry;
}

/** `log` is undefined if the session does not end at the position that the caller named. */
type PositionedAction<T> = (log: Log | undefined, pending: PendingWork) => T | Promise<T>;

/**
 * Lets loops and devices write to the sessions. Each write names its run and its position in the session. So a write
 * changes nothing if it is sent twice, or comes from an attempt that Temporal has given up on.
 */
export class SessionGateway {
  /** The keys are the ticket's id, and then the sub-agent's id, or undefined for the Worker. */
  private readonly pendingWork = new Map<string, Map<string | undefined, PendingWork>>();
  private readonly failuresByTicket = new Map<string, string>();
  private readonly mutex = createMutex();

  constructor(private readonly deps: SessionGatewayDeps) {}

  requireCurrentRun(ref: RunRef): Ticket {
    const ticket = this.deps.journal.view.tickets.find(ref.ticket);
    if (ticket?.status !== "running" || ticket.stopping || ticket.movedAt !== ref.run) throw new UserError(RUN_IS_OVER);
    return ticket;
  }

  openLog(ref: SessionRef): Promise<Log> {
    this.requireCurrentRun(ref);
    return this.deps.sessionLog(ref.ticket, ref.agent);
  }

  async begin(ref: SessionRef, preparation: PreparedWorktree): Promise<void> {
    const session = await this.openSession(ref);
    const { state } = session;
    this.getPendingWork(ref).nextCalls = undefined;
    if (!ref.agent) {
      const { workerHost: host, device } = this.deps;
      const role = await resolveWorkerRole(this.requireCurrentRun(ref), state.length > 0, { host, device });
      return session.append(...buildOpeningEntries(state, preparation, role));
    }
    const parent = (await this.openSession({ ...ref, agent: undefined })).state;
    const task = parent.subAgents.get(ref.agent) ?? "";
    await session.append(...buildSubAgentOpeningEntries(state, preparation, parent, task));
  }

  /** Refuses once the device has fetched its calls, because only their outcomes may come next. */
  append(ref: SessionRef, position: number, records: readonly unknown[]): Promise<void> {
    return this.atPosition(ref, position, async (log, pending) => {
      if (!log || pending.nextCalls?.isFetched) throw new UserError(STALE_POSITION);
      pending.nextCalls = undefined;
      await log.append(records);
    });
  }

  queueCalls(ref: SessionRef, position: number, calls: DeviceCall[]): Promise<void> {
    return this.atPosition(ref, position, (log, pending) => {
      if (!log) throw new UserError(STALE_POSITION);
      pending.nextCalls ??= { calls, isFetched: false };
    });
  }

  fetchCalls(ref: SessionRef, position: number): Promise<DeviceCall[] | undefined> {
    return this.atPosition(ref, position, (log, { nextCalls }) => {
      if (!log || !nextCalls) return undefined;
      nextCalls.isFetched = true;
      return nextCalls.calls;
    });
  }

  recordOutcomes(ref: SessionRef, position: number, entries: SessionEntry[]): Promise<void> {
    return this.atPosition(ref, position, async (log, pending) => {
      if (!log) return;
      await log.append(toSessionRecords(entries, this.deps.clock.now(), this.deps.secrets()));
      pending.nextCalls = undefined;
    });
  }

  savePause(ref: SessionRef, entry: SessionEntry): void {
    this.getPendingWork(ref).pause = entry;
  }

  /** Returns the saved pause. If a hub's restart has lost it, this ends the run, and the next run pauses again. */
  getPause(ref: SessionRef): SessionEntry {
    const { pause } = this.getPendingWork(ref);
    if (!pause) throw new UserError(RUN_IS_OVER);
    return pause;
  }

  saveFailure(ref: RunRef, reason: string): void {
    const { id } = this.requireCurrentRun(ref);
    if (!this.failuresByTicket.has(id)) this.failuresByTicket.set(id, maskSecrets(reason, this.deps.secrets()));
  }

  /** Returns the run's failure, if any. If a hub's restart has lost it, the next run fails in the same way. */
  endRun(ticket: string): string | undefined {
    const failure = this.failuresByTicket.get(ticket);
    this.pendingWork.delete(ticket);
    this.failuresByTicket.delete(ticket);
    return failure;
  }

  private atPosition<T>(ref: SessionRef, position: number, action: PositionedAction<T>): Promise<T> {
    return this.mutex(async () => {
      const log = await this.openLog(ref);
      return action(log.length === position ? log : undefined, this.getPendingWork(ref));
    });
  }

  private async openSession(ref: SessionRef): Promise<Session> {
    const storedLog = await this.openLog(ref);
    const { length } = storedLog;
    const log = {
      length,
      read: (from: number, to: number) => storedLog.read(from, to),
      append: (records: readonly unknown[]) => this.append(ref, length, records),
    };
    return Session.open({ ...this.deps, log, subAgent: ref.agent });
  }

  private getPendingWork(ref: SessionRef): PendingWork {
    const { id } = this.requireCurrentRun(ref);
    const bySession = this.pendingWork.get(id) ?? new Map<string | undefined, PendingWork>();
    const pending = bySession.get(ref.agent) ?? {};
    this.pendingWork.set(id, bySession.set(ref.agent, pending));
    return pending;
  }
}
