import type { UndoableAction } from "../../domain/merging/undo";
import type { PersonDecision } from "../../domain/person-decision";
import type { TicketStatus } from "../../domain/tickets/status";
import type { TicketResult } from "../../domain/verification/evidence";
import { IN_JSON_LIST, NO_LIMIT, Table } from "../table";

export class ResultTable extends Table<TicketResult> {
  ofTicket(ticket: string): TicketResult[] {
    return this.where("ticket = ? ORDER BY seq", ticket);
  }

  newestOfTicket(ticket: string, limit: number): TicketResult[] {
    return this.newestWhere("ticket = ?", limit, ticket);
  }

  latest(ticket: string): TicketResult | undefined {
    return this.newestOfTicket(ticket, 1)[0];
  }

  /** Maps each of these tickets that has a result to its latest one. */
  latestOfEach(tickets: string[]): Map<string, TicketResult> {
    const clause = `seq IN (SELECT max(seq) FROM results WHERE ticket ${IN_JSON_LIST} GROUP BY ticket)`;
    return new Map(this.where(clause, JSON.stringify(tickets)).map((result) => [result.ticket, result]));
  }

  latestOfEachOpenTicket(): TicketResult[] {
    return this.where(
      "seq IN (SELECT max(seq) FROM results WHERE ticket IN (SELECT id FROM tickets WHERE status != 'closed') GROUP BY ticket)",
    );
  }
}

interface StatusMove {
  id: number;
  ticket: string;
  to: TicketStatus;
  at: number;
}

/** Each status that a ticket has entered. */
export class MoveTable extends Table<StatusMove> {
  ofTicket(ticket: string): StatusMove[] {
    return this.where("ticket = ? ORDER BY seq", ticket);
  }

  latestTo(ticket: string, status: TicketStatus): StatusMove | undefined {
    return this.newestWhere("ticket = ? AND body ->> 'to' = ?", 1, ticket, status)[0];
  }

  latestAt(ticket: string, time: number): StatusMove | undefined {
    return this.newestWhere("ticket = ? AND +at <= ?", 1, ticket, time)[0];
  }

  /** A ticket's last move before an evaluation was recorded, and its moves from that record on. */
  aroundEvaluation(ticket: string | null, evaluation: number): { before?: StatusMove; since: StatusMove[] } {
    const recorded = "(SELECT revision FROM evaluations WHERE id = ?2)";
    return {
      before: this.newestWhere(`ticket = ?1 AND revision < ${recorded}`, 1, ticket, evaluation)[0],
      since: this.where(`ticket = ?1 AND revision >= ${recorded}`, ticket, evaluation),
    };
  }
}

/** The actions that people have taken and have not undone. A subject is a ticket or a note. */
export class UndoableTable extends Table<UndoableAction> {
  newestOn(subject: string, limit = NO_LIMIT): UndoableAction[] {
    return this.newestWhere("subject = ?", limit, subject);
  }

  newestBy(person: string, limit: number): UndoableAction[] {
    return this.newestWhere(`"by" = ?`, limit, person);
  }

  latest(subject: string): UndoableAction | undefined {
    return this.newestOn(subject, 1)[0];
  }
}

export class PersonDecisionTable extends Table<PersonDecision> {
  newest(ticket: string | undefined, limit = NO_LIMIT): PersonDecision[] {
    return ticket === undefined ? this.newestWhere("1", limit) : this.newestWhere("ticket = ?", limit, ticket);
  }

  /** What a person's landing rules have decided after the decision `after`. */
  byRuleAfter(person: string, after: number): PersonDecision[] {
    return this.where(`rule IS NOT NULL AND body ->> 'by' = ? AND +id > ? ORDER BY +seq`, person, after);
  }
}
