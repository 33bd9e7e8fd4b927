import type { JournalEvent } from "../../domain/event";
import { buildCommitMessage, buildCommitSubject } from "../../domain/merging/commit-message";
import { NO_PUBLISHING_PROBLEM, type PublishingState, type PullRequest } from "../../domain/merging/pull-request";
import { assertPatchHasNoSecrets } from "../../domain/merging/secret-check";
import { isLocalChannel } from "../../domain/messages/trigger";
import { choosePhrases } from "../../domain/replies/phrases";
import { sanitizeForgeText } from "../../domain/replies/sanitize";
import type { RebaseRequest } from "../../domain/tickets/rebase-request";
import { shortId, type Ticket } from "../../domain/tickets/ticket";
import { notifyAskers, updatePublishing } from "../../domain/tickets/ticket-events";
import type { Base } from "../../domain/tickets/worktree";
import type { TicketResult } from "../../domain/verification/evidence";
import { UserError } from "../../lib/errors";
import { toOneLine } from "../../lib/text";
import type { Forge, PullRequestState } from "../../ports/forge";
import type { RemoteRepository } from "../../ports/remote";
import type { View } from "../../store/view";
import { requestRebase, toCommitRange } from "../merging/owner-side/ticket-files";
import type { PullRequestDeps } from "./deps";
import { describePullRequest } from "./description";

type PushedTip = NonNullable<PublishingState["tip"]>;
type CommitBase = Extract<Base, { kind: "commit" }>;

/**
 * Takes one step towards a pull request that has the ticket's latest result. Each push is one new commit with that
 * result's files, so the ticket's own history, which may start from a person's uncommitted work, never leaves.
 */
export async function publishResult(
  parts: PullRequestDeps,
  forge: Forge,
  ticket: Ticket,
  result: TicketResult,
  pull?: PullRequestState,
): Promise<void> {
  const { base, files, id } = result;
  const { tip: known, base: floor, pushed = 0, outdated = 0 } = ticket.publishing ?? {};
  // On top of the commits that the ticket has just taken in, this result would undo them.
  if (id <= outdated) return;
  if (base.kind !== "commit" || !ticket.branch) throw new UserError("It has no branch in this repository.");
  if (files.length === 0 && pushed === 0)
    return recordPublishing(parts, ticket, { tried: id, ...NO_PUBLISHING_PROBLEM });
  const remote = parts.remote(ticket);
  const target = await findTargetBranch(remote, pull?.target ?? base.branch);
  const inBranch = known !== undefined && (await remote.contains(known.commit, base.commit));
  const isPublic = inBranch || (await remote.contains(target.commit, base.commit));
  const isBehind = floor?.kind === "commit" && !(await remote.contains(base.commit, floor.commit));
  if (!isPublic && !known) return requestRebaseIfCurrent(parts, ticket, result, { onto: target });
  if (isBehind && ticket.errand?.backTo) return requestRebaseIfCurrent(parts, ticket, result, { onto: floor });
  // A person has moved it onto their own checkout, and may be landing it there.
  if (!isPublic || isBehind)
    throw new UserError(
      "It has been moved onto commits that do not match its pull request's. Go back to its last pushed result, or push those commits.",
    );

  await requireSafeToPush(parts, result);
  const tip: PushedTip = known ?? { branch: ticket.branch, commit: base.commit };
  const commit = await remote.createCommit({
    files: result.evidence.commit,
    parents: inBranch || !known ? [tip.commit] : [tip.commit, base.commit],
    message: sanitizeForgeText(
      known && result.summary ? toOneLine(result.summary, 200) : buildCommitMessage(ticket, [result.summary]),
    ),
    at: result.at,
  });
  const there = await remote.fetch(`refs/heads/${tip.branch}`);
  if (pull && !there) throw new UserError(`The branch ${tip.branch} has been deleted.`);
  if (there && there !== tip.commit && there !== commit) {
    if (!known) await recordPublishing(parts, ticket, { tip, base });
    return requestRebaseIfCurrent(parts, ticket, result, { onto: base, absorb: { from: tip.commit, to: there } });
  }
  if (there !== commit) await remote.push(commit, tip.branch);
  await parts.journal.commit((transaction) => {
    const now = transaction.view.tickets.get(ticket.id);
    transaction.emit(
      ...(pull ? lateLinkEvents(transaction.view, now, result, pull) : []),
      updatePublishing(now, {
        tip: { ...tip, commit },
        base,
        pushed: id,
        ...(pull && { tried: id, ...NO_PUBLISHING_PROBLEM }),
      }),
    );
  });
  if (!pull) await openPullRequest(parts, forge, ticket, result, { branch: tip.branch, target: target.branch });
}

