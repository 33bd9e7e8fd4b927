// Every landing and undo changes the person's checkout through here. The files change first, since hooks read them.
// The index and the branch change last. Until the branch has moved, this or a later process can roll the change back.
import { type CheckoutAttempt, listAttemptTickets } from "../../../domain/merging/landing";
import { shortId } from "../../../domain/tickets/ticket";
import type { ChangedFile } from "../../../domain/tickets/worktree";
import { getErrorMessage, UserError } from "../../../lib/errors";
import type { CheckoutState } from "../../../ports/checkout";
import { type PreparedStep, commitBatch } from "./batch-commits";
import type { LandingDeps } from "./deps";
import { diffPaths, formatNames, formatTickets, pathsOf } from "./paths";
import { isBatchReady, requireNoIgnoredInTheWay } from "./preconditions";
import { rollBackAttempt, snapshotDisk } from "./roll-back";

export interface CheckoutWrite extends Pick<CheckoutAttempt, "ticket" | "purpose" | "from"> {
  /** The checkout as it was when the preconditions were checked. */
  state: CheckoutState;
  /** The files to write. `files` lists how they differ from the commit `from`. */
  tree: string;
  files: ChangedFile[];
  /** The branch moves to `newCommit`, over a commit for each of `steps`, or back to `backTo`. Or only files change. */
  newCommit?: { parents: string[]; message: string };
  steps?: PreparedStep[];
  backTo?: string;
}

/** What became of a change that an earlier process had left unfinished. */
export interface RecoveredAttempt {
  tickets: string[];
  wasLanding: boolean;
  finished: boolean;
  text: string;
}

type LockedWork<T> = (recovered: RecoveredAttempt | undefined, unlock: () => Promise<void>) => Promise<T>;

/** Runs `work` while no other process or window changes the checkout, after recovering from any interrupted change. */
export async function withCheckoutLock<T>(deps: LandingDeps, work: LockedWork<T>): Promise<T> {
  const { checkout, report, signal } = deps;
  const unlock = await checkout.lock(() => report({ kind: "waiting" }), signal);
  try {
    const recovered = await recoverAttempt(deps);
    if (recovered) report({ kind: "note", text: recovered.text });
    return await work(recovered, unlock);
  } finally {
    await unlock();
  }
}

export async function writeToCheckout(deps: LandingDeps, write: CheckoutWrite): Promise<CheckoutAttempt> {
  const { checkout, report } = deps;
  const { commits } = checkout;
  const { ticket, purpose, state, from, files, newCommit, steps, backTo } = write;
  const { head, branch } = state;
  await requireNoIgnoredInTheWay(checkout, files);
  const hidden = (newCommit ?? steps ?? backTo) ? [] : await checkout.findHiddenFromStatus(pathsOf(files));
  if (hidden.length > 0)
    throw new UserError(
      `Git would not show a change to ${formatNames(hidden)}, which is outside your sparse checkout or marked skip-worktree or assume-unchanged. Change that, or merge the ticket instead.`,
    );

  // The parents of the commit `to` save what is about to be replaced, and uncommitted work that a hook could harm.
  const parents = [...new Set([from, state.commit])];
  const to = await commits.createCommit(write.tree, parents, `Superagent's change for ticket ${shortId(ticket)}`);
  const makesCommit = steps ? steps.some((step) => step.files.length > 0) : newCommit !== undefined && files.length > 0;
  const movesBranch = makesCommit || backTo !== undefined;
  const attempt: CheckoutAttempt = { ticket, purpose, branch, head, snapshot: state.commit, from, to, movesBranch };
  await checkout.keepCommit(listAttemptTickets(attempt), to);
  await checkout.saveAttempt(attempt);

  const progress = { started: false, written: false };
  try {
    await requireUnchanged(deps, attempt);
    await checkout.writeFiles(from, to, { onStart: () => (progress.started = true), everywhere: !movesBranch });
    progress.written = true;
    if (movesBranch && branch !== undefined) await commitAndMoveBranch(deps, { ...write, branch }, attempt);
  } catch (error) {
    const notes = progress.started ? await rollBackAttempt(deps, attempt, progress.written) : [];
    await checkout.saveAttempt(undefined);
    const outcome = purpose.kind === "undo" ? "Nothing was undone." : "Nothing was merged.";
    const reason = deps.signal.aborted ? "It was cancelled." : getErrorMessage(error);
    const text = [`${outcome} ${reason}`, ...notes].join("\n");
    // A caller that has cancelled ignores the error, and nobody may be waiting for a batch's, so notes are reported too.
    if ((deps.signal.aborted || steps) && notes.length > 0) report({ kind: "note", text });
    throw new UserError(text, { cause: error });
  }

  if (movesBranch && (await checkout.getCurrentBranch()) !== branch) {
    // The person switched branches just as the old branch moved, and git carried the changed files over.
    for (const text of await rollBackAttempt(deps, attempt, false)) report({ kind: "note", text });
  } else if (makesCommit) await checkout.runPostCommitHook();
  await reportToOwner(deps, attempt).catch((error: unknown) => {
    const outcome =
      purpose.kind === "undo" ? "The change is undone in your checkout" : "The changes are in your checkout";
    throw new UserError(`${outcome}, but that is not recorded yet. ${getErrorMessage(error)}`, { cause: error });
  });
  return attempt;
}

