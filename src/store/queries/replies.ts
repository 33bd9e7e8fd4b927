import type { Erasure } from "../../domain/knowledge/erasure";
import { type ChannelName, LOCAL_USER } from "../../domain/messages/trigger";
import type { Reply } from "../../domain/replies/reply";
import { IN_JSON_LIST, Table } from "../table";

const NOT_ACK_OR_PROGRESS = "body ->> 'kind' NOT IN ('ack', 'progress')";

/** The outbox: a reply stays undelivered, across restarts, until a front end or its channel takes it. */
export class ReplyTable extends Table<Reply> {
  /** On a hub, a reply in a thread that only other people have written in is left for them. */
  undeliveredFor(person: string, channel: ChannelName): Reply[] {
    const writers = `SELECT "from" FROM triggers WHERE thread = replies.thread AND "from" != '${LOCAL_USER}'`;
    return this.where(
      `delivered = 0 AND body ->> 'channel' = ?1
       AND (?2 = '${LOCAL_USER}' OR ?2 IN (${writers}) OR NOT EXISTS (${writers})) ORDER BY seq LIMIT 200`,
      channel,
      person,
    );
  }

  oldestUndelivered(channel: ChannelName, skippedThreads: string[]): Reply | undefined {
    const clause = `delivered = 0 AND body ->> 'channel' = ? AND +thread NOT ${IN_JSON_LIST} ORDER BY seq LIMIT 1`;
    return this.where(clause, channel, JSON.stringify(skippedThreads))[0];
  }

  oldestUndeliveredOfEachThread(channel: string): Reply[] {
    return this.where(
      "seq IN (SELECT min(seq) FROM replies WHERE delivered = 0 AND body ->> 'channel' = ? GROUP BY thread) ORDER BY seq",
      channel,
    );
  }

  hasUndeliveredAck(ticket: string): boolean {
    return this.count("ticket = ? AND NOT delivered AND body ->> 'kind' = 'ack'", ticket) > 0;
  }

  newest(limit: number): Reply[] {
    return this.newestWhere("1", limit);
  }

  newestOf(scope: "ticket" | "thread", key: string, limit: number): Reply[] {
    return this.newestWhere(`${scope} = ?`, limit, key);
  }

  /** Omits acknowledgements and progress. The scope `place` searches the threads of that place's last three triggers. */
  newestSubstantial(scope: "thread" | "place", key: string, limit: number): Reply[] {
    const inScope =
      scope === "thread"
        ? "thread = ?"
        : "thread IN (SELECT thread FROM triggers WHERE place = ? ORDER BY seq DESC LIMIT 3)";
    return this.newestWhere(`${inScope} AND ${NOT_ACK_OR_PROGRESS}`, limit, key);
  }

  /** Leaves out acknowledgements and progress reports. */
  newestSubstantialBefore(time: number, thread: string, limit: number): Reply[] {
    return this.newestWhere(`thread = ? AND body ->> 'at' < ? AND ${NOT_ACK_OR_PROGRESS}`, limit, thread, time);
  }

  /** A text sent to several threads counts once. Approvals and budgets are left out, as the session shows them. */
  newestDistinctOfTicket(ticket: string, limit: number): Reply[] {
    return this.newestWhere(
      "ticket = ? AND body ->> 'need' IS NULL GROUP BY body ->> 'at', body ->> 'text'",
      limit,
      ticket,
    );
  }

  inThreadSince(thread: string, time: number, afterReply: number): Reply[] {
    return this.where("thread = ? AND seq > ? AND body ->> 'at' >= ? ORDER BY seq", thread, afterReply, time);
  }

  withEvidenceSince(ticket: string, time: number): Reply[] {
    return this.where("ticket = ? AND body ->> 'evidence' IS NOT NULL AND body ->> 'at' >= ?", ticket, time);
  }

  /** The reply before this one in its thread, progress reports aside. */
  previousExceptProgress({ thread, id }: Reply): Reply | undefined {
    return this.newestWhere("thread = ? AND seq < ? AND body ->> 'kind' != 'progress'", 1, thread, id)[0];
  }

  /** The reply before this one in its thread, withheld replies aside. */
  previousExceptWithheld({ thread, id }: Reply): Reply | undefined {
    return this.newestWhere("thread = ? AND seq < ? AND body ->> 'withheld' IS NULL", 1, thread, id)[0];
  }

  /** Whether the ticket has a later reply in the same thread. */
  hasLater(ticket: string, { thread, id }: Reply): boolean {
    return this.count("ticket = ? AND thread = ? AND seq > ?", ticket, thread, id) > 0;
  }

  hasNonAckSince(firstReply: number): boolean {
    return this.count("seq >= ? AND body ->> 'kind' != 'ack'", firstReply) > 0;
  }

  countExceptProgress(thread: string, since: number): number {
    return this.count("thread = ? AND body ->> 'at' > ? AND body ->> 'kind' != 'progress'", thread, since);
  }

  coveredBy({ thread, tickets, triggers }: Erasure): Reply[] {
    const clause = `thread = ? OR ticket ${IN_JSON_LIST} OR body ->> 'trigger' ${IN_JSON_LIST}`;
    return this.where(clause, thread ?? null, JSON.stringify(tickets), JSON.stringify(triggers));
  }
}

interface Subscription {
  id: string;
  thread: string;
  ticket: string;
}

/** Which threads belong to which tickets. */
export class SubscriptionTable extends Table<Subscription> {
  lastChangedOfOpenTickets(channel: ChannelName, limit: number): Subscription[] {
    return this.where(
      "thread GLOB ? AND (SELECT status FROM tickets WHERE id = ticket) != 'closed' ORDER BY revision DESC LIMIT ?",
      `${channel}:*`,
      limit,
    );
  }

  newestWithThreadEndingIn(number: string): Subscription[] {
    const clause = "seq IN (SELECT seq FROM subscriptions WHERE thread GLOB ?) ORDER BY seq DESC";
    return this.where(clause, `*[^0-9]${number}`);
  }
}
