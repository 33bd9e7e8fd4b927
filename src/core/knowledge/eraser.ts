import type { JournalEvent } from "../../domain/event";
import type { Erasure } from "../../domain/knowledge/erasure";
import { readSessionRecords, SessionRecord } from "../../domain/sessions/entry";
import { needId } from "../../domain/tickets/need";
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

export interface EraserDeps {
  journal: Journal;
  sessionLog: (ticket: string, subAgent?: string) => Promise<Log>;
  attachments: BlobStore;
  branches: TicketBranches;
}

/** Carries out the erasures that have been ordered. Each step can be repeated. */
export class Eraser {
  private readonly failed = new WakeSignal();
  private readonly inTurn = createMutex();

  constructor(private readonly parts: EraserDeps) {}

  /** The order is recorded through `journal`, which may name the person who gives it. */
  async erase(subject: ErasureSubject, journal: Journal = this.parts.journal): Promise<Erasure> {
    const erasure = await journal.commit((transaction) => orderErasure(transaction, subject));
    await this.complete().catch((error: unknown) => {
      this.failed.notify();
      throw error;
    });
    return erasure;
  }

  /** Takes up what a crash or a failure has left, until the signal is aborted. */
  run(clock: Clock, alert: Alert, signal: AbortSignal): Promise<void> {
    return runOnEachWake({ bell: this.failed, clock, alert }, signal, () => this.complete());
  }

  private complete(): Promise<void> {
    return this.inTurn(async () => {
      const failures: unknown[] = [];
      for (const erasure of this.parts.journal.view.erasures.all())
        await this.carryOut(erasure).catch((error: unknown) => failures.push(error));
      if (failures.length > 0)
        throw new UserError(
          `An erasure is not complete, and Superagent keeps trying. ${getErrorMessage(failures.at(-1))}`,
        );
    });
  }

  /** The journal comes first, so that no Worker can copy the text from it into a session that is done. */
  private async carryOut(erasure: Erasure & { id: number }): Promise<void> {
    const { journal, attachments } = this.parts;
    const replies = new Set(journal.view.replies.coveredBy(erasure).map(({ id }) => id));
    await journal.rewrite((record) => scrubJournalRecord(record, erasure, replies));
    const scrubbed: string[] = [];
    const notices: JournalEvent[] = [];
    for (const ticket of journal.view.tickets.all()) {
      if (erasure.tickets.includes(ticket.id)) await this.clearSessions(ticket);
      else if (await this.scrub(ticket, erasure, notices)) scrubbed.push(ticket.id);
    }
    for (const id of erasure.attachments) await attachments.delete(id);
    // The files come last, so that trouble on a device keeps no text in the store.
    for (const id of erasure.tickets) await this.parts.branches.remove(id, "delete");
    await journal.commit((transaction) =>
      transaction.emit({ type: "erasure.done", erasure: erasure.id, scrubbed }, ...notices),
    );
  }

  private async clearSessions(ticket: Ticket): Promise<void> {
    for (const name of listSessionOwners(ticket)) await (await this.parts.sessionLog(ticket.id, name)).clear();
  }

  /** Returns whether it held any of the text. */
  private async scrub(ticket: Ticket, erasure: Erasure, notices: JournalEvent[]): Promise<boolean> {
    const { journal, sessionLog } = this.parts;
    // The Watchdog has quoted the messages that the ticket was given.
    if (journal.view.evaluations.ofTicket(ticket.id).some(({ trigger }) => erasure.triggers.includes(trigger)))
      await (await sessionLog(ticket.id, WATCHDOG_SESSION)).clear();
    let changed = false;
    for (const name of listSessionOwners(ticket)) {
      const [log, scrub] = [await sessionLog(ticket.id, name), createSessionScrubber(erasure)];
      try {
        const rewritten = await log.rewrite((raw) => {
          const record = SessionRecord.parse(raw);
          const after = scrub(record);
          return after === record ? raw : after;
        });
        changed ||= rewritten;
      } catch (error) {
        // Trying again mends a full disk, and never a damaged file.
        if (await readSessionRecords(log, 0, log.length).catch(() => undefined)) throw error;
        const text = `Ticket ${shortId(ticket.id)} could not be searched for copies of what was erased. Erase it too, to be sure. ${getErrorMessage(error)}`;
        notices.push({
          type: "need.raised",
          need: { id: needId.failure(ticket.id), kind: "failure", ticket: ticket.id, text },
        });
      }
    }
    return changed;
  }
}
