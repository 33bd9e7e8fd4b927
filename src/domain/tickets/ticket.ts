import * as z from "zod";
import { PublishingState } from "../merging/pull-request";
import { ReplyAddress } from "../messages/trigger";
import { Spend } from "../sessions/spend";
import { Evidence } from "../verification/evidence";
import { Nudge } from "../watchdog/finding";
import { RebaseRequest } from "./rebase-request";
import { TicketStatus } from "./status";
import { Base, isFromFork } from "./worktree";

export const TicketClosure = z.object({
  how: z.enum(["merged", "squashed", "applied", "discarded"]),
  /** The person's commit, or for discarded work the last of the Worker's. */
  commit: z.string().optional(),
  branch: z.string().optional(),
  /** The person who closed it. */
  by: z.string().optional(),
});
export type TicketClosure = z.infer<typeof TicketClosure>;

export const Ticket = z.object({
  id: z.string(),
  title: z.string(),
  /** The text of `trigger`, word for word. */
  request: z.string(),
  scope: z.string(),
  status: TicketStatus,
  /** Why it waits, or why it failed. */
  reason: z.string().nullable(),
  /** A stop is on disk, and its processes may not be gone yet. */
  stopping: z.boolean(),
  trigger: z.string(),
  requester: z.string(),
  place: z.string(),
  /** Every thread that has spoken to it. */
  threads: z.array(z.string()),
  /** Those who are owed its next result. */
  askers: z.array(ReplyAddress),
  session: z.string(),
  base: Base.nullable(),
  /** The commit of each base that it has had. */
  bases: z.array(z.string()),
  /** In a team, the one that has its files. */
  device: z.string().nullable(),
  worktree: z.string().nullable(),
  branch: z.string().nullable(),
  /** Of its latest result. */
  evidence: Evidence.nullable(),
  changedFiles: z.number(),
  closure: TicketClosure.nullable(),
  erased: z.boolean(),
  planFirst: z.boolean(),
  /** The ticket that it waits for while `awaiting`, and afterwards has started from. */
  after: z.string().nullable(),
  awaiting: z.boolean(),
  /** While it waits for the repository's set-up need, the id under which its Worker looks for the answer. */
  setUpDecision: z.string().nullable(),
  /** It cannot start until its base is fetched and, on a forge, its thread is claimed. */
  gated: z.boolean(),
  /** An investigation that nobody has asked for, or spoken to since. */
  silent: z.boolean(),
  /** Null unless its results go to a pull request. */
  publishing: PublishingState.nullable(),
  /** The closed ticket that its request was sent to. */
  follows: z.string().nullable(),
  specialist: z.string().nullable(),
  /** The ticket whose specialist asked for it. */
  handedOver: z.string().nullable(),
  /** What the Watchdog last had to tell its Worker, while that still holds. */
  nudge: Nudge.nullable(),
  /** The queue takes the highest first. */
  rank: z.number(),
  /** In place of the one in the settings. */
  model: z.string().nullable(),
  /** The last one, whether or not it is done. */
  errand: RebaseRequest.nullable(),
  /** Triggers that it was given, and that a person has taken away again. */
  withdrawn: z.array(z.string()),
  /** How often it has needed a person for anything but its result. */
  interruptions: z.number(),
  spend: Spend,
  /** What it had spent when a person last let it go past its budget. */
  renewedAt: Spend,
  subAgents: z.array(z.object({ id: z.string(), task: z.string(), ended: z.boolean() })),
  /** For each of its sessions, how many entries the journal has taken account of. */
  positions: z.record(z.string(), z.number()),
  /** Crashes in a row, and how far the Worker had come at the last one. */
  crashes: z.object({ count: z.number(), progress: z.number() }),
  createdAt: z.number(),
  movedAt: z.number(),
});
export type Ticket = z.infer<typeof Ticket>;

export function shortId(ticketId: string): string {
  return ticketId.slice(0, 8);
}

/** In the place of a sub-agent's id, it names the session in which the Watchdog reviews a ticket. */
export const WATCHDOG_SESSION = "watchdog";

export function sessionId(ticketId: string, subAgent?: string): string {
  if (subAgent === WATCHDOG_SESSION) return `${WATCHDOG_SESSION}-${ticketId}`;
  return subAgent ? `worker-${ticketId}-${subAgent}` : `worker-${ticketId}`;
}

export function isStopped(ticket: Ticket): boolean {
  return ticket.status === "stopped" || ticket.stopping;
}

/** Whether strangers' words or code drive it, so that it gets no network and nothing private. */
export function isUntrusted({ silent, base }: Ticket): boolean {
  return silent || isFromFork(base);
}

export function isBusy(ticket: Pick<Ticket, "status" | "stopping">): boolean {
  return ticket.status === "queued" || ticket.status === "running" || ticket.stopping;
}

/** Whether it has work ahead of it. */
export function isOpen(ticket: Ticket): boolean {
  return isBusy(ticket) || ticket.status === "waiting";
}

/** For a refusal on the command line, where nothing may be there to take a queued ticket up. */
export function getHostingHint({ status }: Ticket): string {
  return status === "queued" ? " It runs while VS Code or `superagent serve` hosts the repository." : "";
}

/** For each of its sessions, what `sessionId` takes. */
export function listSessionOwners({ subAgents }: Ticket): (string | undefined)[] {
  return [undefined, ...subAgents.map(({ id }) => id), WATCHDOG_SESSION];
}