async function commitAndMoveBranch(
  deps: LandingDeps,
  write: CheckoutWrite & { branch: string },
  attempt: CheckoutAttempt,
): Promise<void> {
  const { owner, checkout, report, signal } = deps;
  const { commits } = checkout;
  const { state, files, branch } = write;
  const { head, to } = attempt;
  const commit = await makeCommits(deps, write, attempt);

  // A hook may have taken minutes, and may have changed files or added others.
  const byHooks = await diffPaths(commits, to, commit);
  const personsFiles = byHooks.filter((path) => state.dirty.has(path));
  if (personsFiles.length > 0)
    throw new UserError(`A hook added your own changes in ${formatNames(personsFiles)}. Commit or stash them first.`);
  const paths = byHooks.length > 0 ? await diffPaths(commits, head, commit) : pathsOf(files);
  await requireUnchanged(deps, attempt);
  const staged = await checkout.listStagedPaths(head);
  const onDisk = await diffPaths(commits, head, await snapshotDisk(checkout, attempt, commit));
  const expected = [...paths, ...(await diffPaths(commits, head, state.commit))];
  const disturbed = [
    ...paths.filter((path) => staged.includes(path)),
    ...expected.filter((path) => !onDisk.includes(path)),
  ];
  if (disturbed.length > 0)
    throw new UserError(`You or a hook staged or put back ${formatNames(disturbed)} meanwhile. Try again.`);
  signal.throwIfAborted();

  attempt.commit = commit;
  await checkout.saveAttempt(attempt);
  await checkout.stage(commit, paths);
  // A person who does not know that a batch is landing may have stopped one of its tickets since the claim.
  if (attempt.purpose.kind === "batch" && !(await isBatchReady(owner, attempt.purpose.id)))
    throw new UserError("One of the tickets has left the merge queue meanwhile.");
  await checkout.moveBranch(branch, head, commit, `superagent: ${attempt.purpose.kind} ${shortId(attempt.ticket)}`);
  const where = write.steps && write.steps.length > 1 ? "the commits" : "the commit";
  if (byHooks.length > 0)
    report({ kind: "note", text: `Your hooks also changed ${formatNames(byHooks)} in ${where}.` });
}

/** Returns the commit that the branch is to move to. A batch's commits are noted in the attempt. */
async function makeCommits(deps: LandingDeps, write: CheckoutWrite, attempt: CheckoutAttempt): Promise<string> {
  const { newCommit, steps, backTo } = write;
  const { purpose, head, to } = attempt;
  if (newCommit) return deps.checkout.makeCommit(to, newCommit.parents, newCommit.message, deps.signal);
  if (!steps || purpose.kind !== "batch") return backTo ?? head;
  const made = await commitBatch(deps, { head, tree: to, steps });
  const committed = steps.map(({ ticket, landed }, index) => ({ ticket, landed, commit: made[index] }));
  attempt.purpose = { ...purpose, steps: committed };
  return made.findLast(Boolean) ?? head;
}

