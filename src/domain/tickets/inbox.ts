import * as z from "zod";
import type { Need } from "./need";

/** Providers put a new id in each error message, which would make every failure look different. */
const REQUEST_ID = /\b(req_\w+|[0-9a-f][0-9a-f-]{11,})\b/gi;

/** One thing for a person to settle: a need, with the other needs that have the same cause. */
export const InboxItem = z.object({
  /** The id of the oldest of the needs. */
  id: z.string(),
  /** When that need arose. */
  at: z.number(),
  /** The needs, oldest first. If there are several, each has its ticket's `title`. */
  needs: z.array(z.object({ id: z.string(), ticket: z.string().optional(), title: z.string().optional() })),
  /** How many tickets wait for the item, or build on a ticket that does. */
  holdsUp: z.number(),
  /** The person has put the item behind the rest, and it has not changed since. */
  postponed: z.boolean(),
});
export type InboxItem = z.infer<typeof InboxItem>;

/** Needs with the same cause can be settled by one answer. A need that takes an answer of its own is its own cause. */
export function getCause({ id, kind, text, permission }: Need): string {
  if (kind === "failure") return JSON.stringify([kind, text.replace(REQUEST_ID, "")]);
  if (permission?.kind === "hosts") return JSON.stringify([permission.kind, permission.hosts.toSorted()]);
  if (permission?.kind === "command")
    return JSON.stringify([
      permission.kind,
      permission.command,
      permission.agent,
      permission.why,
      Boolean(permission.retry),
    ]);
  return id;
}
