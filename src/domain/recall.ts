import * as z from "zod";

export const RECALL_DESCRIPTION = "Look up a ticket, trigger or thread by id, or search past messages for words.";

export const RecallQuery = z
  .object({ id: z.string().optional(), query: z.string().optional() })
  .refine(({ id, query }) => Boolean(id?.trim()) || Boolean(query?.trim()), "Give an id or a query.");
export type RecallQuery = z.infer<typeof RecallQuery>;
