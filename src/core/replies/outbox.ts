import { needId } from "../../domain/need";
import type { Reply } from "../../domain/reply";
import { type ChannelName, USER } from "../../domain/trigger";
import type { Transaction } from "../../store/journal";
import type { View } from "../../store/view";

/**
 * Replies that nobody has been shown yet. They wait here, across restarts, until an editor or a terminal takes them.
 * On a hub, those in a thread that other people have written in, and this `person` has not, wait for them.
 */
export function undelivered(view: View, channel: ChannelName, person: string = USER): Reply[] {
  const writers = `SELECT "from" FROM triggers WHERE thread = replies.thread AND "from" != '${USER}'`;
  return view.replies.where(
    `delivered = 0 AND body ->> 'channel' = ?1
      AND (?2 = '${USER}' OR ?2 IN (${writers}) OR NOT EXISTS (${writers})) ORDER BY seq LIMIT 200`,
    channel,
    person,
  );
}

export function oldestUndelivered(view: View, channel: ChannelName, skippedThreads: string[]): Reply | undefined {
  return view.replies.where(
    "delivered = 0 AND body ->> 'channel' = ? AND +thread NOT IN (SELECT value FROM json_each(?)) ORDER BY seq LIMIT 1",
    channel,
    JSON.stringify(skippedThreads),
  )[0];
}

/** Of several windows that try to take a reply, one gets it. An answer that has been shown `whole` needs no review. */
export function take(transaction: Transaction, ids: number[], whole: boolean): Reply[] {
  return ids.flatMap((id) => {
    const reply = transaction.view.replies.find(id);
    if (!reply || reply.delivered) return [];
    transaction.emit({ type: "reply.delivered", reply: id });
    const review = transaction.view.needs.find(needId.review(reply.ticket ?? ""));
    if (whole && review?.text === reply.text && reply.files?.length === 0)
      transaction.emit({ type: "need.met", need: review.id });
    return [reply];
  });
}
