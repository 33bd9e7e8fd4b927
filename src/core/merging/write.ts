// The one way in which a checkout changes, for a landing and for an undo. The files change first, since hooks read them.
// The index and the branch change last. Until the branch has moved, the change can be taken back, also by a later process.
import type { Attempt, CheckoutState } from "../../domain/landing";
import { messageOf, Refusal } from "../../domain/refusal";
import { shortId } from "../../domain/ticket";
import type { ChangedFile } from "../../domain/worktree";
import type { MergingParts } from "./parts";
import { names, pathsOf } from "./refusals";
import { readFiles, rollBack } from "./roll-back";

export interface Write extends Pick<Attempt, "ticket" | "purpose" | "from"> {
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
export interface Recovery {
  ticket: string;
  wasLanding: boolean;
  finished: boolean;
  text: string;
}

interface Turn {
  recovered: Recovery | undefined;
  endTurn: () => Promise<void>;
}

/** Runs `work` while no other process or window changes the checkout, after settling what an earlier one left. */
export async function inTurn<T>(parts: MergingParts, work: (turn: Turn) => Promise<T>): Promise<T> {
  const { checkout, report, signal } = parts;
  const endTurn = await checkout.takeTurn(() => report({ kind: "waiting" }), signal);
  try {
    const recovered = await recover(parts);
    if (recovered) report({ kind: "note", text: recovered.text });
    return await work({ recovered, endTurn });
  } finally {
    await endTurn();
  }
}

export async function writeToCheckout(parts: MergingParts, write: Write): Promise<Attempt> {
  const { checkout, report } = parts;
  const { ticket, purpose, state, from, files, newCommit, backTo } = write;
  const { head, branch } = state;
  const taken = await checkout.ignoredInTheWay(files);
  if (taken.length > 0)
    throw new Refusal(
      `The ticket adds ${names(taken)}, and you have an ignored file there. Move yours, then try again.`,
    );

  const unwatched = (newCommit ?? backTo) ? [] : await checkout.unwatched(pathsOf(files));
  if (unwatched.length > 0)
    throw new Refusal(
      `Git would not show a change to ${names(unwatched)}, which is outside your sparse checkout or marked skip-worktree or assume-unchanged. Change that, or merge the ticket instead.`,
    );

  // This commit's parents have all that is about to be replaced, and all uncommitted work that a hook could harm.
  const saved = [...new Set([from, state.commit])];
  const to = await checkout.commits.commit(write.tree, saved, `Superagent's change for ticket ${shortId(ticket)}`);
  await checkout.keep(ticket, to);
  const movesBranch = backTo !== undefined || (newCommit !== undefined && files.length > 0);
  const attempt: Attempt = { ticket, purpose, branch, head, snapshot: state.commit, from, to, movesBranch };
  await checkout.noteAttempt(attempt);

  const progress = { started: false, written: false };
  try {
    await requireUnchanged(parts, attempt);
    await checkout.writeFiles(from, to, { onStart: () => (progress.started = true), everywhere: !movesBranch });
    progress.written = true;
    if (movesBranch && branch !== undefined) await moveBranch(parts, write, attempt, branch);
  } catch (error) {
    const remarks = progress.started ? await rollBack(parts, attempt, progress.written) : [];
    await checkout.noteAttempt(undefined);
    const outcome = purpose.kind === "land" ? "Nothing was merged." : "Nothing was undone.";
    const why = parts.signal.aborted ? "It was cancelled." : messageOf(error);
    const text = [`${outcome} ${why}`, ...remarks].join("\n");
    // Whoever has cancelled no longer looks at the error.
    if (parts.signal.aborted && remarks.length > 0) report({ kind: "note", text });
    throw new Refusal(text, { cause: error });
  }

  if (movesBranch && (await checkout.branch()) !== branch) {
    // The person switched branches as the old one moved, and took its files along.
    for (const text of await rollBack(parts, attempt, false)) report({ kind: "note", text });
  } else if (movesBranch && newCommit) await checkout.runPostCommitHook();
  await record(parts, attempt).catch((error: unknown) => {
    const outcome = purpose.kind === "land" ? "Its changes are in your checkout" : "It is undone in your checkout";
    throw new Refusal(`${outcome}, but that is not recorded yet. ${messageOf(error)}`, { cause: error });
  });
  return attempt;
}

async function moveBranch(parts: MergingParts, write: Write, attempt: Attempt, branch: string): Promise<void> {
  const { checkout, report, signal } = parts;
  const { commits } = checkout;
  const { head, to } = attempt;
  const { newCommit, backTo = head, state } = write;
  const commit = newCommit ? await checkout.makeCommit(to, newCommit.parents, newCommit.message, signal) : backTo;

  // A hook may have taken minutes, and may have changed files or added others.
  const byHooks = pathsOf(await commits.changes(to, commit));
  const swept = byHooks.filter((path) => state.dirty.has(path));
  if (swept.length > 0)
    throw new Refusal(`A hook added your own changes in ${names(swept)}. Commit or stash them first.`);
  const paths = byHooks.length > 0 ? pathsOf(await commits.changes(head, commit)) : pathsOf(write.files);
  await requireUnchanged(parts, attempt);
  const [staged, onDisk] = [
    await checkout.stagedAgainst(head),
    pathsOf(await commits.changes(head, await readFiles(checkout, attempt, commit))),
  ];
  const expected = [...paths, ...pathsOf(await commits.changes(head, state.commit))];
  const disturbed = [
    ...paths.filter((path) => staged.includes(path)),
    ...expected.filter((path) => !onDisk.includes(path)),
  ];
  if (disturbed.length > 0)
    throw new Refusal(`You or a hook staged or put back ${names(disturbed)} meanwhile. Try again.`);
  signal.throwIfAborted();

  attempt.commit = commit;
  await checkout.noteAttempt(attempt);
  await checkout.stage(commit, paths);
  await checkout.moveBranch(branch, head, commit, `superagent: ${attempt.purpose.kind} ${shortId(attempt.ticket)}`);
  if (byHooks.length > 0) report({ kind: "note", text: `Your hooks also changed ${names(byHooks)} in the commit.` });
}

/** The branch and the ticket must still be what the rules saw. */
async function requireUnchanged({ owner, checkout }: MergingParts, attempt: Attempt): Promise<void> {
  const { ticket, purpose, branch, head } = attempt;
  if (purpose.kind === "land") await owner.claim(ticket, purpose.landed);
  if ((await checkout.branch()) !== branch) throw new Refusal("You have switched branches meanwhile. Try again.");
  if (branch !== undefined && (await checkout.commits.resolve(`refs/heads/${branch}`)) !== head)
    throw new Refusal(`The branch ${branch} has moved meanwhile. Try again.`);
}

/** Tells the owner of a change that has been made. Until the owner has answered, the next process will tell it again. */
async function record(parts: MergingParts, attempt: Attempt): Promise<void> {
  const { owner, checkout } = parts;
  const { ticket, purpose, branch, from, to, commit } = attempt;
  if (purpose.kind === "undo") await owner.undo(purpose.id);
  else {
    const change = { checkout: checkout.name, from, to: commit ?? to, branch: commit && branch };
    await owner.close(ticket, { how: purpose.how, branch, commit }, purpose.landed, change);
  }
  await checkout.noteAttempt(undefined);
}

/** Finishes a change whose process was killed, if it had taken effect, and otherwise takes it back. */
async function recover(parts: MergingParts): Promise<Recovery | undefined> {
  const attempt = await parts.checkout.readAttempt();
  if (!attempt) return undefined;
  const { ticket, purpose } = attempt;
  const wasLanding = purpose.kind === "land";
  const what = ticket ? `${wasLanding ? "Landing" : "An undo for"} ticket ${shortId(ticket)}` : "A landing";
  // Its commits are gone if the ticket was erased, or if it was long ago.
  const isKept = (await parts.checkout.commits.resolve(attempt.to)) !== undefined;
  if (isKept && (await hasTakenEffect(parts, attempt))) {
    await record(parts, attempt).catch(async (error: unknown) => {
      // The ticket may belong to a store that this process does not use.
      if (await parts.owner.ticket(ticket).catch(() => undefined)) throw error;
      await parts.checkout.noteAttempt(undefined);
    });
    return { ticket, wasLanding, finished: true, text: `${what} had been interrupted, and is now finished.` };
  }
  const remarks = isKept ? await rollBack(parts, attempt, false) : [];
  if (wasLanding) await parts.owner.release(ticket).catch(() => undefined);
  await parts.checkout.noteAttempt(undefined);
  return {
    ticket,
    wasLanding,
    finished: false,
    text: [`${what} had been interrupted, and has been taken back.`, ...remarks].join(" "),
  };
}

async function hasTakenEffect({ checkout }: MergingParts, attempt: Attempt): Promise<boolean> {
  const { commits } = checkout;
  const { branch, head, from, to, commit } = attempt;
  if (!attempt.movesBranch) {
    const files = await checkout.readFiles(to);
    const { tree, conflicts } = await commits.merge(from, to, files);
    return conflicts.length === 0 && tree === files;
  }
  const tip = await commits.resolve(`refs/heads/${branch}`);
  if (!commit || !tip || !(await commits.resolve(commit))) return false;
  const goesBack = await commits.contains(head, [commit]);
  return goesBack ? !(await commits.contains(tip, [head])) : commits.contains(tip, [commit]);
}
