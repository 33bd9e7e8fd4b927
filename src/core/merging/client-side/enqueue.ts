import { shortId } from "../../../domain/tickets/ticket";
import type { ChangedFile } from "../../../domain/tickets/worktree";
import { UserError } from "../../../lib/errors";
import type { CheckoutState, PersonCheckout } from "../../../ports/checkout";
import type { LandingDeps, QueueingOutcome, TicketRefusal } from "./deps";
import { pathsOf } from "./paths";
import * as preconditions from "./preconditions";

/** The person has seen this commit of the ticket. */
export interface ShownResult {
  ticket: string;
  commit: string;
}

/**
 * Puts results in the merge queue for the checkout's branch. What the checkout would refuse is refused here already,
 * while the person is looking, and is checked again when the ticket lands.
 */
export async function enqueueResults(
  deps: LandingDeps,
  results: ShownResult[],
  immediately: boolean,
): Promise<QueueingOutcome> {
  const { owner, checkout } = deps;
  const state = await checkout.readState();
  // During a rebase no branch is checked out, and the rebase is the better reason to give.
  if (state.branch === undefined) await preconditions.requireNoGitOperation(checkout);
  const branch = preconditions.requireBranch(state);
  const landings = [];
  const refused: TicketRefusal[] = [];
  for (const { ticket: prefix, commit } of results) {
    const { id: ticket, status } = await owner.getTicket(prefix);
    const result = (await owner.listResults(ticket)).at(-1);
    const refusal = await findRefusal(ticket, async () => {
      // The owner refuses any other result, and says why.
      if (status !== "done" || result?.evidence.commit !== commit || result.base.kind === "empty") return;
      await preconditions.requireTargetBranch(checkout, branch, result.base.branch);
      await owner.fetchCommits(ticket, commit);
      await requireQueueable(checkout, state, { ticket, from: result.base.commit, tree: commit, files: result.files });
    });
    if (refusal) refused.push(refusal);
    else landings.push({ ticket, commit, branch, checkout: checkout.name });
  }
  const outcome = await owner.enqueue(landings, state.head, immediately);
  return { queued: outcome.queued, refused: [...refused, ...outcome.refused] };
}

/** A changed hook would run on other tickets' commits, with nobody watching, so it lands only alone. */
export async function requireQueueable(
  checkout: PersonCheckout,
  state: CheckoutState,
  change: { ticket: string; from: string; tree: string; files: ChangedFile[] },
): Promise<void> {
  const howToAllow = `in the merge form, or with \`superagent merge ${shortId(change.ticket)} --allow-hooks\``;
  await preconditions.requireUnchangedHooks(checkout, change, howToAllow);
  preconditions.requireCleanPaths(state, pathsOf(change.files));
  await preconditions.requireNoFilteredFiles(checkout, change.files);
}

/** Turns the failure of one ticket's preconditions into a value, so that the other tickets can go on. */
export function findRefusal(ticket: string, check: () => Promise<void>): Promise<TicketRefusal | undefined> {
  return check().then(
    () => undefined,
    (error: unknown) => {
      if (!(error instanceof UserError)) throw error;
      return { ticket, reason: error.message };
    },
  );
}
