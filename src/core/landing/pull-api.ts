import { Ticket } from "../../domain/ticket";
import { methodBuilders, TicketInput } from "../api-method";
import type { PullParts } from "./parts";
import { requestPull } from "./pulls";

const { method } = methodBuilders<{ pulls: PullParts }>();

export const pullRequestApi = {
  /** Sends a ticket's results to a pull request, and answers once the latest result is there. */
  publish: method({
    input: TicketInput,
    output: Ticket,
    handle: ({ ticket }, { journal, pulls }) => requestPull({ ...pulls, journal }, ticket),
  }),
};
