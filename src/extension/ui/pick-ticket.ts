import * as vscode from "vscode";
import type { ApiClient } from "../../api/methods";
import { shortId, type Ticket } from "../../domain/tickets/ticket";
import { showInfo } from "./dialogs";
import { t, words } from "./l10n";
import { sanitizeLine } from "./sanitize";

/** Offers the open and latest tickets, newest first. Returns undefined if the person cancels or none is eligible. */
export async function pickTicket(
  client: ApiClient,
  title: string,
  isEligible: (ticket: Ticket) => boolean,
): Promise<string | undefined> {
  const [open, latest] = await Promise.all([client.call("openTickets", {}), client.call("tickets", {})]);
  const items = [...new Map([...open, ...latest.rows].map((ticket) => [ticket.id, ticket])).values()]
    .filter((ticket) => !ticket.erased && isEligible(ticket))
    .reverse()
    .map((ticket) => ({
      id: ticket.id,
      label: sanitizeLine(ticket.title, 80),
      description: `${shortId(ticket.id)} · ${words.status(ticket)}`,
    }));
  if (items.length > 0) return (await vscode.window.showQuickPick(items, { title, matchOnDescription: true }))?.id;
  showInfo(t("{0}: no ticket is in a state for this command.", title));
  return undefined;
}
