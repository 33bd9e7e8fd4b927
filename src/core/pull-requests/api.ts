import { Ticket } from "../../domain/tickets/ticket";
import { methodBuilders, TicketInput } from "../api-method";
import type { PullRequestDeps } from "./deps";
import { requestPullRequest } from "./sync";

const { method } = methodBuilders<{ pulls: PullRequestDeps }>();

export const pullRequestApi = {
  /** Sends a ticket's results to a pull request, and answers once the latest result is there. */
  publish: method({
    input: TicketInput,
    output: Ticket,
    handle: ({ ticket }, { journal, pulls }) => requestPullRequest({ ...pulls, journal }, ticket),
  }),
};
