// The rules of landing, in the order in which they apply. They run in the person's own process, which has their checkout
// and environment, and only while the person waits.
import { commitMessage, commitSubject } from "../../domain/commit-subject";
import type { Result } from "../../domain/evidence";
import type { CheckoutState, LandingOrder, LandingPreview } from "../../domain/landing";
import { Refusal } from "../../domain/refusal";
import { shortId, type Ticket } from "../../domain/ticket";
import type { Base } from "../../domain/worktree";
import type { MergingParts } from "./parts";
import {
  names,
  pathsOf,
  requireBranch,
  requireClean,
  requireFinished,
  requireNoClash,
  requireNoMarkers,
  requireNoNewMessage,
  requireNoUnfinishedWork,
  requirePassing,
  requireTarget,
} from "./refusals";
import { inTurn, writeToCheckout } from "./write";

/** A branch that keeps moving while the checks run must not keep a ticket running for ever. */
const MAX_UPDATES = 3;
const OR_APPLY = ", or apply the ticket to your working tree instead";

/** A ticket that is ready to land. `tip` is its result's commit, or a later one with edits that were made by hand. */
interface Candidate {
  ticket: Ticket;
  results: Result[];
  result: Result;
  base: Extract<Base, { kind: "commit" }>;
  tip: string;
}

/** What the person had before them when they asked. `commit` is the result's, and `tip` may add edits made by hand. */
interface Seen {
  branch?: string;
  commit?: string;
  tip?: string;
  messages: number;
}

/** Takes a ticket's own changes into the checkout, and closes it. */
export async function land(parts: MergingParts, order: LandingOrder): Promise<Ticket> {
  const { owner, checkout } = parts;
  if (order.message?.trim() === "") throw new Refusal("The commit message is empty, so nothing was merged.");
  const { id, evidence, closure } = await owner.ticket(order.ticket);
  const seen: Seen = {
    branch: order.shown ? order.shown.branch : await checkout.branch(),
    commit: evidence?.commit,
    tip: order.shown?.commit,
    messages: await owner.countMessages(id),
  };
  return inTurn(parts, async ({ endTurn, recovered }) => {
    const ticket = await owner.ticket(id);
    // The same landing was interrupted after its commit, and has just been finished.
    if (!closure && ticket.closure && recovered?.finished && recovered.ticket === id) return ticket;
    // A claim that cannot be given up lapses by itself.
    return landInTurn(parts, { ...order, ticket: id }, seen, endTurn).finally(() =>
      owner.release(id).catch(() => undefined),
    );
  });
}

async function landInTurn(
  parts: MergingParts,
  order: LandingOrder,
  asked: Seen,
  endTurn: () => Promise<void>,
): Promise<Ticket> {
  const { owner, checkout, report } = parts;
  for (let updates = 0, seen = asked; ; updates++) {
    const candidate = await candidateOf(parts, order.ticket);
    await owner.claim(order.ticket, candidate.result.evidence.commit);
    const state = await checkout.state();
    await requireAsSeen(parts, seen, candidate, state);
    await requireNoUnfinishedWork(checkout);
    if (order.how !== "applied") {
      const current = requireBranch(state);
      if (!order.here) await requireTarget(checkout, candidate.base.branch, current);
      requireClean(state, pathsOf(candidate.result.files), OR_APPLY);
    }

    const from = order.how === "applied" ? state.commit : state.head;
    const merged = await checkout.commits.merge(candidate.base.commit, candidate.tip, from);
    await requireNoClash(checkout, state, merged);
    if (merged.conflicts.length === 0 && !(await needsChecking(parts, candidate, state)))
      return carryOut(parts, order, candidate, { state, from, tree: merged.tree });

    if (updates === MAX_UPDATES) throw new Refusal("Your checkout kept changing while the checks ran. Try again.");
    const byHand = order.shown ? [] : await changedByHand(parts, candidate);
    if (byHand.length > 0)
      report({ kind: "note", text: `The ticket also has edits made by hand, in ${names(byHand)}.` });
    const commit = await update(parts, candidate, state, { messages: seen.messages, endTurn });
    seen = { ...seen, commit, tip: commit };
  }
}

