import { LOCAL_USER } from "../../domain/messages/trigger";
import { type Need, needId } from "../../domain/tickets/need";
import type { Ticket } from "../../domain/tickets/ticket";
import { Table } from "../table";

/** On a hub, a ticket from a colleague's editor or terminal concerns that colleague, and the owner of its device. */
const CONCERNS_PERSON = `(?1 = '${LOCAL_USER}' OR NOT EXISTS (
  SELECT 1 FROM tickets WHERE tickets.id = needs.ticket AND tickets.body ->> 'place' IN ('editor', 'cli')
    AND tickets.body ->> 'requester' NOT IN (?1, '${LOCAL_USER}') AND instr(ifnull(tickets.body ->> 'device', ''), ?1 || '/') != 1))`;

export interface OpenNeed extends Need {
  /** When the need arose. */
  at: number;
  /** Maps each person who has postponed the need to the revision at which they did, or to 0 if they undid it. */
  postponedBy?: Record<string, number>;
}

export class NeedTable extends Table<OpenNeed> {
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
  blocking(): Need[] {
    const kinds = "'model', 'budget', 'approval', 'answer', 'routing', 'watchdog', 'setUp'";
    return this.where(`kind IN (${kinds}) ORDER BY seq`);
  }

  concerning(person: string): OpenNeed[] {
    return this.where(`${CONCERNS_PERSON} ORDER BY seq`, person);
  }

  ofKindFor(person: string, kind: Need["kind"]): OpenNeed[] {
    return this.where(`kind = ?2 AND ${CONCERNS_PERSON} ORDER BY seq`, person, kind);
  }

  /** The ids of the tickets that the newest needs are about. */
  newestTickets(limit: number): string[] {
    return [...new Set(this.newestWhere("ticket IS NOT NULL", limit).flatMap(({ ticket }) => ticket ?? []))];
  }

  countOfKind(kind: Need["kind"]): number {
    return this.count("kind = ?", kind);
  }

  countFor(person: string): number {
    return this.count(CONCERNS_PERSON, person);
  }

  /** A need that is raised again as it was keeps its age. */
  raise(need: Need, at: number): void {
    const open = this.find(need.id);
    this.put({ ...need, at: open?.text === need.text ? open.at : at });
  }

  setPostponed(id: string, person: string, revision: number): void {
    this.update(id, ({ postponedBy }) => ({ postponedBy: { ...postponedBy, [person]: revision } }));
  }

  /** A need counts as changed when its ticket has changed, too. */
  changedAfter(revision: number): Need[] {
    return this.where("revision > ?1 OR ticket IN (SELECT id FROM tickets WHERE revision > ?1)", revision);
  }
}
