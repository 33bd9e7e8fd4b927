// The rules of landing, in the order in which they apply. They run in the person's own process, which has their checkout
// and environment, and only while the person waits.
import { buildCommitMessage, buildCommitSubject } from "../../../domain/merging/commit-message";
import type { LandingPreview, LandingRequest } from "../../../domain/merging/landing";
import { shortId, type Ticket } from "../../../domain/tickets/ticket";
import type { Base } from "../../../domain/tickets/worktree";
import type { TicketResult } from "../../../domain/verification/evidence";
import { UserError } from "../../../lib/errors";
import type { CheckoutState } from "../../../ports/checkout";
import type { LandingDeps } from "./deps";
import {
  formatList,
  pathsOf,
  requireBranch,
  requireLandableResult,
  requireNoConflictMarkers,
  requireNoGitOperation,
  requireNoNewMessage,
  requireNoUncommittedChanges,
  requireNoUncommittedConflict,
  requirePassingChecks,
  requireTargetBranch,
} from "./preconditions";
import { withCheckoutLock, writeToCheckout } from "./write-checkout";

/** A branch that keeps moving while the checks run must not keep a ticket running for ever. */
const MAX_UPDATES = 3;
const APPLY_ADVICE = ", or apply the ticket to your working tree instead";

/** A ticket that is ready to land. `tip` is its result's commit, or a later one with edits that were made by hand. */
interface LandingCandidate {
  ticket: Ticket;
  results: TicketResult[];
  result: TicketResult;
  base: Extract<Base, { kind: "commit" }>;
  tip: string;
}

/** What the person had before them when they asked. `commit` is the result's, and `tip` may add edits made by hand. */
interface ReviewedState {
  branch?: string;
  commit?: string;
  tip?: string;
  messages: number;
}

/** Takes a ticket's own changes into the checkout, and closes it. */
export async function landTicket(parts: LandingDeps, order: LandingRequest): Promise<Ticket> {
  const { owner, checkout } = parts;
  if (order.message?.trim() === "") throw new UserError("The commit message is empty, so nothing was merged.");
  const { id, evidence, closure } = await owner.getTicket(order.ticket);
  const seen: ReviewedState = {
    branch: order.shown ? order.shown.branch : await checkout.getCurrentBranch(),
    commit: evidence?.commit,
    tip: order.shown?.commit,
    messages: await owner.countMessages(id),
  };
  return withCheckoutLock(parts, async ({ unlock: endTurn, recovered }) => {
    const ticket = await owner.getTicket(id);
    // The same landing was interrupted after its commit, and has just been finished.
    if (!closure && ticket.closure && recovered?.finished && recovered.ticket === id) return ticket;
    // A claim that cannot be given up lapses by itself.
    return landWithLock(parts, { ...order, ticket: id }, seen, endTurn).finally(() =>
      owner.releaseClaim(id).catch(() => undefined),
    );
  });
}

async function landWithLock(
  parts: LandingDeps,
  order: LandingRequest,
  asked: ReviewedState,
  endTurn: () => Promise<void>,
): Promise<Ticket> {
  const { owner, checkout, report } = parts;
  for (let updates = 0, seen = asked; ; updates++) {
    const candidate = await loadCandidate(parts, order.ticket);
    await owner.claimLanding(order.ticket, candidate.result.evidence.commit);
    const state = await checkout.readState();
    await requireUnchangedSinceReview(parts, seen, candidate, state);
    await requireNoGitOperation(checkout);
    if (order.how !== "applied") {
      const current = requireBranch(state);
      if (!order.here) await requireTargetBranch(checkout, candidate.base.branch, current);
      requireNoUncommittedChanges(state, pathsOf(candidate.result.files), APPLY_ADVICE);
    }

    const from = order.how === "applied" ? state.commit : state.head;
    const merged = await checkout.commits.merge(candidate.base.commit, candidate.tip, from);
    await requireNoUncommittedConflict(checkout, state, merged);
    if (merged.conflicts.length === 0 && !(await needsRecheck(parts, candidate, state)))
      return writeLanding(parts, order, candidate, { state, from, tree: merged.tree });

    if (updates === MAX_UPDATES) throw new UserError("Your checkout kept changing while the checks ran. Try again.");
    const byHand = order.shown ? [] : await listHandEditedPaths(parts, candidate);
    if (byHand.length > 0)
      report({ kind: "note", text: `The ticket also has edits made by hand, in ${formatList(byHand)}.` });
    const commit = await rebaseOntoCheckout(parts, candidate, state, { messages: seen.messages, endTurn });
    seen = { ...seen, commit, tip: commit };
  }
}

