// The rules of landing a ticket in the person's checkout, in the order in which they apply.
import { buildCommitSubject } from "../../../domain/merging/commit-message";
import type { ChangedSetting, LandingRequest } from "../../../domain/merging/landing";
import type { Ticket } from "../../../domain/tickets/ticket";
import { UserError } from "../../../lib/errors";
import type { CheckoutState } from "../../../ports/checkout";
import type { TreeStore } from "../../../ports/tree-store";
import { defaultCommitMessage, type LandingCandidate, loadCandidate } from "./candidate";
import type { LandingDeps } from "./deps";
import { diffPaths, formatNames, pathsOf } from "./paths";
import * as preconditions from "./preconditions";
import { type CheckoutWrite, withCheckoutLock, writeToCheckout } from "./write-checkout";

/** A branch that keeps moving while the checks run must not keep a ticket running for ever. */
const MAX_REBASES = 3;
const APPLY_ADVICE = ", or apply the ticket to your working tree instead";

/** What the person saw when they asked. `commit` is the result's, and `tip` may add edits that were made by hand. */
interface ReviewedState {
  branch?: string;
  commit?: string;
  tip?: string;
  messageCount: number;
}

/** A landing that holds the checkout's lock. */
interface Landing extends LandingDeps {
  request: LandingRequest;
  reviewed: ReviewedState;
  unlock: () => Promise<void>;
}

/** Takes a ticket's own changes into the checkout, and closes the ticket. */
export async function landTicket(deps: LandingDeps, request: LandingRequest): Promise<Ticket> {
  const { owner, checkout } = deps;
  if (request.message?.trim() === "") throw new UserError("The commit message is empty, so nothing was merged.");
  const { id, evidence, closure } = await owner.getTicket(request.ticket);
  const reviewed: ReviewedState = {
    branch: request.shown ? request.shown.branch : await checkout.getCurrentBranch(),
    commit: evidence?.commit,
    tip: request.shown?.commit,
    messageCount: await owner.countMessages(id),
  };
  return withCheckoutLock(deps, async (recovered, unlock) => {
    const ticket = await owner.getTicket(id);
    // An earlier landing of this ticket was interrupted after its commit, and has just been finished.
    if (!closure && ticket.closure && recovered?.finished && recovered.tickets.includes(id)) return ticket;
    // A claim that cannot be released expires by itself.
    const releaseClaim = (): Promise<unknown> => owner.releaseClaim(id).catch(() => undefined);
    return landWithLock({ ...deps, request, reviewed, unlock }, id).finally(releaseClaim);
  });
}

/** Lands the ticket if its checks hold for the checkout as it is now. Otherwise rebases it, checks it and retries. */
async function landWithLock(landing: Landing, id: string): Promise<Ticket> {
  const { owner, checkout, report, request } = landing;
  const { commits } = checkout;
  for (let rebases = 0; ; rebases++) {
    const candidate = await loadCandidate(landing, id);
    const { result, base, tip } = candidate;
    await owner.claimLanding(id, result.evidence.commit);
    const state = await checkout.readState();
    await requireAsReviewed(landing, candidate, state);
    await preconditions.requireNoGitOperation(checkout);
    if (request.how !== "applied") {
      const branch = preconditions.requireBranch(state);
      if (!request.here) await preconditions.requireTargetBranch(checkout, branch, base.branch);
      preconditions.requireCleanPaths(state, pathsOf(result.files), APPLY_ADVICE);
    }

    const from = request.how === "applied" ? state.commit : state.head;
    const merged = await commits.merge(base.commit, tip, from);
    await preconditions.requireNoLocalConflict(checkout, state, merged);
    if (merged.conflicts.length === 0 && !(await needsRecheck(commits, candidate, state)))
      return writeLanding(landing, candidate, { state, from, tree: merged.tree });

    if (rebases === MAX_REBASES) throw new UserError("Your checkout kept changing while the checks ran. Try again.");
    const byHand = request.shown ? [] : await diffPaths(commits, result.evidence.commit, tip);
    if (byHand.length > 0)
      report({ kind: "note", text: `The ticket also has edits made by hand, in ${formatNames(byHand)}.` });
    const commit = await rebaseAndCheck(landing, candidate, state);
    landing.reviewed = { ...landing.reviewed, commit, tip: commit };
  }
}

async function requireAsReviewed(landing: Landing, candidate: LandingCandidate, state: CheckoutState): Promise<void> {
  const { owner, reviewed } = landing;
  const { ticket, result, tip } = candidate;
  await preconditions.requireNoNewMessage(owner, ticket.id, reviewed.messageCount);
  if (result.evidence.commit !== reviewed.commit || tip !== (reviewed.tip ?? tip))
    throw new UserError("The ticket's files have changed meanwhile, so it has not landed. Review it again.");
  const [before, now] = [reviewed.branch, state.branch].map((name) => name ?? "a detached HEAD");
  if (state.branch !== reviewed.branch)
    throw new UserError(`You have switched from ${before} to ${now} meanwhile, so the ticket has not landed.`);
}

