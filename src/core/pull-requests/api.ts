import { shortId, Ticket } from "../../domain/tickets/ticket";
import { updatePublishing } from "../../domain/tickets/ticket-events";
import { UserError } from "../../lib/errors";
import type { Transaction } from "../../store/journal";
import { methodBuilders, TicketInput } from "../api-method";
import type { PullRequestDeps } from "./deps";

const { method } = methodBuilders<{ pulls: PullRequestDeps }>();

export const pullRequestApi = {
  /** Sends a ticket's results to a pull request, and answers once the latest result is there. */
  publish: method({
    input: TicketInput,
    output: Ticket,
    async handle({ ticket: prefix }, { journal, pulls }) {
      if (!(await pulls.findForge()))
        throw new UserError(
          "No forge is connected. Connect GitHub or GitLab in VS Code, or in the settings of `superagent serve`.",
        );
      const id = await journal.commit((transaction) => requestPublishing(transaction, prefix));
      const ticket = await journal.waitFor((view) => {
        const current = view.tickets.get(id);
        const isPending = view.awaitsPublishing(current) && ["done", "queued", "running"].includes(current.status);
        return isPending ? undefined : current;
      });
      const { pull, problem } = ticket.publishing ?? {};
      if (pull && problem === undefined) return ticket;
      throw new UserError(problem ?? `Ticket ${shortId(id)} is ${ticket.status}, and has nothing to push for now.`);
    },
  }),
};

/** Marks the ticket's results as not tried yet, so that sync.ts pushes the latest. Returns the ticket's id. */
function requestPublishing(transaction: Transaction, prefix: string): string {
  const ticket = transaction.view.tickets.getByPrefix(prefix);
  const name = `Ticket ${shortId(ticket.id)}`;
  if (ticket.status !== "done")
    throw new UserError(`${name} is ${ticket.closure?.how ?? ticket.status}. Only one that is done can be pushed.`);
  if (ticket.changedFiles === 0) throw new UserError(`${name} has changed no file.`);
  if (transaction.view.mergeQueue.find(ticket.id))
    throw new UserError(`${name} is in the merge queue. Take it out first, or it would land and be pushed too.`);
  transaction.emit(updatePublishing(ticket, { tried: 0 }));
  return ticket.id;
}
