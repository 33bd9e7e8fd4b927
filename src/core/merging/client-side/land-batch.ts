// Lands a batch that the merge queue has checked. The owner's word decides only that it passes the checks.
import type { ChangedSetting } from "../../../domain/merging/landing";
import type { CheckedBatch } from "../../../domain/merging/queue";
import { shortId } from "../../../domain/tickets/ticket";
import type { ChangedFile } from "../../../domain/tickets/worktree";
import { isLockfile } from "../../../domain/verification/file-kinds";
import { findSensitiveChanges } from "../../../domain/verification/sensitive-files";
import { getErrorMessage, UserError } from "../../../lib/errors";
import { type CheckoutState, HookRefusalError } from "../../../ports/checkout";
import { type PreparedStep, TicketsRefusedError } from "./batch-commits";
import { defaultCommitMessage } from "./candidate";
import type { LandingDeps, TicketRefusal } from "./deps";
import { findRefusal, requireQueueable } from "./enqueue";
import { findReasonToWait, ticketsOf } from "./follow-queue";
import { describeHeldSettings } from "./land";
import { diffPaths, formatNames, pathsOf } from "./paths";
import { isBatchReady, requireNoIgnoredInTheWay } from "./preconditions";
import { withCheckoutLock, writeToCheckout } from "./write-checkout";

type CheckedStep = CheckedBatch["steps"][number];
type StepWithSettings = PreparedStep & { settings: ChangedSetting[] };

/** Returns whether the batch has landed. If it has not, the queue has been told what it needs to go on. */
export function landBatch(deps: LandingDeps, batch: CheckedBatch): Promise<boolean> {
  const { owner, checkout, report, signal } = deps;
  return withCheckoutLock(deps, async () => {
    if (!(await canLand(deps, batch))) return false;
    try {
      await writeBatch(deps, batch);
      return true;
    } catch (error) {
      // A saved attempt is finished or taken back by whoever takes the lock next.
      if (await checkout.readAttempt()) {
        report({ kind: "note", text: getErrorMessage(error) });
        return false;
      }
      for (const { ticket } of batch.steps) await owner.releaseClaim(ticket).catch(() => undefined);
      if (signal.aborted || !(error instanceof UserError)) throw error;
      if (await canLand(deps, batch)) await reportFailure(deps, batch, error);
      return false;
    }
  });
}

async function canLand({ owner, checkout }: LandingDeps, { id, branch, head }: CheckedBatch): Promise<boolean> {
  if (!(await isBatchReady(owner, id)) || (await findReasonToWait(checkout, branch))) return false;
  return (await checkout.commits.resolve(`refs/heads/${branch}`)) === head;
}

async function reportFailure({ owner }: LandingDeps, batch: CheckedBatch, error: UserError): Promise<void> {
  const cause = error.cause instanceof UserError ? error.cause : error;
  if (cause instanceof TicketsRefusedError)
    for (const { ticket, reason } of cause.refusals) await owner.dequeue([ticket], reason);
  else if (cause instanceof HookRefusalError) await owner.refuseBatch(batch.id, cause.message);
  else await owner.dequeue(ticketsOf(batch.steps), cause.message);
}

async function writeBatch(deps: LandingDeps, batch: CheckedBatch): Promise<void> {
  const { owner, checkout, report } = deps;
  const { id, head, branch } = batch;
  await owner.fetchBatch(id);
  const state = await checkout.readState();
  if (state.head !== head || state.branch !== branch) throw new UserError("Your branch has changed meanwhile.");
  const tree = batch.steps.at(-1)?.tree ?? head;
  const files = await checkout.commits.listChanges(head, tree);
  const steps = await prepareSteps(deps, batch, { state, files });
  await checkout.holdSettings(steps.flatMap(({ settings }) => settings));

  const purpose = { kind: "batch", id, steps: steps.map(({ ticket, landed }) => ({ ticket, landed })) } as const;
  await writeToCheckout(deps, { ticket: steps[0]?.ticket ?? "", purpose, state, from: head, tree, files, steps });
  for (const { ticket, settings } of steps) {
    const name = `Ticket ${shortId(ticket)}`;
    if (settings.length > 0) report({ kind: "note", text: describeHeldSettings(name, settings) });
    if (!(await owner.getTicket(ticket)).closure)
      report({ kind: "note", text: `${name} has landed. It has newer work, so it stays open.` });
  }
}

/** `files` are the changes of the whole batch. Throws with every ticket that cannot land. */
async function prepareSteps(
  deps: LandingDeps,
  batch: CheckedBatch,
  { state, files }: { state: CheckoutState; files: ChangedFile[] },
): Promise<StepWithSettings[]> {
  const steps: StepWithSettings[] = [];
  const refusals: TicketRefusal[] = [];
  for (const [index, step] of batch.steps.entries()) {
    const refusal = await findRefusal(step.ticket, async () => {
      const prepared = await prepareStep(deps, state, step, batch.steps[index - 1]?.tree ?? batch.head);
      // A file that one step deletes and another adds again is not new to the checkout.
      const paths = new Set(pathsOf(prepared.files));
      await requireNoIgnoredInTheWay(
        deps.checkout,
        files.filter(({ path }) => paths.has(path)),
      );
      steps.push(prepared);
    });
    if (refusal) refusals.push(refusal);
  }
  if (refusals.length > 0) throw new TicketsRefusedError(refusals);
  return steps;
}

/** Requires that the step adds to `from` what the person said yes to, and nothing that the checkout's rules refuse. */
async function prepareStep(
  { owner, checkout }: LandingDeps,
  state: CheckoutState,
  { ticket: id, commit, tree, lockfiles, rule }: CheckedStep,
  from: string,
): Promise<StepWithSettings> {
  const { commits } = checkout;
  const [ticket, results] = [await owner.getTicket(id), await owner.listResults(id)];
  const result = results.at(-1);
  if (result?.evidence.commit !== commit || result.base.kind === "empty")
    throw new UserError("It has newer work by now. Review it again.");
  const shown = pathsOf(result.files);
  const merged = await commits.merge(result.base.commit, commit, from);
  const isRemade = (path: string): boolean => lockfiles.includes(path) && isLockfile(path) && shown.includes(path);
  const differing = new Set([...merged.conflicts, ...(await diffPaths(commits, merged.tree, tree))]);
  const unexplained = [...differing].filter((path) => !isRemade(path));
  if (unexplained.length > 0)
    throw new UserError(
      `What the queue checked differs in ${formatNames(unexplained)} from what merging the ticket gives here. Merge it alone.`,
    );

  const files = await commits.listChanges(from, tree);
  await requireQueueable(checkout, state, { ticket: id, from, tree, files });
  const settings = await checkout.findChangedSettings(from, tree, files);
  if (rule !== undefined) requireFitForRule(files, settings, shown);
  return { ticket: id, landed: commit, tree, files, settings, message: defaultCommitMessage({ ticket, results }) };
}

/** A rule has judged only the `shown` paths. Git puts a change elsewhere if the branch has renamed the file since. */
function requireFitForRule(files: ChangedFile[], settings: ChangedSetting[], shown: string[]): void {
  const paths = new Set([
    ...settings.map(({ file }) => file),
    ...Object.values(findSensitiveChanges(files)).flatMap((list?: { names: string[] }) => list?.names ?? []),
    ...pathsOf(files).filter((path) => !shown.includes(path)),
  ]);
  if (paths.size > 0)
    throw new UserError(
      `It would change ${formatNames([...paths])}, which no landing rule allows. Review it yourself.`,
    );
}
