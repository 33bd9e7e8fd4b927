import * as z from "zod";
import { ReviewFinding } from "../../domain/review/review";
import {
  ChangesSinceSeen,
  listFiles,
  listWorstFirst,
  ResultSummary,
  summarizeResult,
} from "../../domain/review/summary";
import { methodBuilders, TicketInput } from "../api-method";
import { requireRange, requireResult, type TicketFilesDeps } from "./owner-side/ticket-files";

const { method, voidMethod } = methodBuilders<Pick<TicketFilesDeps, "branches">>();
const ResultInput = TicketInput.extend({ result: z.int() });

/** The methods with which a person reads a result. */
export const readingApi = {
  /** Returns the first screen of the ticket's latest result, or null if there is no result. */
  summary: method({
    input: TicketInput,
    output: ResultSummary.nullable(),
    handle({ ticket }, { view }) {
      const { id, request } = view.tickets.getByPrefix(ticket);
      return view.results.latest(id) ? summarizeResult(request, requireResult(view, id)) : null;
    },
  }),
  /** Returns the Reviewer's findings on a result, the worst first. */
  reviewFindings: method({
    input: ResultInput,
    output: z.array(ReviewFinding),
    handle: ({ ticket, result }, { view }) => listWorstFirst(requireResult(view, ticket, result).review),
  }),
  /** Records that the caller has looked at a result. */
  markSeen: voidMethod({
    input: ResultInput,
    handle: (input, { journal, person }) =>
      journal.commit((transaction) => {
        const { view } = transaction;
        const { id, ticket } = requireResult(view, input.ticket, input.result);
        // Opening an earlier result again must not make the later ones look new.
        if (id > (view.seenResults.latest(ticket, person)?.result ?? 0))
          transaction.emit({ type: "result.seen", ticket, result: id, by: person });
      }),
  }),
  /** Compares the latest result with the last other one that the caller has looked at, or returns null. */
  changesSinceSeen: method({
    input: TicketInput,
    output: ChangesSinceSeen.nullable(),
    async handle(input, { view, person, branches }) {
      const result = requireResult(view, input.ticket);
      const seen = view.seenResults.latestOtherThan(result.evidence.commit, result.ticket, person);
      if (!seen) return null;
      const earlier = view.results.get(seen.result);
      const changed = await branches.listChanges(
        requireRange(view, { ...input, result: result.id, since: earlier.id }),
      );
      const marks = new Map([...earlier.files, ...result.files].map(({ path, generated }) => [path, generated]));
      const files = changed.map((file) => ({ ...file, generated: marks.get(file.path) }));
      return { ...listFiles(files), result: result.id, since: earlier.id, at: earlier.at };
    },
  }),
};
