import * as z from "zod";
import { PublishingState } from "../merging/pull-request";
import { ReplyAddress } from "../messages/trigger";
import { Review } from "../review/review";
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
  /** The request is the text of `trigger`, word for word. */
  request: z.string(),
  scope: z.string(),
  status: TicketStatus,
  /** Says why the ticket waits, or why it failed. */
  reason: z.string().nullable(),
  /** A stop has been recorded, and the ticket's processes may not be gone yet. */
  stopping: z.boolean(),
  trigger: z.string(),
  requester: z.string(),
  place: z.string(),
  /** Lists every thread that has sent the ticket a message. */
  threads: z.array(z.string()),
  /** The ticket's next result goes to these addresses. */
  askers: z.array(ReplyAddress),
  session: z.string(),
  base: Base.nullable(),
  /** Lists the commit of each base that the ticket has had. */
  bases: z.array(z.string()),
  /** In a team, this device has the ticket's files. */
  device: z.string().nullable(),
  worktree: z.string().nullable(),
  branch: z.string().nullable(),
  /** `evidence`, `review` and `changedFiles` describe the latest result. */
  evidence: Evidence.nullable(),
  review: Review.optional(),
  changedFiles: z.number(),
  closure: TicketClosure.nullable(),
  erased: z.boolean(),
  planFirst: z.boolean(),
  /** The ticket waits for this other ticket while `awaiting` is true, and then starts from its files. */
  after: z.string().nullable(),
  awaiting: z.boolean(),
  /** While the ticket waits for the repository's set-up need, its Worker looks for the answer under this id. */
  setUpDecision: z.string().nullable(),
  /** The ticket cannot start until its base is fetched and, on a forge, its thread is claimed. */
  gated: z.boolean(),
  /** The ticket is an investigation that nobody asked for, and that nobody has written to since. */
  silent: z.boolean(),
  /** This is null unless the ticket's results go to a pull request. */
  publishing: PublishingState.nullable(),
  /** The request was first sent to this closed ticket. */
  follows: z.string().nullable(),
  specialist: z.string().nullable(),
  /** This other ticket's specialist handed the work over. */
  handedOver: z.string().nullable(),
  /** Holds the Watchdog's last message to the Worker, while that message still applies. */
  nudge: Nudge.nullable(),
  /** The queue starts the ticket with the highest rank first. */
  rank: z.number(),
  /** This model is used instead of the one in the settings. */
  model: z.string().nullable(),
  /** This outside agent does the work, in place of our own Worker. */
  agent: z.string().optional(),
  /** Counts how often a person has had an agent, or our own Worker, take the ticket over. */
  takeOvers: z.number().optional(),
  /** Holds the latest rebase request, whether or not it is done. */
  errand: RebaseRequest.nullable(),
  /** A person has taken these triggers away from the ticket. */
  withdrawn: z.array(z.string()),
  /** Counts how often the ticket has needed a person for anything but its result. */
  interruptions: z.number(),
  spend: Spend,
  /** The ticket had spent this much when a person last let it go past its budget. */
  renewedAt: Spend,
  subAgents: z.array(z.object({ id: z.string(), task: z.string(), ended: z.boolean() })),
  /** Maps each of the ticket's sessions to the number of its entries that the journal has taken into account. */
  positions: z.record(z.string(), z.number()),
  /** Counts the crashes in a row, with the Worker's progress at the last one. */
  crashes: z.object({ count: z.number(), progress: z.number() }),
  createdAt: z.number(),
  movedAt: z.number(),
});
export type Ticket = z.infer<typeof Ticket>;

export function shortId(ticketId: string): string {
  return ticketId.slice(0, 8);
}

/** Given in place of a sub-agent's id, this names the session in which the Watchdog checks a ticket. */
export const WATCHDOG_SESSION = "watchdog";

export function sessionId(ticketId: string, subAgent?: string): string {
  if (subAgent === WATCHDOG_SESSION) return `${WATCHDOG_SESSION}-${ticketId}`;
  return subAgent ? `worker-${ticketId}-${subAgent}` : `worker-${ticketId}`;
}

export function isStopped(ticket: Ticket): boolean {
  return ticket.status === "stopped" || ticket.stopping;
}

/** A ticket that is driven by a stranger's words or code gets no network and nothing private. */
export function isUntrusted({ silent, base }: Ticket): boolean {
  return silent || isFromFork(base);
}

export function isBusy(ticket: Pick<Ticket, "status" | "stopping">): boolean {
  return ticket.status === "queued" || ticket.status === "running" || ticket.stopping;
}

/** An active ticket has work ahead of it. An open ticket is any ticket that is not closed. */
export function isActive(ticket: Ticket): boolean {
  return isBusy(ticket) || ticket.status === "waiting";
}

/** Extends an error message on the command line, where no process may be running to start a queued ticket. */
export function getHostingHint({ status }: Ticket): string {
  return status === "queued" ? " It runs while VS Code or `superagent serve` hosts the repository." : "";
}

/** Returns the second argument of `sessionId` for each of the ticket's sessions. */
export function listSessionOwners({ subAgents }: Ticket): (string | undefined)[] {
  return [undefined, ...subAgents.map(({ id }) => id), WATCHDOG_SESSION];
}