/** Has the ticket's files put in order, unless it is at work or has a newer result. Then that is published in turn. */
export function requestRebaseIfCurrent(
  { journal }: PullRequestDeps,
  { id }: Ticket,
  result: TicketResult,
  what: Omit<RebaseRequest, "id">,
): Promise<void> {
  return journal.commit((transaction) => {
    const { view } = transaction;
    if (view.tickets.get(id).status === "done" && view.results.latest(id)?.id === result.id)
      requestRebase(transaction, id, what);
  });
}

export function recordPublishing(
  { journal }: PullRequestDeps,
  { id }: Ticket,
  change: Partial<PublishingState>,
): Promise<void> {
  return journal.commit((transaction) => transaction.emit(updatePublishing(transaction.view.tickets.get(id), change)));
}

/** The branch that the ticket was made from, if the remote has that, and else the default one. */
async function findTargetBranch(
  remote: RemoteRepository,
  branch: string | undefined,
): Promise<CommitBase & { branch: string }> {
  const commit = branch && (await remote.fetch(`refs/heads/${branch}`));
  return branch && commit ? { kind: "commit", commit, head: commit, branch } : remote.fetchDefaultBranch();
}

async function requireSafeToPush(
  { branches, secrets, readSecrets }: PullRequestDeps,
  result: TicketResult,
): Promise<void> {
  if (result.evidence.checks.some(({ role, exitCode }) => role === "markers" && exitCode !== 0))
    throw new UserError("Its files still have conflict markers.");
  assertPatchHasNoSecrets((await branches.readPatch(toCommitRange(result))).toString(), [
    ...secrets(),
    ...(await readSecrets()),
  ]);
}

async function openPullRequest(
  { journal, remotePath }: PullRequestDeps,
  forge: Forge,
  { id }: Ticket,
  result: TicketResult,
  branches: { branch: string; target: string },
): Promise<void> {
  const { view } = journal;
  const ticket = view.tickets.get(id);
  const origin = view.triggers.get(ticket.trigger);
  const text = describePullRequest(ticket, origin, view.results.ofTicket(id), result);
  const pull = await forge.openPullRequest({
    install: view.install,
    ...branches,
    source: await remotePath(),
    title: buildCommitSubject(ticket, result.summary),
    text,
    closes: origin.channel === forge.channel ? origin.issue : undefined,
  });
  await journal.commit((transaction) => {
    const now = transaction.view.tickets.get(id);
    transaction.emit(
      ...lateLinkEvents(transaction.view, now, result, pull),
      updatePublishing(now, { pull, tried: result.id, ...NO_PUBLISHING_PROBLEM }),
      { type: "ticket.addressed", ticket: id, thread: pull.thread, askers: now.askers },
    );
  });
}

/** Tells the threads that got the latest result while it could not be published. One that still waits will hold the link. */
function lateLinkEvents(view: View, ticket: Ticket, result: TicketResult, pull: PullRequest): JournalEvent[] {
  const { id, publishing, silent, request } = ticket;
  if (publishing?.problem === undefined || publishing.tried !== result.id || silent) return [];
  const told = view.replies
    .withEvidenceSince(id, result.at)
    .filter((reply) => !isLocalChannel(reply) && (reply.delivered || reply.channel !== publishing.forgeDown));
  const to = new Map(told.map(({ channel, thread, spot }) => [thread, { channel, thread, spot }]));
  const phrases = choosePhrases(request);
  const text = `${shortId(id)} · ${phrases.pushed} ${phrases.pullRequest(pull.url)}`;
  return notifyAskers(ticket, { kind: "notice", text }, [...to.values()]);
}
