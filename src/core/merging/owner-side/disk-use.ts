import type { Ticket } from "../../../domain/tickets/ticket";
import { UserError } from "../../../lib/errors";
import { commitIdleWorktree, type TicketFilesDeps, withTicketLock } from "./ticket-files";

export async function measureDiskUse({ journal, branches }: TicketFilesDeps): Promise<{
  tickets: (Pick<Ticket, "id" | "title" | "status"> & { bytes: number })[];
  cache: number;
}> {
  const { tickets, cache } = await branches.measureDiskUsage();
  const rows = Object.entries(tickets).flatMap(([id, bytes]) => {
    const ticket = journal.view.tickets.find(id);
    return ticket ? [{ id, title: ticket.title, status: ticket.status, bytes }] : [];
  });
  return { tickets: rows.sort((a, b) => b.bytes - a.bytes), cache };
}

/** An open ticket keeps its branch, with all that was in its worktree. */
export async function cleanUpDisk(parts: TicketFilesDeps, names: string[], cache: boolean): Promise<void> {
  const { journal, branches } = parts;
  if (cache && journal.view.tickets.countWithStatus("running") > 0)
    throw new UserError("The package cache is in use. Clean it when no ticket runs.");
  for (const name of names) {
    await withTicketLock(journal, name, async () => {
      const { id, closure, erased } = journal.view.tickets.getByPrefix(name);
      if (!closure) await commitIdleWorktree(parts, id);
      await branches.remove(id, erased ? "delete" : closure ? "archive" : "keep");
    });
  }
  if (cache) await branches.clearCache();
}
