// What the inbox and a selection of tickets both do to a ticket. Each function rejects with the reason if it cannot.
import type { QueueingOutcome } from "../../src/api/board";
import { t } from "../l10n";
import { askEditor, callApi, runCommand } from "./editor";

/** Says yes to one commit of a ticket. The merge queue does the rest. */
export async function queueResult(ticket: string, commit: string): Promise<void> {
  const { refused } = (await askEditor({ kind: "queue", landings: [{ ticket, commit }] })) as QueueingOutcome;
  if (refused[0]) throw new Error(refused[0].reason);
}

export async function discardTicket(ticket: string): Promise<void> {
  if (!(await askEditor({ kind: "discard", ticket }))) throw new Error(t("The ticket was not discarded."));
}

/** Takes a ticket out of the merge queue, or reopens it if it has landed or was discarded. */
export async function takeBack(ticket: string): Promise<void> {
  const isClosed = async (): Promise<boolean> => (await callApi("ticket", { ticket })).closure !== null;
  const { entries } = await callApi("mergeQueue", {});
  if (entries.some((entry) => entry.ticket === ticket)) await callApi("dequeue", { tickets: [ticket] });
  else if (await isClosed()) await runCommand("undo", ticket);
  else throw new Error(t("The ticket is already open, and is not in the merge queue."));
  if (await isClosed()) throw new Error(t("Nothing was undone."));
}
