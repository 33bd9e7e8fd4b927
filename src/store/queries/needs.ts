import { LOCAL_USER } from "../../domain/messages/trigger";
import { type Need, needId } from "../../domain/tickets/need";
import type { Ticket } from "../../domain/tickets/ticket";
import { Table } from "../table";

/** On a hub, a ticket from a colleague's editor or terminal concerns that colleague, and the owner of its device. */
const CONCERNS_PERSON = `(?1 = '${LOCAL_USER}' OR NOT EXISTS (
  SELECT 1 FROM tickets WHERE tickets.id = needs.ticket AND tickets.body ->> 'place' IN ('editor', 'cli')
    AND tickets.body ->> 'requester' NOT IN (?1, '${LOCAL_USER}') AND instr(ifnull(tickets.body ->> 'device', ''), ?1 || '/') != 1))`;

export class NeedTable extends Table<Need> {
  ofTicket(ticket: string): Need[] {
    return this.where("ticket = ? ORDER BY seq", ticket);
  }

  /** A ticket's own needs, and the repository's set-up need if the ticket waits for that. */
  holdingUp({ id, setUpDecision }: Ticket): Need[] {
    const setUp = setUpDecision && this.find(needId.setUp);
    return setUp ? [...this.ofTicket(id), setUp] : this.ofTicket(id);
  }

  ofKind(kind: Need["kind"]): Need[] {
    return this.where("kind = ? ORDER BY seq", kind);
  }

  /** The needs that hold up work, which are few however long the history is. */
  blocking(person: string = LOCAL_USER): Need[] {
    const kinds = "'model', 'budget', 'approval', 'answer', 'routing', 'watchdog', 'setUp'";
    return this.where(`${CONCERNS_PERSON} AND kind IN (${kinds}) ORDER BY seq`, person);
  }

  newestFor(person: string, kind: Need["kind"], limit: number): Need[] {
    return this.newestWhere(`kind = ?2 AND ${CONCERNS_PERSON}`, limit, person, kind);
  }

  countFor(person: string): number {
    return this.count(CONCERNS_PERSON, person);
  }

  /** A need counts as changed when its ticket has changed, too. */
  changedAfter(revision: number): Need[] {
    return this.where("revision > ?1 OR ticket IN (SELECT id FROM tickets WHERE revision > ?1)", revision);
  }
}
