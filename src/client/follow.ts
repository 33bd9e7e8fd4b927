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
  /** Replies that are given to this count as delivered. */
  onReply?(reply: Reply): void;
  onEntry?(entry: SessionRecord, subAgent: string | undefined): void;
  onAlert?(message: string): void;
}

/** Reports what comes of a trigger until its work ends or waits for a person. Aborting ends only the watching. */
export async function followTrigger(
  client: ApiClient,
  trigger: string,
  follower: TriggerObserver,
  signal: AbortSignal,
): Promise<FollowedTrigger> {
  const bell = new WakeSignal();
  const unsubscribe = client.onChange(bell.notify);
  const cursors = new Map<string, SessionCursor>();
  const replies: Reply[] = [];
  let alerts: string[] = [];
  try {
    for (;;) {
      const outcome = await client.call("outcome", { trigger, afterReply: replies.at(-1)?.id });
      replies.push(...outcome.replies);
      if (signal.aborted) return { ...outcome, replies };
      const news: { at: number; tell(): void }[] = outcome.replies.map((reply) => ({
        at: reply.at,
        tell: () => follower.onReply?.(reply),
      }));
      for (const { id, subAgents } of follower.onEntry ? outcome.tickets : []) {
        for (const agent of [undefined, ...subAgents.map((subAgent) => subAgent.id)]) {
          const cursor = cursors.get(sessionId(id, agent)) ?? new SessionCursor(client, id, undefined, agent);
          cursors.set(sessionId(id, agent), cursor);
          const entries = (await cursor.next()).filter(({ at }) => at >= outcome.trigger.at);
          // An entry comes before a reply of the same millisecond, which it has caused.
          news.push(...entries.map((entry) => ({ at: entry.at - 0.5, tell: () => follower.onEntry?.(entry, agent) })));
        }
      }
      for (const item of news.sort((a, b) => a.at - b.at)) item.tell();
      for (const alert of outcome.alerts) if (!alerts.includes(alert)) follower.onAlert?.(alert);
      alerts = outcome.alerts;
      if (follower.onReply && outcome.replies.length > 0)
        await client.call("take", { replies: outcome.replies.map(({ id }) => id), whole: true });
      if (isSettled(outcome)) return { ...outcome, replies };
      // A fast Worker changes its session more often than is worth showing, and each look would slow it down.
      await Promise.all([bell.wait(signal), setTimeout(MIN_POLL_INTERVAL_MS)]);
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
  const bell = new WakeSignal();
  const unsubscribe = client.onChange(({ session }) => session ?? bell.notify());
  try {
    for (;;) {
      const now = await client.call("ticket", { ticket });
      if (!isBusy(now)) return now;
      await bell.wait(signal);
      signal.throwIfAborted();
    }
  } finally {
    unsubscribe();
  }
}
