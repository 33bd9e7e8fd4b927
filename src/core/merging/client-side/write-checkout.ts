// Every landing and undo changes the person's checkout through here. The files change first, since hooks read them.
// The index and the branch change last. Until the branch has moved, this or a later process can roll the change back.
import type { CheckoutAttempt } from "../../../domain/merging/landing";
import { shortId } from "../../../domain/tickets/ticket";
import type { ChangedFile } from "../../../domain/tickets/worktree";
import { getErrorMessage, UserError } from "../../../lib/errors";
import type { CheckoutState } from "../../../ports/checkout";
import type { LandingDeps } from "./deps";
import { diffPaths, formatNames, pathsOf } from "./paths";
import { rollBackAttempt, snapshotDisk } from "./roll-back";

export interface CheckoutWrite extends Pick<CheckoutAttempt, "ticket" | "purpose" | "from"> {
  /** The checkout as it was when the preconditions were checked. */
  state: CheckoutState;
  /** The files to write. `files` lists how they differ from the commit `from`. */
  tree: string;
  files: ChangedFile[];
  /** The branch moves to `newCommit`, or back to the commit `backTo`. With neither, only files change. */
  newCommit?: { parents: string[]; message: string };
  backTo?: string;
}

/** What became of a change that an earlier process had left unfinished. */
export interface RecoveredAttempt {
  ticket: string;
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
  const { ticket, purpose, state, from, files, newCommit, backTo } = write;
  const { head, branch } = state;
  const ignored = await checkout.findIgnoredInTheWay(files);
  if (ignored.length > 0)
    throw new UserError(
      `The ticket adds ${formatNames(ignored)}, and you have an ignored file there. Move yours, then try again.`,
    );

  const hidden = (newCommit ?? backTo) ? [] : await checkout.findHiddenFromStatus(pathsOf(files));
  if (hidden.length > 0)
    throw new UserError(
      `Git would not show a change to ${formatNames(hidden)}, which is outside your sparse checkout or marked skip-worktree or assume-unchanged. Change that, or merge the ticket instead.`,
    );

  // The parents of the commit `to` save what is about to be replaced, and uncommitted work that a hook could harm.
  const parents = [...new Set([from, state.commit])];
  const to = await commits.createCommit(write.tree, parents, `Superagent's change for ticket ${shortId(ticket)}`);
  await checkout.keepCommit(ticket, to);
  const movesBranch = backTo !== undefined || (newCommit !== undefined && files.length > 0);
  const attempt: CheckoutAttempt = { ticket, purpose, branch, head, snapshot: state.commit, from, to, movesBranch };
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
    const outcome = purpose.kind === "land" ? "Nothing was merged." : "Nothing was undone.";
    const reason = deps.signal.aborted ? "It was cancelled." : getErrorMessage(error);
    const text = [`${outcome} ${reason}`, ...notes].join("\n");
    // A caller that has cancelled ignores the error, so the notes are reported as well.
    if (deps.signal.aborted && notes.length > 0) report({ kind: "note", text });
    throw new UserError(text, { cause: error });
  }

  if (movesBranch && (await checkout.getCurrentBranch()) !== branch) {
    // The person switched branches just as the old branch moved, and git carried the changed files over.
    for (const text of await rollBackAttempt(deps, attempt, false)) report({ kind: "note", text });
  } else if (movesBranch && newCommit) await checkout.runPostCommitHook();
  await reportToOwner(deps, attempt).catch((error: unknown) => {
    const outcome =
      purpose.kind === "land" ? "The changes are in your checkout" : "The change is undone in your checkout";
    throw new UserError(`${outcome}, but that is not recorded yet. ${getErrorMessage(error)}`, { cause: error });
  });
  return attempt;
}

async function commitAndMoveBranch(
  deps: LandingDeps,
  { newCommit, backTo, state, files, branch }: CheckoutWrite & { branch: string },
  attempt: CheckoutAttempt,
): Promise<void> {
  const { checkout, report, signal } = deps;
  const { commits } = checkout;
  const { head, to } = attempt;
  const commit = newCommit
    ? await checkout.makeCommit(to, newCommit.parents, newCommit.message, signal)
    : (backTo ?? head);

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
  await checkout.moveBranch(branch, head, commit, `superagent: ${attempt.purpose.kind} ${shortId(attempt.ticket)}`);
  if (byHooks.length > 0)
    report({ kind: "note", text: `Your hooks also changed ${formatNames(byHooks)} in the commit.` });
}

/** The branch and the ticket must still be as they were when the preconditions were checked. */
async function requireUnchanged({ owner, checkout }: LandingDeps, attempt: CheckoutAttempt): Promise<void> {
  const { ticket, purpose, branch, head } = attempt;
  if (purpose.kind === "land") await owner.claimLanding(ticket, purpose.landed);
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
  else {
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
  const wasLanding = purpose.kind === "land";
  const subject = ticket ? `${wasLanding ? "Landing" : "An undo for"} ticket ${shortId(ticket)}` : "A landing";
  // The attempt's commits are gone if the ticket was erased, or if the attempt was long ago.
  const isKept = (await deps.checkout.commits.resolve(attempt.to)) !== undefined;
  if (isKept && (await hasTakenEffect(deps, attempt))) {
    await reportToOwner(deps, attempt).catch(async (error: unknown) => {
      // The ticket may belong to a store that this process does not use.
      if (await deps.owner.getTicket(ticket).catch(() => undefined)) throw error;
      await deps.checkout.saveAttempt(undefined);
    });
    return { ticket, wasLanding, finished: true, text: `${subject} had been interrupted, and is now finished.` };
  }
  const notes = isKept ? await rollBackAttempt(deps, attempt, false) : [];
  if (wasLanding) await deps.owner.releaseClaim(ticket).catch(() => undefined);
  await deps.checkout.saveAttempt(undefined);
  const text = [`${subject} had been interrupted, and has been taken back.`, ...notes].join(" ");
  return { ticket, wasLanding, finished: false, text };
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