async function requireUnchangedSinceReview(
  parts: LandingDeps,
  seen: ReviewedState,
  { ticket, result, tip }: LandingCandidate,
  { branch }: CheckoutState,
): Promise<void> {
  await requireNoNewMessage(parts.owner, ticket.id, seen.messages);
  if (result.evidence.commit !== seen.commit || tip !== (seen.tip ?? tip))
    throw new UserError("The ticket's files have changed meanwhile, so it has not landed. Review it again.");
  const [before, now] = [seen.branch, branch].map((name) => name ?? "a detached HEAD");
  if (branch !== seen.branch)
    throw new UserError(`You have switched from ${before} to ${now} meanwhile, so the ticket has not landed.`);
}

async function loadCandidate({ owner }: LandingDeps, id: string): Promise<LandingCandidate> {
  const [ticket, results] = [await owner.getTicket(id), await owner.listResults(id)];
  const result = await requireLandableResult(owner, ticket, results);
  const { base, evidence } = result;
  if (base.kind === "empty")
    throw new UserError(
      `Ticket ${shortId(id)} has no repository to land in. Copy what you need from ${ticket.worktree}.`,
    );
  const tip = (await owner.commitWorktree(id)) ?? evidence.commit;
  if (tip === evidence.commit && results.every(({ files }) => files.length === 0))
    throw new UserError(`Ticket ${shortId(id)} has changed no file. Discard it to close it.`);
  await owner.fetchCommits(id, tip);
  return { ticket, results, result, base, tip };
}

async function listHandEditedPaths({ checkout }: LandingDeps, { result, tip }: LandingCandidate): Promise<string[]> {
  return pathsOf(await checkout.commits.listChanges(result.evidence.commit, tip));
}

/** Whether the checks saw something that would not be there after the landing, or missed something that would. */
async function needsRecheck(
  { checkout: { commits } }: LandingDeps,
  { base, result: { evidence }, tip }: LandingCandidate,
  state: CheckoutState,
): Promise<boolean> {
  if (tip !== evidence.commit || evidence.discardedBase) return true;
  // The person may have committed the work that the checks needed.
  if (evidence.uncommitted && state.head !== base.head) return true;
  if ((await commits.listChanges(base.commit, state.commit)).length === 0) return false;
  if (state.head !== base.head) return true;
  const stillUncommitted = pathsOf(await commits.listChanges(state.head, state.commit));
  return pathsOf(await commits.listChanges(base.head, base.commit)).some((path) => !stillUncommitted.includes(path));
}

/**
 * Moves the ticket onto the checkout as it is, and checks it there. Returns the new result's commit if git alone made
 * it. Whatever the Worker had to write, the person has not seen, so that ends the landing.
 */
async function rebaseOntoCheckout(
  { owner, checkout, report, signal }: LandingDeps,
  { ticket, base, tip }: LandingCandidate,
  state: CheckoutState,
  { messages, endTurn }: { messages: number; endTurn: () => Promise<void> },
): Promise<string> {
  const { commits } = checkout;
  const byGit = await commits.merge(base.commit, tip, state.commit);
  await requireNoUncommittedConflict(checkout, state, byGit);
  report({ kind: "updating" });
  await owner.requestRebase(ticket, {
    kind: "commit",
    commit: state.commit,
    head: state.head,
    branch: state.branch,
    folder: base.folder,
  });
  // After a conflict nothing lands, so other landings need not wait for the Worker.
  if (byGit.conflicts.length > 0) await endTurn();

  const updated = await requireLandableResult(
    owner,
    await owner.waitUntilIdle(ticket.id, signal),
    await owner.listResults(ticket.id),
  );
  await requireNoNewMessage(owner, ticket.id, messages);
  requireNoConflictMarkers(updated);
  await owner.fetchCommits(ticket.id, updated.evidence.commit);
  const byWorker = pathsOf(await commits.listChanges(byGit.tree, updated.evidence.commit));
  const untouched = byGit.conflicts.filter((path) => !byWorker.includes(path));
  const stop = (what: string): UserError => new UserError(`${what}. Review that, then land it again.`);
  if (untouched.length > 0)
    throw stop(`Your branch and the ticket conflict in ${formatList(untouched)}, which the Worker left as git had it`);
  if (byGit.conflicts.length > 0)
    throw stop(
      `Your branch and the ticket conflicted in ${formatList(byGit.conflicts)}, and the Worker has resolved it`,
    );
  if (byWorker.length > 0)
    throw stop(`The ticket was changed in ${formatList(byWorker)} while it was checked on your branch`);
  return updated.evidence.commit;
}

