// The one way in which a checkout changes, for a landing and for an undo. The files change first, since hooks read them.
// The index and the branch change last. Until the branch has moved, the change can be taken back, also by a later process.
import type { CheckoutAttempt } from "../../../domain/merging/landing";
import { shortId } from "../../../domain/tickets/ticket";
import type { ChangedFile } from "../../../domain/tickets/worktree";
import { getErrorMessage, UserError } from "../../../lib/errors";
import type { CheckoutState } from "../../../ports/checkout";
import type { LandingDeps } from "./deps";
import { formatList, pathsOf } from "./preconditions";
import { readWorkingTree, rollBackAttempt } from "./roll-back";

export interface CheckoutWrite extends Pick<CheckoutAttempt, "ticket" | "purpose" | "from"> {
  /** The checkout as the rules saw it. */
  state: CheckoutState;
  /** The files become these, and `files` are those that differ from `from`. */
  tree: string;
  files: ChangedFile[];
  /** The branch moves to a new commit, or back to one that is there. With neither, only files change. */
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

interface CheckoutLock {
  recovered: RecoveredAttempt | undefined;
  unlock: () => Promise<void>;
}

/** Runs `work` while no other process or window changes the checkout, after settling what an earlier one left. */
export async function withCheckoutLock<T>(parts: LandingDeps, work: (turn: CheckoutLock) => Promise<T>): Promise<T> {
  const { checkout, report, signal } = parts;
  const endTurn = await checkout.lock(() => report({ kind: "waiting" }), signal);
  try {
    const recovered = await recoverAttempt(parts);
    if (recovered) report({ kind: "note", text: recovered.text });
    return await work({ recovered, unlock: endTurn });
  } finally {
    await endTurn();
  }
}

export async function writeToCheckout(parts: LandingDeps, write: CheckoutWrite): Promise<CheckoutAttempt> {
  const { checkout, report } = parts;
  const { ticket, purpose, state, from, files, newCommit, backTo } = write;
  const { head, branch } = state;
  const taken = await checkout.findIgnoredInTheWay(files);
  if (taken.length > 0)
    throw new UserError(
      `The ticket adds ${formatList(taken)}, and you have an ignored file there. Move yours, then try again.`,
    );

  const unwatched = (newCommit ?? backTo) ? [] : await checkout.findHiddenFromStatus(pathsOf(files));
  if (unwatched.length > 0)
    throw new UserError(
      `Git would not show a change to ${formatList(unwatched)}, which is outside your sparse checkout or marked skip-worktree or assume-unchanged. Change that, or merge the ticket instead.`,
    );

  // This commit's parents have all that is about to be replaced, and all uncommitted work that a hook could harm.
  const saved = [...new Set([from, state.commit])];
  const to = await checkout.commits.createCommit(
    write.tree,
    saved,
    `Superagent's change for ticket ${shortId(ticket)}`,
  );
  await checkout.keepCommit(ticket, to);
  const movesBranch = backTo !== undefined || (newCommit !== undefined && files.length > 0);
  const attempt: CheckoutAttempt = { ticket, purpose, branch, head, snapshot: state.commit, from, to, movesBranch };
  await checkout.saveAttempt(attempt);

  const progress = { started: false, written: false };
  try {
    await requireUnchanged(parts, attempt);
    await checkout.writeFiles(from, to, { onStart: () => (progress.started = true), everywhere: !movesBranch });
    progress.written = true;
    if (movesBranch && branch !== undefined) await commitAndMoveBranch(parts, write, attempt, branch);
  } catch (error) {
    const remarks = progress.started ? await rollBackAttempt(parts, attempt, progress.written) : [];
    await checkout.saveAttempt(undefined);
    const outcome = purpose.kind === "land" ? "Nothing was merged." : "Nothing was undone.";
    const why = parts.signal.aborted ? "It was cancelled." : getErrorMessage(error);
    const text = [`${outcome} ${why}`, ...remarks].join("\n");
    // Whoever has cancelled no longer looks at the error.
    if (parts.signal.aborted && remarks.length > 0) report({ kind: "note", text });
    throw new UserError(text, { cause: error });
  }

  if (movesBranch && (await checkout.getCurrentBranch()) !== branch) {
    // The person switched branches as the old one moved, and took its files along.
    for (const text of await rollBackAttempt(parts, attempt, false)) report({ kind: "note", text });
  } else if (movesBranch && newCommit) await checkout.runPostCommitHook();
  await reportToOwner(parts, attempt).catch((error: unknown) => {
    const outcome = purpose.kind === "land" ? "Its changes are in your checkout" : "It is undone in your checkout";
    throw new UserError(`${outcome}, but that is not recorded yet. ${getErrorMessage(error)}`, { cause: error });
  });
  return attempt;
}

async function commitAndMoveBranch(
  parts: LandingDeps,
  write: CheckoutWrite,
  attempt: CheckoutAttempt,
  branch: string,
): Promise<void> {
  const { checkout, report, signal } = parts;
  const { commits } = checkout;
  const { head, to } = attempt;
  const { newCommit, backTo = head, state } = write;
  const commit = newCommit ? await checkout.makeCommit(to, newCommit.parents, newCommit.message, signal) : backTo;

  // A hook may have taken minutes, and may have changed files or added others.
  const byHooks = pathsOf(await commits.listChanges(to, commit));
  const swept = byHooks.filter((path) => state.dirty.has(path));
  if (swept.length > 0)
    throw new UserError(`A hook added your own changes in ${formatList(swept)}. Commit or stash them first.`);
  const paths = byHooks.length > 0 ? pathsOf(await commits.listChanges(head, commit)) : pathsOf(write.files);
  await requireUnchanged(parts, attempt);
  const [staged, onDisk] = [
    await checkout.listStagedPaths(head),
    pathsOf(await commits.listChanges(head, await readWorkingTree(checkout, attempt, commit))),
  ];
  const expected = [...paths, ...pathsOf(await commits.listChanges(head, state.commit))];
  const disturbed = [
    ...paths.filter((path) => staged.includes(path)),
    ...expected.filter((path) => !onDisk.includes(path)),
  ];
  if (disturbed.length > 0)
    throw new UserError(`You or a hook staged or put back ${formatList(disturbed)} meanwhile. Try again.`);
  signal.throwIfAborted();

  attempt.commit = commit;
  await checkout.saveAttempt(attempt);
  await checkout.stage(commit, paths);
  await checkout.moveBranch(branch, head, commit, `superagent: ${attempt.purpose.kind} ${shortId(attempt.ticket)}`);
  if (byHooks.length > 0)
    report({ kind: "note", text: `Your hooks also changed ${formatList(byHooks)} in the commit.` });
}

/** The branch and the ticket must still be what the rules saw. */
async function requireUnchanged({ owner, checkout }: LandingDeps, attempt: CheckoutAttempt): Promise<void> {
  const { ticket, purpose, branch, head } = attempt;
  if (purpose.kind === "land") await owner.claimLanding(ticket, purpose.landed);
  if ((await checkout.getCurrentBranch()) !== branch)
    throw new UserError("You have switched branches meanwhile. Try again.");
  if (branch !== undefined && (await checkout.commits.resolve(`refs/heads/${branch}`)) !== head)
    throw new UserError(`The branch ${branch} has moved meanwhile. Try again.`);
}

/** Tells the owner of a change that has been made. Until the owner has answered, the next process will tell it again. */
async function reportToOwner(parts: LandingDeps, attempt: CheckoutAttempt): Promise<void> {
  const { owner, checkout } = parts;
  const { ticket, purpose, branch, from, to, commit } = attempt;
  if (purpose.kind === "undo") await owner.recordUndo(purpose.id);
  else {
    const change = { checkout: checkout.name, from, to: commit ?? to, branch: commit && branch };
    await owner.recordLanding(ticket, { how: purpose.how, branch, commit }, purpose.landed, change);
  }
  await checkout.saveAttempt(undefined);
}

/** Finishes a change whose process was killed, if it had taken effect, and otherwise takes it back. */
async function recoverAttempt(parts: LandingDeps): Promise<RecoveredAttempt | undefined> {
  const attempt = await parts.checkout.readAttempt();
  if (!attempt) return undefined;
  const { ticket, purpose } = attempt;
  const wasLanding = purpose.kind === "land";
  const what = ticket ? `${wasLanding ? "Landing" : "An undo for"} ticket ${shortId(ticket)}` : "A landing";
  // Its commits are gone if the ticket was erased, or if it was long ago.
  const isKept = (await parts.checkout.commits.resolve(attempt.to)) !== undefined;
  if (isKept && (await hasTakenEffect(parts, attempt))) {
    await reportToOwner(parts, attempt).catch(async (error: unknown) => {
      // The ticket may belong to a store that this process does not use.
      if (await parts.owner.getTicket(ticket).catch(() => undefined)) throw error;
      await parts.checkout.saveAttempt(undefined);
    });
    return { ticket, wasLanding, finished: true, text: `${what} had been interrupted, and is now finished.` };
  }
  const remarks = isKept ? await rollBackAttempt(parts, attempt, false) : [];
  if (wasLanding) await parts.owner.releaseClaim(ticket).catch(() => undefined);
  await parts.checkout.saveAttempt(undefined);
  return {
    ticket,
    wasLanding,
    finished: false,
    text: [`${what} had been interrupted, and has been taken back.`, ...remarks].join(" "),
  };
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
