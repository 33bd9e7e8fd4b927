import { count } from "../../domain/text";
import { isAllowed, type Trigger } from "../../domain/trigger";
import type { Transaction } from "../../store/journal";
import type { View } from "../../store/view";
import { passOver, refuse } from "./verdict";

const MAX_QUEUE = 20_000;
const MAX_AN_HOUR = 1000;
const HOUR_MS = 3_600_000;

/** Why the message that has just been stored cannot wait to be routed, if so. */
export function queueIsFull(view: View): string | undefined {
  const { arrived, evaluated } = view.totals.get("totals");
  if (arrived - evaluated <= MAX_QUEUE) return undefined;
  return `${count(MAX_QUEUE, "message")} are waiting to be routed, so this one was not taken. Send it again later.`;
}

/** Returns whether a channel's message is past a limit, and has been ignored for that. */
export function turnAwayExcess(transaction: Transaction, trigger: Trigger): boolean {
  const { view } = transaction;
  const excess = senderIsTooFast(view, trigger) ?? queueIsFull(view);
  if (!excess) return false;
  // Answering each of a flood would be another.
  const quietly = trigger.overheard || !isAllowed(trigger) || wasTold(view, trigger);
  (quietly ? passOver : refuse)(transaction, trigger, excess);
  return true;
}

function wasTold(view: View, { from, at }: Trigger): boolean {
  return view.replies
    .newest(50)
    .some(
      (reply) => at - reply.at < HOUR_MS && !reply.ticket && view.triggers.find(reply.trigger ?? "")?.from === from,
    );
}

/** Nobody types so fast: it stops a program that has gone wrong. */
function senderIsTooFast(view: View, { from, at }: Trigger): string | undefined {
  const then = view.triggers.arrivalTime(from, MAX_AN_HOUR);
  if (then === undefined || at - then >= HOUR_MS) return undefined;
  return `Its sender has sent over ${count(MAX_AN_HOUR, "message")} within an hour, so this one was not taken.`;
}
