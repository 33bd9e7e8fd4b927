import { commitMessage, commitSubject } from "../../domain/commit-subject";
import { defusePlain } from "../../domain/defuse";
import type { Errand } from "../../domain/errand";
import type { Event } from "../../domain/event";
import type { Result } from "../../domain/evidence";
import { type Forge, NO_PROBLEM, type Publishing, type Pull, type PullState, type Remote } from "../../domain/forge";
import { phrasesFor } from "../../domain/phrases";
import { Refusal } from "../../domain/refusal";
import { refuseSecrets } from "../../domain/secrets";
import { oneLine } from "../../domain/text";
import { shortId, type Ticket } from "../../domain/ticket";
import { published, tell } from "../../domain/ticket-events";
import { isLocal } from "../../domain/trigger";
import type { Base } from "../../domain/worktree";
import type { View } from "../../store/view";
import { give, spanOf } from "./commands";
import { describePull } from "./description";
import type { PullParts } from "./parts";

type Tip = NonNullable<Publishing["tip"]>;
type CommitBase = Extract<Base, { kind: "commit" }>;

/**
 * Takes one step towards a pull request that has the ticket's latest result. Each push is one new commit with that
 * result's files, so the ticket's own history, which may start from a person's uncommitted work, never leaves.
 */
export async function publish(
  parts: PullParts,
  forge: Forge,
  ticket: Ticket,
  result: Result,
  pull?: PullState,
): Promise<void> {
  const { base, files, id } = result;
  const { tip: known, base: floor, pushed = 0, outdated = 0 } = ticket.publishing ?? {};
  // On top of the commits that the ticket has just taken in, this result would undo them.
  if (id <= outdated) return;
  if (base.kind !== "commit" || !ticket.branch) throw new Refusal("It has no branch in this repository.");
  if (files.length === 0 && pushed === 0) return record(parts, ticket, { tried: id, ...NO_PROBLEM });
  const remote = parts.remote(ticket);
  const target = await targetOf(remote, pull?.target ?? base.branch);
  const inBranch = known !== undefined && (await remote.contains(known.commit, base.commit));
  const isPublic = inBranch || (await remote.contains(target.commit, base.commit));
  const isBehind = floor?.kind === "commit" && !(await remote.contains(base.commit, floor.commit));
  if (!isPublic && !known) return errand(parts, ticket, result, { onto: target });
  if (isBehind && ticket.errand?.backTo) return errand(parts, ticket, result, { onto: floor });
  // A person has moved it onto their own checkout, and may be landing it there.
  if (!isPublic || isBehind)
    throw new Refusal(
      "It has been moved onto commits that do not match its pull request's. Go back to its last pushed result, or push those commits.",
    );

  await refuseUnfit(parts, result);
  const tip: Tip = known ?? { branch: ticket.branch, commit: base.commit };
  const commit = await remote.commit({
    files: result.evidence.commit,
    parents: inBranch || !known ? [tip.commit] : [tip.commit, base.commit],
    message: defusePlain(
      known && result.summary ? oneLine(result.summary, 200) : commitMessage(ticket, [result.summary]),
    ),
    at: result.at,
  });
  const there = await remote.fetch(`refs/heads/${tip.branch}`);
  if (pull && !there) throw new Refusal(`The branch ${tip.branch} has been deleted.`);
  if (there && there !== tip.commit && there !== commit) {
    if (!known) await record(parts, ticket, { tip, base });
    return errand(parts, ticket, result, { onto: base, absorb: { from: tip.commit, to: there } });
  }
  if (there !== commit) await remote.push(commit, tip.branch);
  await parts.journal.commit((transaction) => {
    const now = transaction.view.tickets.get(ticket.id);
    transaction.emit(
      ...(pull ? lateLink(transaction.view, now, result, pull) : []),
      published(now, { tip: { ...tip, commit }, base, pushed: id, ...(pull && { tried: id, ...NO_PROBLEM }) }),
    );
  });
  if (!pull) await open(parts, forge, ticket, result, { branch: tip.branch, target: target.branch });
}

/** Has the ticket's files put in order, unless it is at work or has a newer result. Then that is published in turn. */
export function errand(
  { journal }: PullParts,
  { id }: Ticket,
  result: Result,
  what: Omit<Errand, "id">,
): Promise<void> {
  return journal.commit((transaction) => {
    const { view } = transaction;
    if (view.tickets.get(id).status === "done" && view.results.latest(id)?.id === result.id)
      give(transaction, id, what);
  });
}

export function record({ journal }: PullParts, { id }: Ticket, change: Partial<Publishing>): Promise<void> {
  return journal.commit((transaction) => transaction.emit(published(transaction.view.tickets.get(id), change)));
}

/** The branch that the ticket was made from, if the remote has that, and else the default one. */
async function targetOf(remote: Remote, branch: string | undefined): Promise<CommitBase & { branch: string }> {
  const commit = branch && (await remote.fetch(`refs/heads/${branch}`));
  return branch && commit ? { kind: "commit", commit, head: commit, branch } : remote.start();
}

async function refuseUnfit({ branches, secrets, readSecrets }: PullParts, result: Result): Promise<void> {
  if (result.evidence.checks.some(({ role, exitCode }) => role === "markers" && exitCode !== 0))
    throw new Refusal("Its files still have conflict markers.");
  refuseSecrets((await branches.patch(spanOf(result))).toString(), [...secrets(), ...(await readSecrets())]);
}

async function open(
  { journal, remotePath }: PullParts,
  forge: Forge,
  { id }: Ticket,
  result: Result,
  branches: { branch: string; target: string },
): Promise<void> {
  const { view } = journal;
  const ticket = view.tickets.get(id);
  const origin = view.triggers.get(ticket.trigger);
  const text = describePull(ticket, origin, view.results.ofTicket(id), result);
  const pull = await forge.open({
    install: view.install,
    ...branches,
    source: await remotePath(),
    title: commitSubject(ticket, result.summary),
    text,
    closes: origin.channel === forge.channel ? origin.issue : undefined,
  });
  await journal.commit((transaction) => {
    const now = transaction.view.tickets.get(id);
    transaction.emit(
      ...lateLink(transaction.view, now, result, pull),
      published(now, { pull, tried: result.id, ...NO_PROBLEM }),
      { type: "ticket.addressed", ticket: id, thread: pull.thread, askers: now.askers },
    );
  });
}

/** Tells the threads that got the latest result while it could not be published. One that still waits will hold the link. */
function lateLink(view: View, ticket: Ticket, result: Result, pull: Pull): Event[] {
  const { id, publishing, silent, request } = ticket;
  if (publishing?.problem === undefined || publishing.tried !== result.id || silent) return [];
  const told = view.replies
    .withEvidenceSince(id, result.at)
    .filter((reply) => !isLocal(reply) && (reply.delivered || reply.channel !== publishing.forgeDown));
  const to = new Map(told.map(({ channel, thread, spot }) => [thread, { channel, thread, spot }]));
  const phrases = phrasesFor(request);
  const text = `${shortId(id)} · ${phrases.pushedNow} ${phrases.pullRequest(pull.url)}`;
  return tell(ticket, { kind: "notice", text }, [...to.values()]);
}
