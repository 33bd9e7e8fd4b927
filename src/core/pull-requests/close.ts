import { NO_PUBLISHING_PROBLEM } from "../../domain/merging/pull-request";
import { getReplyAddress, isSenderAllowed, type ReplyAddress } from "../../domain/messages/trigger";
import { choosePhrases } from "../../domain/replies/phrases";
import { isBusy, shortId, type Ticket } from "../../domain/tickets/ticket";
import { notifyAskers, requestStop, updatePublishing } from "../../domain/tickets/ticket-events";
import type { PullRequestState } from "../../ports/forge";
import type { View } from "../../store/view";
import { closeTicket } from "../merging/owner-side/close";
import type { PullRequestDeps } from "./deps";

/** Closes the ticket of a pull request that is over. One that is at work is stopped first, and whoever waited for that work is told. */
export async function closeWithPullRequest(
  parts: PullRequestDeps,
  ticket: Ticket,
  { state, head, target }: PullRequestState,
): Promise<void> {
  const { journal } = parts;
  if (isBusy(ticket)) {
    // Its thread needs no word of a stop that is only the first step of closing.
    const quiet = {
      type: "ticket.addressed",
      ticket: ticket.id,
      thread: ticket.threads[0] ?? "",
      askers: [] as [],
    } as const;
    return journal.commit((transaction) =>
      transaction.emit(quiet, ...requestStop(transaction.view.tickets.get(ticket.id))),
    );
  }
  const commit = await parts.branches.commitWorktree(ticket.id);
  const { view } = journal;
  const { pushed = 0, tip } = ticket.publishing ?? {};
  // A push can reach the branch just after its pull request has ended.
  const pushedLate =
    tip !== undefined &&
    tip.commit !== head &&
    (await parts
      .remote(ticket)
      .contains(tip.commit, head)
      .catch(() => false));
  const unpushed = pushedLate || (commit !== undefined && commit !== view.results.find(pushed)?.evidence.commit);
  await journal.commit((transaction) => {
    const now = view.tickets.get(ticket.id);
    const text = choosePhrases(now.request).pullRequestEndedEarly[state === "merged" ? "merged" : "closed"](
      shortId(now.id),
    );
    const settled = { tried: view.results.latest(now.id)?.id ?? 0, ...NO_PUBLISHING_PROBLEM };
    if (!isBusy(now) && !now.closure)
      transaction.emit(
        ...notifyAskers(now, { kind: "notice", text }, pushedLate ? now.askers : findUnansweredRequesters(view, now)),
        updatePublishing(now, settled),
      );
  });
  await closeTicket(
    parts,
    ticket.id,
    state === "merged" ? { how: "merged", branch: target, commit: head } : { how: "discarded", commit },
    { pullRequestEnded: true, keepBranch: unpushed },
  );
}

/** The people who have asked the ticket for something that its pull request does not have, and that is not answered. */
function findUnansweredRequesters(view: View, { id, publishing }: Ticket): ReplyAddress[] {
  const pushed = view.results.find(publishing?.pushed ?? 0);
  const rest = view.moves.latestTo(id, "done");
  const upToDate = pushed !== undefined && pushed.evidence.commit === view.results.latest(id)?.evidence.commit;
  const since = (upToDate ? rest : pushed)?.at ?? 0;
  const asked = view.evaluations
    .ofTicket(id)
    .filter(({ at, action, current }) => at > since && current && (action === "accept" || action === "attach"))
    .map(({ trigger }) => view.triggers.get(trigger));
  const held = view.triggers.heldFeedbackFor(id);
  const people = [...asked, ...held].filter(({ sender }) => isSenderAllowed({ sender }) && !sender?.bot);
  return [...new Map(people.map((trigger) => [trigger.thread, getReplyAddress(trigger)])).values()];
}