async function requireAsSeen(
  parts: MergingParts,
  seen: Seen,
  { ticket, result, tip }: Candidate,
  { branch }: CheckoutState,
): Promise<void> {
  await requireNoNewMessage(parts.owner, ticket.id, seen.messages);
  if (result.evidence.commit !== seen.commit || tip !== (seen.tip ?? tip))
    throw new Refusal("The ticket's files have changed meanwhile, so it has not landed. Review it again.");
  const [before, now] = [seen.branch, branch].map((name) => name ?? "a detached HEAD");
  if (branch !== seen.branch)
    throw new Refusal(`You have switched from ${before} to ${now} meanwhile, so the ticket has not landed.`);
}

async function candidateOf({ owner }: MergingParts, id: string): Promise<Candidate> {
  const [ticket, results] = [await owner.ticket(id), await owner.results(id)];
  const result = await requireFinished(owner, ticket, results);
  const { base, evidence } = result;
  if (base.kind === "empty")
    throw new Refusal(
      `Ticket ${shortId(id)} has no repository to land in. Copy what you need from ${ticket.worktree}.`,
    );
  const tip = (await owner.save(id)) ?? evidence.commit;
  if (tip === evidence.commit && results.every(({ files }) => files.length === 0))
    throw new Refusal(`Ticket ${shortId(id)} has changed no file. Discard it to close it.`);
  await owner.fetch(id, tip);
  return { ticket, results, result, base, tip };
}

async function changedByHand({ checkout }: MergingParts, { result, tip }: Candidate): Promise<string[]> {
  return pathsOf(await checkout.commits.changes(result.evidence.commit, tip));
}

/** Whether the checks saw something that would not be there after the landing, or missed something that would. */
async function needsChecking(
  { checkout: { commits } }: MergingParts,
  { base, result: { evidence }, tip }: Candidate,
  state: CheckoutState,
): Promise<boolean> {
  if (tip !== evidence.commit || evidence.discardedBase) return true;
  // The person may have committed the work that the checks needed.
  if (evidence.uncommitted && state.head !== base.head) return true;
  if ((await commits.changes(base.commit, state.commit)).length === 0) return false;
  if (state.head !== base.head) return true;
  const stillUncommitted = pathsOf(await commits.changes(state.head, state.commit));
  return pathsOf(await commits.changes(base.head, base.commit)).some((path) => !stillUncommitted.includes(path));
}

/**
 * Moves the ticket onto the checkout as it is, and checks it there. Returns the new result's commit if git alone made
 * it. Whatever the Worker had to write, the person has not seen, so that ends the landing.
 */
async function update(
  { owner, checkout, report, signal }: MergingParts,
  { ticket, base, tip }: Candidate,
  state: CheckoutState,
  { messages, endTurn }: { messages: number; endTurn: () => Promise<void> },
): Promise<string> {
  const { commits } = checkout;
  const byGit = await commits.merge(base.commit, tip, state.commit);
  await requireNoClash(checkout, state, byGit);
  report({ kind: "updating" });
  await owner.update(ticket, {
    kind: "commit",
    commit: state.commit,
    head: state.head,
    branch: state.branch,
    folder: base.folder,
  });
  // After a conflict nothing lands, so other landings need not wait for the Worker.
  if (byGit.conflicts.length > 0) await endTurn();

  const updated = await requireFinished(owner, await owner.atRest(ticket.id, signal), await owner.results(ticket.id));
  await requireNoNewMessage(owner, ticket.id, messages);
  requireNoMarkers(updated);
  await owner.fetch(ticket.id, updated.evidence.commit);
  const byWorker = pathsOf(await commits.changes(byGit.tree, updated.evidence.commit));
  const untouched = byGit.conflicts.filter((path) => !byWorker.includes(path));
  const stop = (what: string): Refusal => new Refusal(`${what}. Review that, then land it again.`);
  if (untouched.length > 0)
    throw stop(`Your branch and the ticket conflict in ${names(untouched)}, which the Worker left as git had it`);
  if (byGit.conflicts.length > 0)
    throw stop(`Your branch and the ticket conflicted in ${names(byGit.conflicts)}, and the Worker has resolved it`);
  if (byWorker.length > 0)
    throw stop(`The ticket was changed in ${names(byWorker)} while it was checked on your branch`);
  return updated.evidence.commit;
}

