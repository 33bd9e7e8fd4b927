import * as z from "zod";
import { LocalChannel } from "../../domain/messages/trigger";
import { Reply } from "../../domain/replies/reply";
import { methodBuilders, PageInput, pageOf } from "../api-method";
import { takeReplies } from "./outbox";

const { method } = methodBuilders();

export const replyApi = {
  /** Marks replies as delivered, and returns those that nobody else had taken. */
  take: method({
    input: z.object({ replies: z.array(z.int()), whole: z.boolean().default(false) }),
    output: z.array(Reply),
    handle: ({ replies, whole }, { journal }) =>
      journal.commit((transaction) => takeReplies(transaction, replies, whole)),
  }),
  replies: method({
    input: PageInput,
    output: pageOf(Reply),
    handle: (paging, { view }) => ({ ...view.replies.page(paging), revision: view.revision }),
  }),
  undelivered: method({
    input: z.object({ channel: LocalChannel }),
    output: z.array(Reply),
    handle: ({ channel }, { view, person }) => view.replies.undeliveredFor(person, channel),
  }),
};
