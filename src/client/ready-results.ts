import { hasOpenObjection } from "../domain/review/review";
import type { Ticket } from "../domain/tickets/ticket";
import type { TicketResult } from "../domain/verification/evidence";
import type { Connection } from "./connection";
import { openCheckout } from "./landing";
import { listAllRows } from "./paging";

export type SkipCause = "colleague" | "pullRequest" | "otherBranch" | "unverified" | "objection";

/** A result that waits for a person. Without `skipped`, it can be queued with no further reading. */
export interface WaitingResult {
  ticket: Ticket;
  result: TicketResult;
  skipped?: SkipCause;
}

/** Lists the open results that change files, oldest first. One that is queued in this checkout is never skipped. */
export async function listWaitingResults(connection: Connection): Promise<WaitingResult[]> {
  const checkout = await openCheckout(connection);
  const branch = await checkout?.getCurrentBranch();
  const { team } = await connection.call("status", {});
  const { entries } = await connection.call("mergeQueue", { checkout: checkout?.name ?? "" });
  const waiting: WaitingResult[] = [];
  for (const ticket of await listAllRows(connection, "tickets")) {
    if (ticket.status !== "done" || ticket.changedFiles === 0) continue;
    const result = (await connection.call("results", { ticket: ticket.id })).at(-1);
    if (!result) continue;
    const isQueued = entries.some((entry) => entry.ticket === ticket.id);
    waiting.push({
      ticket,
      result,
      skipped: isQueued ? undefined : findSkipCause(ticket, result, branch, team?.person),
    });
  }
  return waiting;
}

function findSkipCause(
  { requester, publishing }: Ticket,
  { base, evidence, review }: TicketResult,
  branch: string | undefined,
  person: string | undefined,
): SkipCause | undefined {
  if (person !== undefined && requester !== person) return "colleague";
  if (publishing) return "pullRequest";
  if (base.kind === "commit" && base.branch !== undefined && base.branch !== branch) return "otherBranch";
  if (evidence.label !== "verified") return "unverified";
  return hasOpenObjection(review) ? "objection" : undefined;
}
