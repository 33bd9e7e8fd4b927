import type { JournalEvent } from "../../domain/event";
import type { Erasure } from "../../domain/knowledge/erasure";
import { readSessionRecords, SessionRecord } from "../../domain/sessions/entry";
import { type Need, needId } from "../../domain/tickets/need";
import { listSessionOwners, shortId, type Ticket, WATCHDOG_SESSION } from "../../domain/tickets/ticket";
import { getErrorMessage, UserError } from "../../lib/errors";
import { type Alert, runOnEachWake } from "../../lib/loops";
import { createMutex } from "../../lib/mutex";
import { WakeSignal } from "../../lib/wake-signal";
import type { BlobStore } from "../../ports/blob-store";
import type { Clock } from "../../ports/clock";
import type { Log } from "../../ports/log";
import type { TicketBranches } from "../../ports/worktree-host";
import type { Journal } from "../../store/journal";
import { type ErasureSubject, orderErasure } from "./erasure-plan";
import { createSessionScrubber, scrubJournalRecord } from "./scrub";

interface EraserDeps {
  journal: Journal;
  sessionLog: (ticket: string, subAgent?: string) => Promise<Log>;
  attachments: BlobStore;
  branches: TicketBranches;
  /** Rewrites the summary that other repositories' windows read, which has tickets' titles. */
  publishSummary: () => Promise<void>;
}

/** Carries out the erasures that have been ordered. Every step can safely be repeated after a crash. */
export class Eraser {
  private readonly retrySignal = new WakeSignal();
  private readonly withLock = createMutex();

  constructor(private readonly deps: EraserDeps) {}

  /** Orders an erasure and carries it out. The order is recorded through `journal`, which may name the caller. */
  async erase(subject: ErasureSubject, journal: Journal = this.deps.journal): Promise<Erasure> {
    const erasure = await journal.commit((transaction) => orderErasure(transaction, subject));
    await this.completePending().catch((error: unknown) => {
      this.retrySignal.notify();
      throw error;
    });
    return erasure;
  }

  /** Completes the erasures that a crash or a failure has left, until the signal is aborted. */
  run(clock: Clock, alert: Alert, signal: AbortSignal): Promise<void> {
    return runOnEachWake({ wakeSignal: this.retrySignal, clock, alert }, signal, () => this.completePending());
  }

  private completePending(): Promise<void> {
    return this.withLock(async () => {
      const failures: unknown[] = [];
      for (const erasure of this.deps.journal.view.erasures.all())
        await this.carryOut(erasure).catch((error: unknown) => failures.push(error));
      if (failures.length === 0) return;
      const cause = getErrorMessage(failures.at(-1));
      throw new UserError(`An erasure is not complete, and Superagent keeps trying. ${cause}`);
    });
  }

  /** The journal comes first, so that no Worker can copy the text from it into a session that is already clean. */
  private async carryOut(erasure: Erasure & { id: number }): Promise<void> {
    const { journal, attachments } = this.deps;
    const replies = new Set(journal.view.replies.coveredBy(erasure).map(({ id }) => id));
    await journal.rewrite((record) => scrubJournalRecord(record, erasure, replies));
    const scrubbed: string[] = [];
    const notices: JournalEvent[] = [];
    for (const ticket of journal.view.tickets.all()) {
      if (erasure.tickets.includes(ticket.id)) await this.clearSessions(ticket);
      else if (await this.scrubSessions(ticket, erasure, notices)) scrubbed.push(ticket.id);
    }
    for (const id of erasure.attachments) await attachments.delete(id);
    for (const ticket of erasure.tickets)
      for (const { id } of await attachments.listOwnedBy(ticket)) await attachments.delete(id);
    await this.deps.publishSummary();
    // The files come last, so that a failing device cannot keep text in the store.
    for (const id of erasure.tickets) await this.deps.branches.remove(id, "delete");
    await journal.commit(({ emit }) => emit({ type: "erasure.done", erasure: erasure.id, scrubbed }, ...notices));
  }

  private async clearSessions(ticket: Ticket): Promise<void> {
    for (const name of listSessionOwners(ticket)) await (await this.deps.sessionLog(ticket.id, name)).clear();
  }

  /** Removes copies of the erased text from the sessions of a ticket that stays. Returns whether there were any. */
  private async scrubSessions(ticket: Ticket, erasure: Erasure, notices: JournalEvent[]): Promise<boolean> {
    const { journal, sessionLog } = this.deps;
    // The Watchdog's session quotes the messages that the ticket was given.
    if (journal.view.evaluations.ofTicket(ticket.id).some(({ trigger }) => erasure.triggers.includes(trigger)))
      await (await sessionLog(ticket.id, WATCHDOG_SESSION)).clear();
    let changed = false;
    const agents = new Set<string>();
    for (const name of listSessionOwners(ticket)) {
      const [log, scrub] = [await sessionLog(ticket.id, name), createSessionScrubber(erasure)];
      try {
        const rewritten = await log.rewrite((raw) => {
          const record = SessionRecord.parse(raw);
          if (record.kind === "prompted") agents.add(record.agent);
          const scrubbed = scrub(record);
          return scrubbed === record ? raw : scrubbed;
        });
        changed ||= rewritten;
      } catch (error) {
        // A retry can get past a full disk, but never past a damaged file, so a person is told of that instead.
        if (await readSessionRecords(log, 0, log.length).catch(() => undefined)) throw error;
        const text = `Ticket ${shortId(ticket.id)} could not be searched for copies of what was erased. Erase it too, to be sure. ${getErrorMessage(error)}`;
        const need: Need = { id: needId.failure(ticket.id), kind: "failure", ticket: ticket.id, text };
        notices.push({ type: "need.raised", need });
      }
    }
    // An outside agent keeps a copy of its session in the ticket's home, in a format of its own.
    if (changed && agents.size > 0) await this.deps.branches.eraseHome?.(ticket.id);
    return changed;
  }
}
