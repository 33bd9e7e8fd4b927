import { setTimeout } from "node:timers/promises";
import type { ApiClient, MethodOutput } from "../api/methods";
import type { Reply } from "../domain/replies/reply";
import type { SessionRecord } from "../domain/sessions/entry";
import { isBusy, sessionId, type Ticket } from "../domain/tickets/ticket";
import { WakeSignal } from "../lib/wake-signal";
import { SessionCursor } from "./paging";

const MIN_POLL_INTERVAL_MS = 50;

export type FollowedTrigger = MethodOutput<"outcome">;

export interface TriggerObserver {
  /** A reply that is passed to `onReply` is marked as delivered. */
  onReply?(reply: Reply): void;
  onEntry?(entry: SessionRecord, subAgent: string | undefined): void;
  onAlert?(message: string): void;
  /** Ends the following early. The work goes on. */
  shouldGiveUp?(outcome: FollowedTrigger): Promise<boolean>;
}

/** Reports what comes of a trigger until its work ends or waits for a person. Aborting does not stop the work. */
export async function followTrigger(
  client: ApiClient,
  trigger: string,
  observer: TriggerObserver,
  signal: AbortSignal,
): Promise<FollowedTrigger> {
  const wake = new WakeSignal();
  const unsubscribe = client.onChange(wake.notify);
  const cursors = new Map<string, SessionCursor>();
  const replies: Reply[] = [];
  let alerts: string[] = [];
  try {
    for (;;) {
      const outcome = await client.call("outcome", { trigger, afterReply: replies.at(-1)?.id });
      replies.push(...outcome.replies);
      if (signal.aborted) return { ...outcome, replies };
      const updates = outcome.replies.map((reply) => ({ at: reply.at, emit: () => observer.onReply?.(reply) }));
      for (const { id, subAgents } of observer.onEntry ? outcome.tickets : []) {
        for (const agent of [undefined, ...subAgents.map((subAgent) => subAgent.id)]) {
          const cursor = cursors.get(sessionId(id, agent)) ?? new SessionCursor(client, id, undefined, agent);
          cursors.set(sessionId(id, agent), cursor);
          const entries = (await cursor.next()).filter(({ at }) => at >= outcome.trigger.at);
          // An entry is sorted before a reply of the same millisecond, because the entry caused the reply.
          updates.push(
            ...entries.map((entry) => ({ at: entry.at - 0.5, emit: () => observer.onEntry?.(entry, agent) })),
          );
        }
      }
      for (const update of updates.sort((a, b) => a.at - b.at)) update.emit();
      for (const alert of outcome.alerts) if (!alerts.includes(alert)) observer.onAlert?.(alert);
      alerts = outcome.alerts;
      if (observer.onReply && outcome.replies.length > 0)
        await client.call("take", { replies: outcome.replies.map(({ id }) => id), whole: true });
      if (isSettled(outcome) || (await observer.shouldGiveUp?.(outcome))) return { ...outcome, replies };
      // A fast Worker changes its session more often than is worth showing, and each poll would slow it down.
      await Promise.all([wake.wait(signal), setTimeout(MIN_POLL_INTERVAL_MS)]);
    }
  } finally {
    unsubscribe();
  }
}

function isSettled({ trigger, tickets, need, paused }: FollowedTrigger): boolean {
  if (tickets.some(isBusy)) return false;
  if (trigger.status === "stored") return paused || need !== null;
  return need !== null || tickets.every(({ status }) => status !== "waiting");
}

/** Resolves when a ticket has no more to do without a person. */
export async function waitUntilTicketIdle(client: ApiClient, ticket: string, signal: AbortSignal): Promise<Ticket> {
  const wake = new WakeSignal();
  const unsubscribe = client.onChange(({ session }) => session ?? wake.notify());
  try {
    for (;;) {
      const current = await client.call("ticket", { ticket });
      if (!isBusy(current)) return current;
      await wake.wait(signal);
      signal.throwIfAborted();
    }
  } finally {
    unsubscribe();
  }
}
