import { ERASED } from "../../domain/knowledge/erasure";
import type { Trigger } from "../../domain/messages/trigger";
import { IN_JSON_LIST, Table } from "../table";

const BEFORE_TRIGGER = "seq < (SELECT seq FROM triggers WHERE id = ?1)";
const IN_TICKET_THREAD = "thread IN (SELECT thread FROM subscriptions)";

/** A trigger is `stored` while it waits for the Router, `held` while it waits for a person, and then `evaluated`. */
export class TriggerTable extends Table<Trigger> {
  withKey(key: string): Trigger[] {
    return this.where("key = ?", key);
  }

  withKeyOrItsEdits(key: string): Trigger[] {
    return this.where("(key = ? OR (key > ? AND key < ?)) ORDER BY +seq", key, `${key} edit `, `${key} edit ~`);
  }

  inThread(thread: string): Trigger[] {
    return this.where("thread = ?", thread);
  }

  newestInThread(thread: string, limit: number): Trigger[] {
    return this.newestWhere("thread = ?", limit, thread);
  }

  /** The triggers that an evaluation gave to the ticket, leaving out the trigger `except`. */
  newestOfTicket(ticket: string, limit: number, except = ""): Trigger[] {
    const condition = `id IN (SELECT "trigger" FROM evaluations WHERE ticket = ?) AND id != ?`;
    return this.newestWhere(condition, limit, ticket, except);
  }

  /** Slack gives direct chats ids that start with D, and Feishu's adapter names their places so. */
  newestInDirectChatFrom(person: string, channels: string[]): Trigger | undefined {
    const isDirect = "(place GLOB 'slack:D*' OR place GLOB 'feishu:direct:*')";
    const condition = `"from" = ? AND ${isDirect} AND body ->> 'channel' ${IN_JSON_LIST}`;
    return this.newestWhere(condition, 1, person, JSON.stringify(channels))[0];
  }

  countStored(): number {
    return this.count("status = 'stored'");
  }

  oldestStored(): Trigger | undefined {
    return this.where("status = 'stored' ORDER BY seq LIMIT 1")[0];
  }

  oldestStoredOutside(places: string[], limit: number): Trigger[] {
    const clause = `status = 'stored' AND +place NOT ${IN_JSON_LIST} ORDER BY seq LIMIT ?`;
    return this.where(clause, JSON.stringify(places), limit);
  }

  storedInThread(thread: string): Trigger[] {
    return this.where("thread = ? AND +status = 'stored' ORDER BY seq", thread);
  }

  newestStoredInThread(thread: string): Trigger | undefined {
    return this.newestWhere("thread = ? AND +status = 'stored'", 1, thread)[0];
  }

  storedWithDirectiveOrInTicketThread(): Trigger[] {
    return this.where(`status = 'stored' AND (body ->> 'directive' IS NOT NULL OR ${IN_TICKET_THREAD}) ORDER BY seq`);
  }

  storedOutsideTicketThreads(place: string): Trigger[] {
    return this.where(`status = 'stored' AND +place = ? AND NOT ${IN_TICKET_THREAD} ORDER BY seq`, place);
  }

  /** The stored triggers that name a ticket or are in a ticket's thread, and that no Worker has handed back. */
  newestStoredForTickets(limit: number): Trigger[] {
    return this.where(
      `status = 'stored' AND body ->> 'handedBack' IS NULL
       AND (body ->> '$.directive.ticket' IS NOT NULL OR ${IN_TICKET_THREAD}) ORDER BY seq DESC LIMIT ?`,
      limit,
    );
  }

  unevaluatedInThread(thread: string): Trigger[] {
    return this.where("thread = ? AND +status != 'evaluated' ORDER BY seq", thread);
  }

  unevaluatedAmong(ids: string[]): Trigger[] {
    return this.where(`id ${IN_JSON_LIST} AND +status != 'evaluated'`, JSON.stringify(ids));
  }

  heldFeedbackFor(ticket: string): Trigger[] {
    return this.where("status = 'held' AND body ->> '$.directive.ticket' = ? AND body ->> 'feedback'", ticket);
  }

  /** The triggers of one thread or place that no longer wait for the Router. */
  newestRouted(scope: "thread" | "place", key: string, limit: number): Trigger[] {
    return this.newestWhere(`${scope} = ? AND +status != 'stored'`, limit, key);
  }

  newestEvaluatedFrom(sender: string, place: string, limit: number): Trigger[] {
    return this.newestWhere("place = ? AND +status = 'evaluated' AND body ->> 'from' = ?", limit, place, sender);
  }

  /** Whether an allowed sender's earlier trigger in the same thread has this status. */
  followsAllowedSender({ id, thread }: Trigger, status: Trigger["status"]): boolean {
    const isAllowed = "ifnull(body ->> '$.sender.standing', 'allowed') = 'allowed'";
    return this.count(`thread = ?2 AND +status = ?3 AND ${isAllowed} AND ${BEFORE_TRIGGER}`, id, thread, status) > 0;
  }

