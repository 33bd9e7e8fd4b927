import * as z from "zod";
import { Ticket } from "../../../domain/tickets/ticket";
import { UserError } from "../../../lib/errors";
import { commitIdleWorktree, type TicketFilesDeps, withTicketLock } from "./ticket-files";

export const DiskUse = z.object({
  tickets: z.array(Ticket.pick({ id: true, title: true, status: true }).extend({ bytes: z.number() })),
  /** The size of the package cache, in bytes. */
  cache: z.number(),
});

export async function measureDiskUse({ journal, branches }: TicketFilesDeps): Promise<z.infer<typeof DiskUse>> {
  const { tickets, cache } = await branches.measureDiskUsage();
  const rows = Object.entries(tickets).flatMap(([id, bytes]) => {
    const ticket = journal.view.tickets.find(id);
    return ticket ? [{ id, title: ticket.title, status: ticket.status, bytes }] : [];
  });
  return { tickets: rows.sort((a, b) => b.bytes - a.bytes), cache };
}

/** Removes the tickets' worktrees. An open ticket keeps its branch, with all that was in its worktree. */
export async function cleanUpDisk(deps: TicketFilesDeps, idPrefixes: string[], clearCache: boolean): Promise<void> {
  const { journal, branches } = deps;
  if (clearCache && journal.view.tickets.countWithStatus("running") > 0)
    throw new UserError("The package cache is in use. Clean it when no ticket runs.");
  for (const idPrefix of idPrefixes) {
    await withTicketLock(journal, idPrefix, async (id) => {
      const { closure, erased } = journal.view.tickets.get(id);
      if (!closure) await commitIdleWorktree(deps, id);
      await branches.remove(id, erased ? "delete" : closure ? "archive" : "keep");
    });
  }
  if (clearCache) await branches.clearCache();
}
