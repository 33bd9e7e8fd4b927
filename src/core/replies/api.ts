import * as z from "zod";
import { LocalChannel } from "../../domain/messages/trigger";
import { Reply } from "../../domain/replies/reply";
import { needId } from "../../domain/tickets/need";
import type { Transaction } from "../../store/journal";
import { methodBuilders, PageInput, pageOf } from "../api-method";

const { method } = methodBuilders();

export const replyApi = {
  /** Marks replies as delivered, and returns those that nobody else had taken. */
  take: method({
    input: z.object({ replies: z.array(z.int()), whole: z.boolean().default(false) }),
    output: z.array(Reply),
    handle: ({ replies, whole }, { journal }) =>
      journal.commit((transaction) => replies.flatMap((id) => takeReply(transaction, id, whole))),
  }),
  replies: method({ input: PageInput, output: pageOf(Reply), handle: (page, { view }) => view.replies.page(page) }),
  undelivered: method({
    input: z.object({ channel: LocalChannel }),
    output: z.array(Reply),
    handle: ({ channel }, { view, person }) => view.replies.undeliveredFor(person, channel),
  }),
};

/** Of several windows that try to take a reply, only one gets it. An answer that is shown whole needs no review. */
function takeReply({ view, emit }: Transaction, id: number, isShownWhole: boolean): Reply[] {
  const reply = view.replies.find(id);
  if (!reply || reply.delivered) return [];
  emit({ type: "reply.delivered", reply: id });
  const review = view.needs.find(needId.review(reply.ticket ?? ""));
  if (isShownWhole && review?.text === reply.text && reply.files?.length === 0)
    emit({ type: "need.met", need: review.id });
  return [reply];
}