  /** Whether an earlier trigger in the same thread was given to the ticket. */
  followsMessageTo({ id, thread }: Trigger, ticket: string): boolean {
    const clause = `thread = ?2 AND ${BEFORE_TRIGGER} AND id IN (SELECT "trigger" FROM evaluations WHERE ticket = ?3)`;
    return this.count(clause, id, thread, ticket) > 0;
  }

  /** The last `limit` triggers before this one in its thread, and as many in its place. */
  justBefore({ id, thread, place }: Trigger, limit: number): Trigger[] {
    const lastIn = (scope: string): string =>
      `id IN (SELECT id FROM triggers WHERE ${scope} AND ${BEFORE_TRIGGER} ORDER BY seq DESC LIMIT ?4)`;
    return this.where(`${lastIn("thread = ?2")} OR ${lastIn("place = ?3")}`, id, thread, place, limit);
  }

  /** Counts `later` triggers back from the sender's newest one, and returns when that trigger arrived. */
  nthNewestArrivalTime(sender: string, later: number): number | undefined {
    const [[at] = []] = this.select("at", `"from" = ? ORDER BY seq DESC LIMIT 1 OFFSET ?`, sender, later);
    return typeof at === "number" ? at : undefined;
  }

  /** What a stranger has addressed to Superagent after the given trigger. */
  laterFromStranger(sender: string, after: string): Trigger[] {
    return this.where(
      `seq > (SELECT seq FROM triggers WHERE id = ?) AND body ->> '$.sender.id' = ?
       AND body ->> '$.sender.standing' = 'stranger' AND NOT body ->> 'overheard' ORDER BY seq`,
      after,
      sender,
    );
  }

  evaluatedFor(tickets: string[]): Trigger[] {
    const clause = `id IN (SELECT "trigger" FROM evaluations WHERE ticket ${IN_JSON_LIST})`;
    return this.where(clause, JSON.stringify(tickets));
  }

  /** The triggers that name one of the tickets, or that are in one of their threads. */
  addressedTo(tickets: string[]): Trigger[] {
    const ids = JSON.stringify(tickets);
    const inTheirThreads = `thread IN (SELECT thread FROM subscriptions WHERE ticket ${IN_JSON_LIST})`;
    return this.where(`body ->> '$.directive.ticket' ${IN_JSON_LIST} OR ${inTheirThreads}`, ids, ids);
  }

  storedHandedOverBy(tickets: string[]): Trigger[] {
    return this.where(`status = 'stored' AND body ->> 'handedOver' ${IN_JSON_LIST}`, JSON.stringify(tickets));
  }

  hasAttachmentOutside(attachment: string, ids: string[]): boolean {
    const clause = `instr(body -> 'attachments', ?) AND NOT id ${IN_JSON_LIST}`;
    return this.count(clause, attachment, JSON.stringify(ids)) > 0;
  }

  /** The ids of old triggers that have no attachments, went to no ticket, and were decided by no person. */
  expirableIds(before: number, limit: number): string[] {
    return this.select(
      "id",
      `at < ? AND +status = 'evaluated' AND body -> 'attachments' IS NULL AND NOT EXISTS (
         SELECT 1 FROM evaluations WHERE "trigger" = triggers.id AND (+ticket IS NOT NULL OR +"by" = 'human')
       ) LIMIT ?`,
      before,
      limit,
    ).map(([id]) => String(id));
  }

  /**
   * Groups the ids of overheard triggers that the model or a person ignored, the largest group first. A group has one
   * place and one sender. Unless the sender is a bot, its texts also share their first `prefixLength` characters.
   */
  ignoredGroups(since: number, prefixLength: number, minSize: number): string[][] {
    return this.select(
      "json_group_array(id)",
      `at > ? AND body ->> 'overheard' AND body ->> 'text' != '${ERASED}'
       AND EXISTS (SELECT 1 FROM evaluations WHERE "trigger" = triggers.id AND +"by" != 'rule' AND body ->> 'current' AND body ->> 'action' = 'ignore')
       AND (body ->> '$.sender.bot' OR length(body ->> 'text') >= ?2)
       GROUP BY +place, body ->> 'from', iif(body ->> '$.sender.bot', '', substr(body ->> 'text', 1, ?2))
       HAVING count(*) >= ?3 ORDER BY count(*) DESC`,
      since,
      prefixLength,
      minSize,
    ).map(([ids]) => JSON.parse(String(ids)) as string[]);
  }
}

type ExpiredTrigger = Pick<Trigger, "id" | "channel" | "key" | "thread">;

/** What is kept of each trigger that has left the view, so that a repeat of its message is still recognised. */
export class ExpiredTriggerTable extends Table<ExpiredTrigger> {
  withKey(key: string): ExpiredTrigger[] {
    return this.where("key = ?", key);
  }

  inThread(thread: string): ExpiredTrigger[] {
    return this.where("body ->> 'thread' = ?", thread);
  }
}