async function writeLanding(
  parts: LandingDeps,
  order: LandingRequest,
  { ticket, results, result, tip }: LandingCandidate,
  { state, from, tree }: { state: CheckoutState; from: string; tree: string },
): Promise<Ticket> {
  const { owner, checkout, report } = parts;
  const { commits } = checkout;
  const { how } = order;
  requireNoConflictMarkers(result);
  requirePassingChecks(result, order);

  const files = await commits.listChanges(from, tree);
  const hooks = order.allowHooks ? [] : await checkout.findChangedHooks(from, tree, files);
  if (hooks.length > 0)
    throw new UserError(
      `Ticket ${shortId(ticket.id)} changes ${formatList(hooks)}, which git would run outside the sandbox, so it has not landed. Review that, then allow it (--allow-hooks).`,
    );
  if (how !== "applied") {
    requireNoUncommittedChanges(state, pathsOf(files), APPLY_ADVICE);
    // The runtime's commits skip filters, so a file that one should encrypt or strip would be committed as it is.
    const filtered = await checkout.findFilteredFiles(files);
    if (filtered.length > 0)
      throw new UserError(
        `${formatList(filtered)} must go through a git filter. Apply the ticket to your working tree, and commit it yourself.`,
      );
  }
  const settings = await checkout.findChangedSettings(from, tree, files);
  await checkout.holdSettings(settings);

  const parents = [state.head];
  // The ticket's own commits may rest on uncommitted work or on another ticket's. One commit then stands for them.
  if (how === "merged")
    parents.push(
      (await commits.contains(state.head, ticket.bases))
        ? tip
        : await commits.createCommit(tree, [state.head], buildCommitSubject(ticket, result.summary)),
    );
  await writeToCheckout(parts, {
    ticket: ticket.id,
    purpose: { kind: "land", how, landed: tip },
    state,
    from,
    tree,
    files,
    newCommit:
      how === "applied" ? undefined : { parents, message: order.message ?? defaultCommitMessage(ticket, results) },
  });

  if (order.allowSettings) await checkout.allowSettings(settings);
  else if (settings.length > 0 && !order.shown)
    report({
      kind: "note",
      text: `The ticket changed ${formatList([...new Set(settings.map(({ key }) => key))])}. That has no effect until you allow it (\`superagent allow-settings\`).`,
    });
  const landed = await owner.getTicket(ticket.id);
  if (!landed.closure) report({ kind: "note", text: "Its changes have landed. It has newer work, so it stays open." });
  return landed;
}

/** The summaries of the results that the latest builds on. Going back repeats one, and drops those between. */
function defaultCommitMessage(ticket: Ticket, results: TicketResult[]): string {
  let summaries: string[] = [];
  for (const { summary, files } of results) {
    if (!summary || files.length === 0) continue;
    summaries = summaries.includes(summary)
      ? summaries.slice(0, summaries.indexOf(summary) + 1)
      : [...summaries, summary];
  }
  return buildCommitMessage(ticket, summaries);
}

/** What the person is shown before they land a ticket. */
export async function buildLandingPreview(parts: LandingDeps, name: string): Promise<LandingPreview> {
  const { checkout } = parts;
  const candidate = await loadCandidate(parts, (await parts.owner.getTicket(name)).id);
  const { ticket, results, base, tip } = candidate;
  const [{ branch, head }, files] = [await checkout.readState(), await checkout.commits.listChanges(base.commit, tip)];
  return {
    message: defaultCommitMessage(ticket, results),
    target: base.branch,
    current: branch,
    commit: tip,
    byHand: await listHandEditedPaths(parts, candidate),
    conflicts: head === base.head ? [] : (await checkout.commits.merge(base.commit, tip, head)).conflicts,
    hooks: await checkout.findChangedHooks(base.commit, tip, files),
    settings: await checkout.findChangedSettings(base.commit, tip, files),
  };
}