/** The branch and the ticket must still be as they were when the preconditions were checked. */
async function requireUnchanged({ owner, checkout }: LandingDeps, attempt: CheckoutAttempt): Promise<void> {
  const { ticket, purpose, branch, head } = attempt;
  if (purpose.kind === "land") await owner.claimLanding(ticket, purpose.landed);
  if (purpose.kind === "batch") await owner.claimBatch(purpose.id);
  if ((await checkout.getCurrentBranch()) !== branch)
    throw new UserError("You have switched branches meanwhile. Try again.");
  if (branch !== undefined && (await checkout.commits.resolve(`refs/heads/${branch}`)) !== head)
    throw new UserError(`The branch ${branch} has moved meanwhile. Try again.`);
}

/** Tells the owner of a finished change. The attempt stays saved until the owner answers, so a crash loses nothing. */
async function reportToOwner(deps: LandingDeps, attempt: CheckoutAttempt): Promise<void> {
  const { owner, checkout } = deps;
  const { ticket, purpose, branch, from, to, commit } = attempt;
  if (purpose.kind === "undo") await owner.recordUndo(purpose.id);
  else if (purpose.kind === "batch") {
    const landings = purpose.steps.map((step, index) => {
      const before = purpose.steps.slice(0, index).findLast((earlier) => earlier.commit)?.commit ?? from;
      const change = {
        checkout: checkout.name,
        from: before,
        to: step.commit ?? before,
        branch: step.commit && branch,
      };
      const closure = { how: "squashed", branch, commit: step.commit } as const;
      return { ticket: step.ticket, closure, landed: step.landed, change };
    });
    await owner.recordBatch(landings);
  } else {
    const change = { checkout: checkout.name, from, to: commit ?? to, branch: commit && branch };
    await owner.recordLanding(ticket, { how: purpose.how, branch, commit }, purpose.landed, change);
  }
  await checkout.saveAttempt(undefined);
}

/** Finishes a change whose process was killed, if it had taken effect, and otherwise rolls it back. */
async function recoverAttempt(deps: LandingDeps): Promise<RecoveredAttempt | undefined> {
  const attempt = await deps.checkout.readAttempt();
  if (!attempt) return undefined;
  const { ticket, purpose } = attempt;
  const tickets = listAttemptTickets(attempt);
  const wasLanding = purpose.kind !== "undo";
  const subject = ticket ? `${wasLanding ? "Landing" : "An undo for"} ${formatTickets(tickets)}` : "A landing";
  // The attempt's commits are gone if the ticket was erased, or if the attempt was long ago.
  const isKept = (await deps.checkout.commits.resolve(attempt.to)) !== undefined;
  if (isKept && (await hasTakenEffect(deps, attempt))) {
    await reportToOwner(deps, attempt).catch(async (error: unknown) => {
      // The ticket may belong to a store that this process does not use.
      if (await deps.owner.getTicket(ticket).catch(() => undefined)) throw error;
      await deps.checkout.saveAttempt(undefined);
    });
    return { tickets, wasLanding, finished: true, text: `${subject} had been interrupted, and is now finished.` };
  }
  const notes = isKept ? await rollBackAttempt(deps, attempt, false) : [];
  for (const id of wasLanding ? tickets : []) await deps.owner.releaseClaim(id).catch(() => undefined);
  await deps.checkout.saveAttempt(undefined);
  const text = [`${subject} had been interrupted, and has been taken back.`, ...notes].join(" ");
  return { tickets, wasLanding, finished: false, text };
}

async function hasTakenEffect({ checkout }: LandingDeps, attempt: CheckoutAttempt): Promise<boolean> {
  const { commits } = checkout;
  const { branch, head, from, to, commit } = attempt;
  if (!attempt.movesBranch) {
    const files = await checkout.snapshotFiles(to);
    const { tree, conflicts } = await commits.merge(from, to, files);
    return conflicts.length === 0 && tree === files;
  }
  const tip = await commits.resolve(`refs/heads/${branch}`);
  if (!commit || !tip || !(await commits.resolve(commit))) return false;
  const goesBack = await commits.contains(head, [commit]);
  return goesBack ? !(await commits.contains(tip, [head])) : commits.contains(tip, [commit]);
}
