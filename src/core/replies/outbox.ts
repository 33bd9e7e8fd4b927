import type { Reply } from "../../domain/replies/reply";
import { needId } from "../../domain/tickets/need";
import type { Transaction } from "../../store/journal";

/** Of several windows that try to take a reply, one gets it. An answer that has been shown `whole` needs no review. */
export function takeReplies(transaction: Transaction, ids: number[], whole: boolean): Reply[] {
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
