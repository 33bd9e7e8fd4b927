import { count } from "../../domain/text";
import type { Trigger } from "../../domain/trigger";
import type { View } from "../../store/view";

const MAX_QUEUE = 20_000;
const MAX_AN_HOUR = 1000;
const HOUR_MS = 3_600_000;

/** Why the message that has just been stored cannot wait to be routed, if so. */
export function queueIsFull(view: View): string | undefined {
  const { arrived, evaluated } = view.totals.get("totals");
  if (arrived - evaluated <= MAX_QUEUE) return undefined;
  return `${count(MAX_QUEUE, "message")} are waiting to be routed, so this one was not taken. Send it again later.`;
}

/** Nobody types so fast: it stops a program that has gone wrong. */
export function senderIsTooFast(view: View, { from, at }: Trigger): string | undefined {
  const [[then] = []] = view.triggers.select("at", `"from" = ? ORDER BY seq DESC LIMIT 1 OFFSET ?`, from, MAX_AN_HOUR);
  if (typeof then !== "number" || at - then >= HOUR_MS) return undefined;
  return `Its sender has sent over ${count(MAX_AN_HOUR, "message")} within an hour, so this one was not taken.`;
}
