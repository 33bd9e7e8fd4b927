import type { TicketStatus } from "../../domain/tickets/status";
import type { Ticket } from "../../domain/tickets/ticket";
import { UserError } from "../../lib/errors";
import { toOneLine } from "../../lib/text";
import { IN_JSON_LIST, NO_LIMIT, Table } from "../table";

const ACTIVE = "status IN ('queued', 'running', 'waiting')";
const QUEUED_WITH_REASON = "status = 'queued' AND body ->> 'reason' IS NOT NULL";

export class TicketTable extends Table<Ticket> {
  /** The one ticket that a person means by the start of its id. */
  getByPrefix(prefix: string): Ticket {
    const [ticket, ...others] = this.withPrefix(prefix);
    const typed = toOneLine(prefix, 40);
    if (!ticket)
      throw new UserError(`No ticket has an id that starts with "${typed}". Look it up in the list of tickets.`);
    if (others.length === 0) return ticket;
    const choices = [ticket, ...others].map(({ id, title }) => `${id} (${title})`).join(", ");
    throw new UserError(`"${prefix}" could mean ${choices}. Give more of the id.`);
  }

  /** Returns at most five tickets, which is enough to tell whether a prefix is unique. */
  withPrefix(prefix: string): Ticket[] {
    const id = prefix.trim().replace(/^#/, "").toLowerCase();
    return id ? this.where("id >= ? AND id < ? LIMIT 5", id, `${id}~`) : [];
  }

  withStatus(status: TicketStatus): Ticket[] {
    return this.where("status = ? ORDER BY seq", status);
  }

  countWithStatus(status: TicketStatus): number {
    return this.count("status = ?", status);
  }

  notClosed(): Ticket[] {
    return this.where("status != 'closed' ORDER BY seq");
  }

  /** The tickets that are queued, running or waiting. */
  active(): Ticket[] {
    return this.where(`${ACTIVE} ORDER BY seq`);
  }

  newestActive(limit: number): Ticket[] {
    return this.newestWhere(ACTIVE, limit);
  }

  countActive(): number {
    return this.count(ACTIVE);
  }

  countActiveNotStopping(): number {
    return this.count(`${ACTIVE} AND NOT stopping`);
  }

  lastChangedInactive(limit: number): Ticket[] {
    return this.where("+status IN ('done', 'failed', 'stopped', 'closed') ORDER BY revision DESC LIMIT ?", limit);
  }

  stopping(): Ticket[] {
    return this.where("stopping = 1");
  }

  runningNotStopping(): Ticket[] {
    return this.where("status = 'running' AND NOT stopping");
  }

  runningWithOtherReason(reason: string | null): Ticket[] {
    return this.where("status = 'running' AND body ->> 'reason' IS NOT ?", reason);
  }

  queuedWithReason(): Ticket[] {
    return this.where(QUEUED_WITH_REASON);
  }

  countQueuedWithReason(): number {
    return this.count(QUEUED_WITH_REASON);
  }

  runningOn(device: string): Ticket[] {
    return this.where("status = 'running' AND body ->> 'device' = ?", device);
  }

  /** The queued tickets that may start, in the order in which they should. */
  readyToStart(limit = NO_LIMIT): Ticket[] {
    return this.where("status = 'queued' AND NOT body ->> 'gated' ORDER BY body ->> 'rank' DESC, seq LIMIT ?", limit);
  }

  awaitingAnotherTicket(): Ticket[] {
    return this.where("status IN ('queued', 'waiting') AND body ->> 'awaiting'");
  }

  /** Tickets from remote channels that cannot start until their base commit has been fetched. */
  awaitingBase(): Ticket[] {
    return this.where("status = 'queued' AND body ->> 'gated' AND NOT body ->> 'awaiting' ORDER BY seq");
  }

  /** The open tickets whose results go to a pull request. */
  publishing(): Ticket[] {
    return this.where("publishing = 1 AND +status != 'closed' ORDER BY seq");
  }

  /** The index gives the order, so that only the newest tickets' JSON is read. */
  newestOpenWithChanges(limit: number): Ticket[] {
    const open =
      "SELECT seq FROM tickets WHERE status IN ('queued', 'running', 'waiting', 'done', 'failed', 'stopped')";
    return this.newestWhere(`seq IN (${open}) AND body ->> 'changedFiles' > 0`, limit);
  }

  inThread(thread: string): Ticket[] {
    return this.where("id IN (SELECT ticket FROM subscriptions WHERE thread = ?) ORDER BY seq", thread);
  }

  /** The open tickets that were ordered to run after the given one. */
  openAfter(ticket: string): Ticket[] {
    return this.where("status != 'closed' AND body ->> 'after' = ? ORDER BY seq", ticket);
  }

  /** Maps a ticket's id to the ids of the open tickets that were ordered to run after it. */
  openFollowers(): Map<string, string[]> {
    const rows = this.select(
      "after, json_group_array(id)",
      "after IS NOT NULL AND +status IN ('queued', 'running', 'waiting', 'done', 'failed', 'stopped') GROUP BY after",
    );
    return new Map(rows.map(([after, ids]) => [after as string, JSON.parse(ids as string) as string[]]));
  }

  /** The tickets that ran after one of the given tickets, or that one of them handed work over to. */
  startedFrom(tickets: string[]): Ticket[] {
    const ids = JSON.stringify(tickets);
    return this.where(`after ${IN_JSON_LIST} OR body ->> 'handedOver' ${IN_JSON_LIST}`, ids, ids);
  }

  linkingTo({ id, createdAt }: Ticket, limit: number): Ticket[] {
    const clause = "createdAt >= ? AND ? IN (after, body ->> 'follows', body ->> 'handedOver') LIMIT ?";
    return this.where(clause, createdAt, id, limit);
  }

  silentCreatedAfter(time: number): Ticket[] {
    return this.where("createdAt > ? AND body ->> 'silent'", time);
  }

  newestCreatedUpTo(time: number, limit: number): Ticket[] {
    return this.where("createdAt <= ? ORDER BY createdAt DESC LIMIT ?", time, limit);
  }

  countCreatedAfter(time: number): number {
    return this.count("createdAt > ?", time);
  }

  countMovedAfter(time: number, to: TicketStatus): number {
    return this.count("id IN (SELECT ticket FROM moves WHERE at > ? AND body ->> 'to' = ?)", time, to);
  }

  newestAmong(ids: string[], limit: number): Ticket[] {
    return this.where(`id ${IN_JSON_LIST} ORDER BY seq DESC LIMIT ?`, JSON.stringify(ids), limit);
  }

  /** Counts the given tickets that have delivered a result since a time, and how often they interrupted a person. */
  deliveryTotals(ids: string[], since: number): { delivered: number; interruptions: number } {
    const [[delivered, interruptions] = []] = this.select(
      "count(*), total(body ->> 'interruptions')",
      `id ${IN_JSON_LIST} AND body ->> 'evidence' IS NOT NULL
       AND id IN (SELECT ticket FROM moves WHERE at >= ? AND body ->> 'to' = 'done')`,
      JSON.stringify(ids),
      since,
    );
    return { delivered: Number(delivered), interruptions: Number(interruptions) };
  }

  /** The given tickets that have landed since a time and are still closed, with how often each interrupted a person. */
  mergedSince(ids: string[], since: number): [id: string, interruptions: number][] {
    return this.select(
      "id, body ->> 'interruptions'",
      `id ${IN_JSON_LIST} AND body ->> '$.closure.how' != 'discarded' AND body ->> 'movedAt' >= ?`,
      JSON.stringify(ids),
      since,
    ) as [string, number][];
  }

  /** The tickets that are active or have moved since a time. With `withText`, each has its id, title and request. */
  recentlyActive(since: number, status: TicketStatus | undefined, withText: boolean): [id: string, text: string][] {
    return this.select(
      `id, ${withText ? "id || ' ' || (body ->> 'title') || ' ' || (body ->> 'request')" : "''"}`,
      `(${ACTIVE} OR id IN (SELECT ticket FROM moves WHERE at >= ?)) AND ifnull(status = ?, 1) AND NOT body ->> 'erased'`,
      since,
      status ?? null,
    ) as [string, string][];
  }
}
