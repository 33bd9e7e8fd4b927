import type { Note } from "../../domain/knowledge/note";
import type { TuningDraft } from "../../domain/watchdog/draft";
import type { Finding } from "../../domain/watchdog/finding";
import { Table } from "../table";

export class NoteTable extends Table<Note> {
  /** The notes that are in effect for the team, and for one specialist. */
  active(specialist: string | null): Note[] {
    return this.all().filter((note) => note.status === "active" && (note.specialist ?? specialist) === specialist);
  }
}

export class FindingTable extends Table<Finding> {
  ofTicket(ticket: string): Finding[] {
    return this.where("ticket = ? ORDER BY seq", ticket);
  }

  openOfTicket(ticket: string): Finding[] {
    return this.where("ticket = ? AND +open ORDER BY seq", ticket);
  }

  openWithoutTicket(): Finding[] {
    return this.where("open = 1 AND +ticket IS NULL ORDER BY seq");
  }

  openOfKind(kind: Finding["kind"]): Finding[] {
    return this.where("open = 1 AND body ->> 'kind' = ?", kind);
  }

  openOrAmongLast(count: number): Finding[] {
    return this.where("open = 1 OR seq >= ? ORDER BY seq", this.nextSeq() - count);
  }

  countOpen(): number {
    return this.count("open = 1");
  }

  ticketsWithOpenFindings(): string[] {
    return this.select("ticket", "open = 1 AND +ticket IS NOT NULL GROUP BY +ticket").map(([id]) => String(id));
  }
}

export class DraftTable extends Table<TuningDraft> {
  withStatus(status: TuningDraft["status"]): TuningDraft[] {
    return this.where("status = ? ORDER BY seq", status);
  }

  /** The texts that have been added to the Router's prompt. */
  appliedAdvice(): string[] {
    return this.withStatus("applied").flatMap(({ tuning }) => (tuning.kind === "advice" ? tuning.text : []));
  }
}