/** Whether the checks saw something that would not be there after the landing, or missed something that would. */
async function needsRecheck(commits: TreeStore, candidate: LandingCandidate, state: CheckoutState): Promise<boolean> {
  const { base, result, tip } = candidate;
  if (tip !== result.evidence.commit || result.evidence.discardedBase) return true;
  // The person may have committed the work that the checks needed.
  if (result.evidence.uncommitted && state.head !== base.head) return true;
  if ((await diffPaths(commits, base.commit, state.commit)).length === 0) return false;
  if (state.head !== base.head) return true;
  const stillUncommitted = await diffPaths(commits, state.head, state.commit);
  return (await diffPaths(commits, base.head, base.commit)).some((path) => !stillUncommitted.includes(path));
}

/**
 * Moves the ticket onto the checkout as it is, checks it there, and returns the new result's commit. Throws after
 * a conflict, or if the Worker changed a file, because the person has not reviewed that.
 */
async function rebaseAndCheck(landing: Landing, candidate: LandingCandidate, state: CheckoutState): Promise<string> {
  const { owner, checkout, report, signal } = landing;
  const { ticket, base, tip } = candidate;
  const { commit, head, branch } = state;
  const { tree, conflicts } = await checkout.commits.merge(base.commit, tip, commit);
  await preconditions.requireNoLocalConflict(checkout, state, { tree, conflicts });
  report({ kind: "updating" });
  await owner.requestRebase(ticket, { kind: "commit", commit, head, branch, folder: base.folder });
  // After a conflict nothing lands, so other landings need not wait for the Worker.
  if (conflicts.length > 0) await landing.unlock();

  const rebased = await owner.waitUntilIdle(ticket.id, signal);
  const result = await preconditions.requireLandable(owner, rebased, (await owner.listResults(ticket.id)).at(-1));
  await preconditions.requireNoNewMessage(owner, ticket.id, landing.reviewed.messageCount);
  preconditions.requireNoConflictMarkers(result);
  await owner.fetchCommits(ticket.id, result.evidence.commit);
  const byWorker = await diffPaths(checkout.commits, tree, result.evidence.commit);
  const reason = describeUnreviewed(conflicts, byWorker);
  if (reason) throw new UserError(`${reason}. Review that, then land it again.`);
  return result.evidence.commit;
}

function describeUnreviewed(conflicts: string[], byWorker: string[]): string | undefined {
  const untouched = conflicts.filter((path) => !byWorker.includes(path));
  if (untouched.length > 0)
    return `Your branch and the ticket conflict in ${formatNames(untouched)}, which the Worker left as git had it`;
  if (conflicts.length > 0)
    return `Your branch and the ticket conflicted in ${formatNames(conflicts)}, and the Worker has resolved it`;
  if (byWorker.length === 0) return undefined;
  return `The ticket was changed in ${formatNames(byWorker)} while it was checked on your branch`;
}

async function writeLanding(
  landing: Landing,
  candidate: LandingCandidate,
  { state, from, tree }: Pick<CheckoutWrite, "state" | "from" | "tree">,
): Promise<Ticket> {
  const { owner, checkout, report, request } = landing;
  const { commits } = checkout;
  const { ticket, result, tip } = candidate;
  const { how, message = defaultCommitMessage(candidate) } = request;
  preconditions.requireNoConflictMarkers(result);
  preconditions.requirePassingChecks(result, request);

  const files = await commits.listChanges(from, tree);
  if (!request.allowHooks)
    await preconditions.requireUnchangedHooks(checkout, { ticket: ticket.id, from, tree, files }, "--allow-hooks");
  if (how !== "applied") {
    preconditions.requireCleanPaths(state, pathsOf(files), APPLY_ADVICE);
    await preconditions.requireNoFilteredFiles(checkout, files);
  }
  const settings = await checkout.findChangedSettings(from, tree, files);
  await checkout.holdSettings(settings);

  const parents = [state.head];
  if (how === "merged") {
    // If the ticket's commits build on uncommitted work or on another ticket's, one new commit is merged instead.
    const keepsHistory = await commits.contains(state.head, ticket.bases);
    const subject = buildCommitSubject(ticket, result.summary);
    parents.push(keepsHistory ? tip : await commits.createCommit(tree, [state.head], subject));
  }
  const purpose = { kind: "land", how, landed: tip } as const;
  const newCommit = how === "applied" ? undefined : { parents, message };
  await writeToCheckout(landing, { ticket: ticket.id, purpose, state, from, tree, files, newCommit });

  if (request.allowSettings) await checkout.allowSettings(settings);
  else if (settings.length > 0 && !request.shown)
    report({ kind: "note", text: describeHeldSettings("The ticket", settings) });
  const landed = await owner.getTicket(ticket.id);
  if (!landed.closure) report({ kind: "note", text: "Its changes have landed. It has newer work, so it stays open." });
  return landed;
}

export function describeHeldSettings(subject: string, settings: ChangedSetting[]): string {
  const keys = formatNames([...new Set(settings.map(({ key }) => key))]);
  return `${subject} changed ${keys}. That has no effect until you allow it (\`superagent allow-settings\`).`;
}
