import * as z from "zod";
import { TicketStatus } from "../tickets/status";

export const RECALL_DESCRIPTION =
  "Look up a ticket, trigger or thread by id, or search all history for words, perhaps between two dates (YYYY-MM-DD).";

const IsoDate = z
  .string()
  .refine((text) => z.iso.date().safeParse(text).success, "Give a date that exists, as YYYY-MM-DD.");

export const RecallQuery = z
  .object({
    id: z.string().optional(),
    query: z.string().optional(),
    since: IsoDate.optional(),
    until: IsoDate.optional(),
  })
  .refine(({ id, query }) => Boolean(id?.trim()) || Boolean(query?.trim()), "Give an id or a query.");
export type RecallQuery = z.infer<typeof RecallQuery>;

const at = z.string();

/** Each item holds the ids of related items, so that a model can look those up next. */
export const RecallResult = z.object({
  tickets: z.array(
    z.object({
      id: z.string(),
      title: z.string(),
      status: TicketStatus,
      at,
      digest: z.string().optional(),
      request: z.string().optional(),
      scope: z.string().optional(),
      branch: z.string().optional(),
      specialist: z.string().optional(),
      threads: z.array(z.string()).optional(),
      /** Lists the tickets that this ticket came after, and those that came after it. */
      linked: z.array(z.string()).optional(),
    }),
  ),
  triggers: z.array(
    z.object({
      id: z.string(),
      thread: z.string(),
      from: z.string(),
      stranger: z.boolean().optional(),
      at,
      text: z.string(),
      tickets: z.array(z.string()).optional(),
      reason: z.string().optional(),
    }),
  ),
  replies: z.array(z.object({ kind: z.string(), ticket: z.string().optional(), at, text: z.string() })),
});
export type RecallResult = z.infer<typeof RecallResult>;
