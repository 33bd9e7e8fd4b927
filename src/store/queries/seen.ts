import type { TicketResult } from "../../domain/verification/evidence";
import { Table } from "../table";

/** A person has looked at this result. Each commit of a ticket has at most one row for each person. */
interface SeenResult {
  id: string;
  ticket: string;
  by: string;
  result: number;
  commit: string;
}

export class SeenResultTable extends Table<SeenResult> {
  record({ id: result, ticket, evidence: { commit } }: TicketResult, by: string): void {
    const id = `${ticket} ${commit} ${by}`;
    // A row that is put again would keep its place in the order.
    this.delete(id);
    this.put({ id, ticket, by, result, commit });
  }

  latest(ticket: string, person: string): SeenResult | undefined {
    return this.newestWhere(`ticket = ? AND body ->> 'by' = ?`, 1, ticket, person)[0];
  }

  /** Looking at `commit` does not change the answer, so what is new in that commit stays showable. */
  latestOtherThan(commit: string, ticket: string, person: string): SeenResult | undefined {
    return this.newestWhere(
      `ticket = ? AND body ->> 'by' = ? AND body ->> 'commit' != ?`,
      1,
      ticket,
      person,
      commit,
    )[0];
  }
}
