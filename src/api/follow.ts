import { setTimeout } from "node:timers/promises";
import { Bell } from "../domain/bell";
import type { Reply } from "../domain/reply";
import type { SessionRecord } from "../domain/session";
import { isBusy, sessionId, type Ticket } from "../domain/ticket";
import type { Client, Input, Output } from "./table";

const LOOK_EVERY_MS = 50;

export type Outcome = Output<"outcome">;

export interface Follower {
  /** Replies that are given to this count as delivered. */
  reply?(reply: Reply): void;
  entry?(entry: SessionRecord, subAgent: string | undefined): void;
  alert?(message: string): void;
}

/** Reports what comes of a trigger until its work ends or waits for a person. Aborting ends only the watching. */
export async function follow(
  client: Client,
  trigger: string,
  follower: Follower,
  signal: AbortSignal,
): Promise<Outcome> {
  const bell = new Bell();
  const unsubscribe = client.onChange(bell.ring);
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
        tell: () => follower.reply?.(reply),
      }));
      for (const { id, subAgents } of follower.entry ? outcome.tickets : []) {
        for (const agent of [undefined, ...subAgents.map((subAgent) => subAgent.id)]) {
          const cursor = cursors.get(sessionId(id, agent)) ?? new SessionCursor(client, id, undefined, agent);
          cursors.set(sessionId(id, agent), cursor);
          const entries = (await cursor.next()).filter(({ at }) => at >= outcome.trigger.at);
          // An entry comes before a reply of the same millisecond, which it has caused.
          news.push(...entries.map((entry) => ({ at: entry.at - 0.5, tell: () => follower.entry?.(entry, agent) })));
        }
      }
      for (const item of news.sort((a, b) => a.at - b.at)) item.tell();
      for (const alert of outcome.alerts) if (!alerts.includes(alert)) follower.alert?.(alert);
      alerts = outcome.alerts;
      if (follower.reply && outcome.replies.length > 0)
        await client.call("take", { replies: outcome.replies.map(({ id }) => id), whole: true });
      if (isAtRest(outcome)) return { ...outcome, replies };
      // A fast Worker changes its session more often than is worth showing, and each look would slow it down.
      await Promise.all([bell.wait(signal), setTimeout(LOOK_EVERY_MS)]);
    }
  } finally {
    unsubscribe();
  }
}

function isAtRest({ trigger, tickets, need, paused }: Outcome): boolean {
  if (tickets.some(isBusy)) return false;
  if (trigger.status === "stored") return paused || need !== null;
  return need !== null || tickets.every(({ status }) => status !== "waiting");
}

/** Resolves when a ticket has no more to do without a person. */
export async function atRest(client: Client, ticket: string, signal: AbortSignal): Promise<Ticket> {
  const bell = new Bell();
  const unsubscribe = client.onChange(({ session }) => session ?? bell.ring());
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

/** Reads a session onwards from a position, or else from its last entries. */
export class SessionCursor {
  constructor(
    private readonly client: Client,
    private readonly ticket: string,
    private from?: number,
    private readonly subAgent?: string,
  ) {}

  async next(): Promise<SessionRecord[]> {
    const entries: SessionRecord[] = [];
    for (;;) {
      const page = await this.client.call("session", {
        ticket: this.ticket,
        subAgent: this.subAgent,
        from: this.from,
        limit: 100,
      });
      entries.push(...page.entries);
      this.from = page.from + page.entries.length;
      if (this.from >= page.length) return entries;
    }
  }
}

type List = "triggers" | "evaluations" | "tickets" | "replies";

/** A whole list, oldest first. */
export async function listAll<N extends List>(client: Client, name: N): Promise<Output<N>["rows"]> {
  const pages: unknown[][] = [];
  for (let before: number | null | undefined; before !== null;) {
    const page: Output<List> = await client.call<List>(name, { before } satisfies Input<List>);
    pages.unshift(page.rows);
    before = page.older;
  }
  return pages.flat() as Output<N>["rows"];
}
