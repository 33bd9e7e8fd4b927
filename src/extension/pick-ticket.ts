import * as vscode from "vscode";
import type { Client } from "../api/table";
import { shortId, type Ticket } from "../domain/ticket";
import { inertLine } from "./inert";
import { t, words } from "./words";

/** Offers the open and the latest tickets that fit, newest first. Undefined if the person cancels or none fits. */
export async function pickTicket(
  client: Client,
  title: string,
  fits: (ticket: Ticket) => boolean,
): Promise<string | undefined> {
  const [open, latest] = await Promise.all([client.call("openTickets", {}), client.call("tickets", {})]);
  const items = [...new Map([...open, ...latest.rows].map((ticket) => [ticket.id, ticket])).values()]
    .filter((ticket) => !ticket.erased && fits(ticket))
    .reverse()
    .map((ticket) => ({
      id: ticket.id,
      label: inertLine(ticket.title, 80),
      description: `${shortId(ticket.id)} · ${words.status(ticket)}`,
    }));
  if (items.length > 0) return (await vscode.window.showQuickPick(items, { title, matchOnDescription: true }))?.id;
  void vscode.window.showInformationMessage(t("{0}: there is no ticket that this applies to.", title));
  return undefined;
}
