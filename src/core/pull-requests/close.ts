import { NO_PUBLISHING_PROBLEM } from "../../domain/merging/pull-request";
import { getReplyAddress, isSenderAllowed, type ReplyAddress } from "../../domain/messages/trigger";
import { choosePhrases } from "../../domain/replies/phrases";
import { isBusy, shortId, type Ticket, type TicketClosure } from "../../domain/tickets/ticket";
import { notifyAskers, requestStop, updatePublishing } from "../../domain/tickets/ticket-events";
import type { PullRequestState } from "../../ports/forge";
import type { View } from "../../store/view";
import { closeTicket } from "../merging/owner-side/close";
import { commitForTicket, type PullRequestDeps } from "./deps";

/**
 * Closes the ticket of a pull request that was merged or closed, and tells whoever waited for work that it lacks.
 * A ticket that is at work is only stopped here, and a later step closes it.
 */
export async function closeWithPullRequest(
  deps: PullRequestDeps,
  ticket: Ticket,
  pull: PullRequestState,
): Promise<void> {
  const { journal } = deps;
  const { view } = journal;
  if (isBusy(ticket)) {
    // With no askers, the thread is not told of this stop, which is only the first step of closing.
    return commitForTicket(journal, ticket, (current) => [
      { type: "ticket.addressed", ticket: ticket.id, thread: ticket.threads[0] ?? "", askers: [] },
      ...requestStop(current),
    ]);
  }
  const { head, target } = pull;
  const isMerged = pull.state === "merged";
  const commit = await deps.branches.commitWorktree(ticket.id);
  const { pushed = 0, tip } = ticket.publishing ?? {};
  const remote = deps.openRemote(ticket);
  // A push can reach the branch just after its pull request has ended.
  const pushedLate = tip && tip.commit !== head && (await remote.contains(tip.commit, head).catch(() => false));
  const keepBranch = pushedLate || (commit !== undefined && commit !== view.results.find(pushed)?.evidence.commit);
  await commitForTicket(journal, ticket, (current) => {
    if (isBusy(current) || current.closure) return [];
    const phrases = choosePhrases(current.request).pullRequestEndedEarly;
    const text = phrases[isMerged ? "merged" : "closed"](shortId(current.id));
    const waiting = pushedLate ? current.askers : findUnansweredRequesters(view, current);
    return [
      ...notifyAskers(current, { kind: "notice", text }, waiting),
      updatePublishing(current, { tried: view.results.latest(current.id)?.id ?? 0, ...NO_PUBLISHING_PROBLEM }),
    ];
  });
  const closure: TicketClosure = isMerged
    ? { how: "merged", branch: target, commit: head }
    : { how: "discarded", commit };
  await closeTicket(deps, ticket.id, closure, { pullRequestEnded: true, keepBranch });
}

/** Finds the people who asked the ticket for something that its pull request lacks, and who have no answer yet. */
function findUnansweredRequesters(view: View, { id, publishing }: Ticket): ReplyAddress[] {
  const pushed = view.results.find(publishing?.pushed ?? 0);
  const isUpToDate = pushed !== undefined && pushed.evidence.commit === view.results.latest(id)?.evidence.commit;
  const since = (isUpToDate ? view.moves.latestTo(id, "done") : pushed)?.at ?? 0;
  const requests = view.evaluations
    .ofTicket(id)
    .filter(({ at, action, current }) => at > since && current && (action === "accept" || action === "attach"))
    .map(({ trigger }) => view.triggers.get(trigger));
  const held = view.triggers.heldFeedbackFor(id);
  const fromPeople = [...requests, ...held].filter(({ sender }) => isSenderAllowed({ sender }) && !sender?.bot);
  return [...new Map(fromPeople.map((trigger) => [trigger.thread, getReplyAddress(trigger)])).values()];
}
