import { LIMIT_SETTINGS, type MachineWait, type Runaway } from "../../domain/machine";
import { choosePhrases } from "../../domain/replies/phrases";
import { shortId } from "../../domain/tickets/ticket";
import { formatByteSize } from "../../lib/format";
import type { Transaction } from "../../store/journal";
import { notifyOwnerOnce } from "./notify-once";

/** Gives each running ticket that waits for the machine its reason, and takes it from those that no longer wait. */
export function recordMachineWaits({ view, emit }: Transaction, waits: Map<string, MachineWait>): void {
  const tickets = waits.size > 0 ? view.tickets.withStatus("running") : view.tickets.runningWithOtherReason(null);
  for (const ticket of tickets) {
    const wait = waits.get(ticket.id);
    const reason = wait ? choosePhrases(ticket.request).waitsForMachine[wait] : null;
    if (reason !== ticket.reason) emit({ type: "ticket.delayed", ticket: ticket.id, reason });
  }
}

export function tellOfRunaways(transaction: Transaction, runaways: Map<string, Runaway>): void {
  for (const [id, { resource, limit }] of runaways) {
    const ticket = transaction.view.tickets.find(id);
    if (!ticket || ticket.erased) continue;
    const phrases = choosePhrases(ticket.request);
    const format = resource === "processes" ? String : formatByteSize;
    const rule =
      limit === undefined ? phrases.machineRanOut : phrases.commandLimit(format(limit), LIMIT_SETTINGS[resource]);
    notifyOwnerOnce(transaction, ticket, phrases.commandEnded(shortId(id), phrases.overuse[resource], rule));
  }
}
