import { toOutsideAgent } from "../../domain/tickets/agent-choice";
import { needId } from "../../domain/tickets/need";
import { shortId, type Ticket } from "../../domain/tickets/ticket";
import { moveTicket, raiseModelNeed, requestStop, surfaceInvestigation } from "../../domain/tickets/ticket-events";
import { UserError } from "../../lib/errors";
import { type Journal, JournalWriteError, type Transaction } from "../../store/journal";
import { requireTrustedOrigin } from "../../store/lineage";

/**
 * Resolves once the ticket shows as stopped, which is when its processes are gone. If the stop cannot be saved,
 * `endRun` ends the processes anyway.
 */
export async function stopTicket(
  journal: Journal,
  idPrefix: string,
  endRun: (ticket: string) => Promise<boolean>,
): Promise<Ticket> {
  try {
    const id = await journal.commit(({ view, emit }) => {
      const ticket = view.tickets.getByPrefix(idPrefix);
      emit(...requestStop(ticket));
      return ticket.id;
    });
    return await journal.waitFor((view) => (view.tickets.get(id).stopping ? undefined : view.tickets.get(id)));
  } catch (error) {
    if (!(error instanceof JournalWriteError)) throw error;
    const { id, stopping } = journal.view.tickets.getByPrefix(idPrefix);
    if (!(await endRun(id)) && !stopping) throw error;
    const risk = stopping ? "" : " If Superagent exits before then, the ticket goes on at its next start.";
    throw new UserError(
      `The Worker of ticket ${shortId(id)} has been ended. It shows as stopped once that can be saved.${risk} ${error.message}`,
    );
  }
}

/** Puts a stopped or failed ticket back in the queue. A `model` or an `agent` takes the ticket over, even if it is done. */
export function resumeTicket(
  { view, emit }: Transaction,
  idPrefix: string,
  { model, agent }: { model?: string; agent?: string } = {},
): Ticket {
  const ticket = view.tickets.getByPrefix(idPrefix);
  if (ticket.stopping) throw new UserError(`Ticket ${shortId(ticket.id)} is still stopping. Try again in a moment.`);
  const isRetry = (model ?? agent) !== undefined;
  const events = moveTicket(ticket, isRetry ? "rework" : "resume");
  const rule = isRetry
    ? "Only a done, stopped or failed ticket can be retried."
    : "Only a stopped or failed ticket can be resumed. Send it a message instead.";
  if (events.length === 0) throw new UserError(`Ticket ${shortId(ticket.id)} is ${ticket.status}. ${rule}`);
  if (toOutsideAgent(agent)) requireTrustedOrigin(view, ticket);
  if (agent !== undefined) emit({ type: "ticket.agentChosen", ticket: ticket.id, agent: toOutsideAgent(agent) });
  if (model !== undefined) emit({ type: "ticket.modelChosen", ticket: ticket.id, model });
  emit(...surfaceInvestigation(ticket), ...events);
  return view.tickets.get(ticket.id);
}

/** Puts a ticket first in the queue. A ticket that waits for another stops waiting, and starts from the checkout. */
export function prioritiseTicket(transaction: Transaction, idPrefix: string): Ticket {
  const { id, status, awaiting } = transaction.view.tickets.getByPrefix(idPrefix);
  const problem = `Ticket ${shortId(id)} is ${status}. Only a ticket that waits for its turn can be moved to the front.`;
  if (status !== "queued" && !(awaiting && status === "waiting")) throw new UserError(problem);
  if (awaiting) transaction.emit({ type: "ticket.released", ticket: id, base: null });
  transaction.emit({ type: "ticket.prioritised", ticket: id });
  return transaction.view.tickets.get(id);
}

/** Lets work that waits for a model try again, unless it is already known that it would fail. */
export function retryModelNeed(transaction: Transaction, problem: string | undefined): void {
  const need = transaction.view.needs.find(needId.model);
  if (!need || need.text === problem) return;
  transaction.emit(problem ? raiseModelNeed(problem) : { type: "need.met", need: need.id });
}
