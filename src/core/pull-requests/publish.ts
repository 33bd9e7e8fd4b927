import { buildCommitMessage } from "../../domain/merging/commit-message";
import { NO_PUBLISHING_PROBLEM } from "../../domain/merging/pull-request";
import { assertPatchHasNoSecrets } from "../../domain/merging/secret-check";
import { sanitizeForgeText } from "../../domain/replies/sanitize";
import type { RebaseRequest } from "../../domain/tickets/rebase-request";
import { updatePublishing } from "../../domain/tickets/ticket-events";
import type { Base } from "../../domain/tickets/worktree";
import { hasConflictMarkers } from "../../domain/verification/evidence";
import { UserError } from "../../lib/errors";
import { toOneLine } from "../../lib/text";
import type { PullRequestState } from "../../ports/forge";
import type { RemoteRepository } from "../../ports/remote";
import { requestRebase, toCommitRange } from "../merging/owner-side/ticket-files";
import { commitForTicket, recordPublishing, type SyncStep } from "./deps";
import { openPullRequest, sendMissedLink } from "./open";

type BranchTip = Extract<Base, { kind: "commit" }> & { branch: string };

/**
 * Takes one step towards a pull request that has the ticket's latest result. Each push is one new commit with that
 * result's files. The ticket's own history may start from a person's uncommitted work, so it is never pushed.
 */
export async function publishResult(step: SyncStep, pull?: PullRequestState): Promise<void> {
  const { journal, ticket, result } = step;
  const { base, files, summary } = result;
  const { tip: pushedTip, base: pushedBase, pushed = 0, outdated = 0 } = ticket.publishing ?? {};
  const published = { tried: result.id, ...NO_PUBLISHING_PROBLEM };
  // An outdated result lacks commits that people have pushed, so pushing it would undo them.
  if (result.id <= outdated) return;
  if (base.kind !== "commit" || !ticket.branch) throw new UserError("The ticket has no branch in this repository.");
  if (files.length === 0 && pushed === 0) return recordPublishing(journal, ticket, published);

  const remote = step.openRemote(ticket);
  const target = await findTargetBranch(remote, pull?.target ?? base.branch);
  const isBaseInBranch = pushedTip !== undefined && (await remote.contains(pushedTip.commit, base.commit));
  const isBasePublic = isBaseInBranch || (await remote.contains(target.commit, base.commit));
  const isBaseBehind = pushedBase?.kind === "commit" && !(await remote.contains(base.commit, pushedBase.commit));
  if (!isBasePublic && !pushedTip) return requestRebaseIfCurrent(step, { onto: target });
  if (isBaseBehind && ticket.errand?.backTo) return requestRebaseIfCurrent(step, { onto: pushedBase });
  // A person has moved the ticket onto their own checkout and may be landing it there, so it is not moved back.
  if (!isBasePublic || isBaseBehind)
    throw new UserError(
      "The ticket has been moved onto commits that do not match its pull request's. Go back to its last pushed result, or push those commits.",
    );

  await requireSafeToPush(step);
  const tip = pushedTip ?? { branch: ticket.branch, commit: base.commit };
  const message = pushedTip && summary ? toOneLine(summary, 200) : buildCommitMessage(ticket, [summary]);
  const commit = await remote.createCommit({
    files: result.evidence.commit,
    parents: isBaseInBranch || !pushedTip ? [tip.commit] : [tip.commit, base.commit],
    message: sanitizeForgeText(message),
    at: result.at,
  });
  const remoteTip = await remote.fetch(`refs/heads/${tip.branch}`);
  if (pull && !remoteTip) throw new UserError(`The branch ${tip.branch} has been deleted.`);
  if (remoteTip && remoteTip !== tip.commit && remoteTip !== commit) {
    if (!pushedTip) await recordPublishing(journal, ticket, { tip, base });
    return requestRebaseIfCurrent(step, { onto: base, absorb: { from: tip.commit, to: remoteTip } });
  }
  if (remoteTip !== commit) await remote.push(commit, tip.branch);
  await commitForTicket(journal, ticket, (current) => [
    ...(pull ? sendMissedLink(step, current, pull) : []),
    updatePublishing(current, { tip: { ...tip, commit }, base, pushed: result.id, ...(pull && published) }),
  ]);
  if (!pull) await openPullRequest(step, tip.branch, target.branch);
}

/** Does nothing if the ticket is at work or has a newer result, because that result will be published in its turn. */
export function requestRebaseIfCurrent(step: SyncStep, request: Omit<RebaseRequest, "id">): Promise<void> {
  const { id } = step.ticket;
  return step.journal.commit((transaction) => {
    const { view } = transaction;
    if (view.tickets.get(id).status === "done" && view.results.latest(id)?.id === step.result.id)
      requestRebase(transaction, id, request);
  });
}

/** Returns the tip of `branch` if the remote has that branch, and otherwise the tip of the default branch. */
async function findTargetBranch(remote: RemoteRepository, branch?: string): Promise<BranchTip> {
  const commit = branch && (await remote.fetch(`refs/heads/${branch}`));
  return branch && commit ? { kind: "commit", commit, head: commit, branch } : remote.fetchDefaultBranch();
}

async function requireSafeToPush({ branches, secrets, readSecrets, result }: SyncStep): Promise<void> {
  if (hasConflictMarkers(result.evidence)) throw new UserError("The ticket's files still have conflict markers.");
  const patch = await branches.readPatch(toCommitRange(result));
  assertPatchHasNoSecrets(patch.toString(), [...secrets(), ...(await readSecrets())]);
}
