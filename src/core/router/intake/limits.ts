import { isSenderAllowed, type Trigger } from "../../../domain/messages/trigger";
import { formatCount } from "../../../lib/text";
import type { Transaction } from "../../../store/journal";
import type { View } from "../../../store/view";
import { ignoreTrigger, ignoreWithReply } from "../record-decisions";

const MAX_UNROUTED_TRIGGERS = 20_000;
const MAX_MESSAGES_PER_HOUR = 1000;
const HOUR_MS = 3_600_000;

/** Why the message that has just been stored cannot wait to be routed, if so. */
export function fullQueueProblem(view: View): string | undefined {
  const { arrived, evaluated } = view.totals.get("totals");
  if (arrived - evaluated <= MAX_UNROUTED_TRIGGERS) return undefined;
  return `${formatCount(MAX_UNROUTED_TRIGGERS, "message")} are waiting to be routed, so this one was not taken. Send it again later.`;
}

/** Returns whether a channel's message is past a limit, and has been ignored for that. */
export function ignoreIfOverLimit(transaction: Transaction, trigger: Trigger): boolean {
  const { view } = transaction;
  const excess = senderRateProblem(view, trigger) ?? fullQueueProblem(view);
  if (!excess) return false;
  // Answering each of a flood would be another.
  const quietly = trigger.overheard || !isSenderAllowed(trigger) || wasRecentlyRefused(view, trigger);
  (quietly ? ignoreTrigger : ignoreWithReply)(transaction, trigger, excess);
  return true;
}

function wasRecentlyRefused(view: View, { from, at }: Trigger): boolean {
  return view.replies
    .newest(50)
    .some(
      (reply) => at - reply.at < HOUR_MS && !reply.ticket && view.triggers.find(reply.trigger ?? "")?.from === from,
    );
}

/** Nobody types so fast: it stops a program that has gone wrong. */
function senderRateProblem(view: View, { from, at }: Trigger): string | undefined {
  const then = view.triggers.arrivalTime(from, MAX_MESSAGES_PER_HOUR);
  if (then === undefined || at - then >= HOUR_MS) return undefined;
  return `Its sender has sent over ${formatCount(MAX_MESSAGES_PER_HOUR, "message")} within an hour, so this one was not taken.`;
}