async function carryOut(
  parts: MergingParts,
  order: LandingOrder,
  { ticket, results, result, tip }: Candidate,
  { state, from, tree }: { state: CheckoutState; from: string; tree: string },
): Promise<Ticket> {
  const { owner, checkout, report } = parts;
  const { commits } = checkout;
  const { how } = order;
  requireNoMarkers(result);
  requirePassing(result, order);

  const files = await commits.changes(from, tree);
  const hooks = order.allowHooks ? [] : await checkout.changedHooks(from, tree, files);
  if (hooks.length > 0)
    throw new Refusal(
      `Ticket ${shortId(ticket.id)} changes ${names(hooks)}, which git would run outside the sandbox, so it has not landed. Review that, then allow it (--allow-hooks).`,
    );
  if (how !== "applied") {
    requireClean(state, pathsOf(files), OR_APPLY);
    // The runtime's commits skip filters, so a file that one should encrypt or strip would be committed as it is.
    const filtered = await checkout.filtered(files);
    if (filtered.length > 0)
      throw new Refusal(
        `${names(filtered)} must go through a git filter. Apply the ticket to your working tree, and commit it yourself.`,
      );
  }
  const settings = await checkout.changedSettings(from, tree, files);
  await checkout.holdSettings(settings);

  const parents = [state.head];
  // The ticket's own commits may rest on uncommitted work or on another ticket's. One commit then stands for them.
  if (how === "merged")
    parents.push(
      (await commits.contains(state.head, ticket.bases))
        ? tip
        : await commits.commit(tree, [state.head], commitSubject(ticket, result.summary)),
    );
  await writeToCheckout(parts, {
    ticket: ticket.id,
    purpose: { kind: "land", how, landed: tip },
    state,
    from,
    tree,
    files,
    newCommit: how === "applied" ? undefined : { parents, message: order.message ?? defaultMessage(ticket, results) },
  });

  if (order.allowSettings) await checkout.allowSettings(settings);
  else if (settings.length > 0 && !order.shown)
    report({
      kind: "note",
      text: `The ticket changed ${names([...new Set(settings.map(({ key }) => key))])}. That has no effect until you allow it (\`superagent allow-settings\`).`,
    });
  const landed = await owner.ticket(ticket.id);
  if (!landed.closure) report({ kind: "note", text: "Its changes have landed. It has newer work, so it stays open." });
  return landed;
}

/** The summaries of the results that the latest builds on. Going back repeats one, and drops those between. */
function defaultMessage(ticket: Ticket, results: Result[]): string {
  let summaries: string[] = [];
  for (const { summary, files } of results) {
    if (!summary || files.length === 0) continue;
    summaries = summaries.includes(summary)
      ? summaries.slice(0, summaries.indexOf(summary) + 1)
      : [...summaries, summary];
  }
  return commitMessage(ticket, summaries);
}

/** What the person is shown before they land a ticket. */
export async function previewLanding(parts: MergingParts, name: string): Promise<LandingPreview> {
  const { checkout } = parts;
  const candidate = await candidateOf(parts, (await parts.owner.ticket(name)).id);
  const { ticket, results, base, tip } = candidate;
  const [{ branch, head }, files] = [await checkout.state(), await checkout.commits.changes(base.commit, tip)];
  return {
    message: defaultMessage(ticket, results),
    target: base.branch,
    current: branch,
    commit: tip,
    byHand: await changedByHand(parts, candidate),
    conflicts: head === base.head ? [] : (await checkout.commits.merge(base.commit, tip, head)).conflicts,
    hooks: await checkout.changedHooks(base.commit, tip, files),
    settings: await checkout.changedSettings(base.commit, tip, files),
  };
}
