// How tickets enter and leave the merge queue.
import type { JournalEvent } from "../../../../domain/event";
import { isSameTarget, type LandingTarget, type QueuedLanding, type QueueExit } from "../../../../domain/merging/queue";
import { needId } from "../../../../domain/tickets/need";
import { getHostingHint, shortId } from "../../../../domain/tickets/ticket";
import { hasConflictMarkers } from "../../../../domain/verification/evidence";
import { UserError } from "../../../../lib/errors";
import type { Transaction } from "../../../../store/journal";
import type { View } from "../../../../store/view";
import { raiseLandingNeed } from "./needs";
import { findOpenDependency } from "./status";

interface EnqueueOutcome {
  queued: string[];
  refused: { ticket: string; reason: string }[];
}

/** Each landing names its ticket by its whole id. `head` is the branch's tip, or null if the caller cannot know it. */
export function enqueueLandings(
  { view, emit }: Transaction,
  landings: QueuedLanding[],
  { head, immediately }: { head: string | null; immediately: boolean },
): EnqueueOutcome {
  const outcome: EnqueueOutcome = { queued: [], refused: [] };
  const countDependencies = (ticket: string): number => {
    const earlier = findOpenDependency(view, ticket);
    return earlier ? 1 + countDependencies(earlier.id) : 0;
  };
  for (const landing of landings.toSorted((a, b) => countDependencies(a.ticket) - countDependencies(b.ticket))) {
    const { ticket } = landing;
    const reason = findRefusal(view, landing, head);
    if (reason) {
      outcome.refused.push({ ticket, reason: `Ticket ${shortId(ticket)} ${reason}` });
      continue;
    }
    if (!view.mergeQueue.find(ticket)) emit({ type: "queue.entered", ...landing, head, immediately });
    if (view.needs.find(needId.review(ticket))) emit({ type: "need.met", need: needId.review(ticket) });
    if (head !== null) emit(...moveTip(view, landing, head));
    outcome.queued.push(ticket);
  }
  return outcome;
}

/** Returns the rest of a sentence that starts with the ticket's name. */
function findRefusal(view: View, landing: QueuedLanding, head: string | null): string | undefined {
  const ticket = view.tickets.get(landing.ticket);
  const { id, closure, status, stopping, publishing } = ticket;
  const result = view.results.latest(id);
  if (closure) return `is closed. It was ${closure.how}.`;
  if (status !== "done" || stopping)
    return `is ${stopping ? "stopping" : status}, and only a ticket that is done can land.${getHostingHint(ticket)}`;
  if (!result || result.files.length === 0) return "has changed no file. Discard it to close it.";
  const { base, evidence } = result;
  if (base.kind === "empty") return `has no repository to land in. Copy what you need from ${ticket.worktree}.`;
  if (evidence.commit !== landing.commit)
    return "has other files by now than those of the result you saw. Review it again.";
  if (publishing) return "goes to a pull request. Merge that instead.";
  if (hasConflictMarkers(evidence)) return "still has conflict markers. Ask its Worker to resolve them.";
  if (evidence.label === "failing")
    return `fails its checks. Send it a follow-up, or land it anyway with \`superagent merge ${shortId(id)} --force\`.`;
  if (evidence.uncommitted && base.head === head) return "passes only with your uncommitted work. Commit that first.";
  const entry = view.mergeQueue.find(id);
  if (entry && !isSameTarget(entry, landing)) return `is already queued for ${entry.branch} in ${entry.checkout}.`;
  return describeMissingDependency(view, landing);
}

/** A ticket that builds on another lands only with that one. Returns the rest of a sentence about the ticket. */
export function describeMissingDependency(view: View, landing: QueuedLanding): string | undefined {
  const dependency = findOpenDependency(view, landing.ticket);
  const earlier = dependency && view.mergeQueue.find(dependency.id);
  if (!dependency || (earlier && isSameTarget(earlier, landing))) return undefined;
  return `builds on ticket ${shortId(dependency.id)}. Land or discard that one first.`;
}

/** Takes a ticket out of the queue, and gives its result back to the person with the reason. */
export function leaveQueue(view: View, ticket: string, cause: QueueExit["cause"], text: string): JournalEvent[] {
  if (!view.mergeQueue.find(ticket)) return [];
  return [
    { type: "queue.left", ticket, cause, text },
    { type: "need.raised", need: { id: needId.review(ticket), kind: "review", ticket, text: `Not landed. ${text}` } },
  ];
}

export function dequeueTickets({ view, emit }: Transaction, idPrefixes: string[], refusal: string | undefined): void {
  for (const id of new Set(idPrefixes.map((prefix) => view.tickets.getByPrefix(prefix).id))) {
    if (refusal !== undefined) emit(...leaveQueue(view, id, "refused", refusal));
    else if (view.mergeQueue.find(id))
      emit(...leaveQueue(view, id, "dequeued", "It was taken out of the merge queue."));
    else throw new UserError(`Ticket ${shortId(id)} is not in the merge queue.`);
  }
}

export function moveTip(view: View, { checkout, branch }: LandingTarget, head: string): JournalEvent[] {
  const isNews = view.mergeQueue.forTarget({ checkout, branch }).some((entry) => entry.head !== head);
  return isNews ? [{ type: "queue.tipMoved", checkout, branch, head }] : [];
}

export function holdEntries({ view, emit }: Transaction, tickets: string[], reason: string | null): void {
  for (const ticket of tickets) {
    const entry = view.mergeQueue.find(ticket);
    if (!entry || (entry.hold ?? null) === reason) continue;
    emit({ type: "queue.held", ticket, reason }, ...(reason === null ? [] : raiseLandingNeed(view, ticket, reason)));
  }
}
