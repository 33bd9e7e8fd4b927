import type { ChangedFile } from "../../../domain/tickets/worktree";
import { UserError } from "../../../lib/errors";
import { HookRefusalError, type PersonCheckout } from "../../../ports/checkout";
import type { LandingDeps, TicketRefusal } from "./deps";
import { findRefusal } from "./enqueue";
import { diffPaths, pathsOf } from "./paths";
import { requireNoFilteredFiles } from "./preconditions";

/** One ticket of a batch. `tree` has its changes and those of the steps before it, and `files` are its own. */
export interface PreparedStep {
  ticket: string;
  /** The ticket's commit. */
  landed: string;
  tree: string;
  files: ChangedFile[];
  message: string;
}

/** Some tickets of a batch cannot land, for reasons that do not apply to the others. */
export class TicketsRefusedError extends UserError {
  constructor(readonly refusals: TicketRefusal[]) {
    super(refusals.map(({ reason }) => reason).join("\n"));
  }
}

/**
 * Runs the pre-commit hook once on `tree`, which has all the steps' changes, and makes a chain of commits on `head`.
 * Returns each step's commit. A step that changes nothing has none.
 */
export async function commitBatch(
  { checkout, signal }: LandingDeps,
  { head, tree, steps }: { head: string; tree: string; steps: PreparedStep[] },
): Promise<(string | undefined)[]> {
  const { commits } = checkout;
  await requireNoNewFilters(checkout, steps);
  const hookedTree = await checkout.runPreCommitHook(tree, signal);
  const byHook = await diffPaths(commits, tree, hookedTree);
  const made: (string | undefined)[] = [];
  const refusals: TicketRefusal[] = [];
  for (const [index, step] of steps.entries()) {
    // What the hook has changed in a file goes into the last commit that touches the file, or else into the last of all.
    const later = steps.slice(index + 1).flatMap(({ files }) => pathsOf(files));
    const soFar = steps.slice(0, index + 1).flatMap(({ files }) => pathsOf(files));
    const paths = later.length === 0 ? byHook : byHook.filter((path) => soFar.includes(path) && !later.includes(path));
    const stepTree = await commits.replaceFiles(step.tree, hookedTree, paths, new Map());
    const parent = made.findLast(Boolean) ?? head;
    const commit = step.files.length > 0 ? checkout.commitTree(stepTree, [parent], step.message, signal) : undefined;
    // The other messages are still tried, so that one attempt finds all that a hook refuses.
    const noteRefusal = (error: unknown): undefined => {
      if (signal.aborted || !(error instanceof HookRefusalError)) throw error;
      refusals.push({ ticket: step.ticket, reason: error.message });
    };
    made.push(await commit?.catch(noteRefusal));
  }
  if (refusals.length > 0) throw new TicketsRefusedError(refusals);
  return made;
}

/** One ticket may put another's file under a git filter, which shows only once the files are written. */
async function requireNoNewFilters(checkout: PersonCheckout, steps: PreparedStep[]): Promise<void> {
  if (!steps.some(({ files }) => files.some(({ path }) => path.endsWith(".gitattributes")))) return;
  const refusals: TicketRefusal[] = [];
  for (const { ticket, files } of steps) {
    const refusal = await findRefusal(ticket, () => requireNoFilteredFiles(checkout, files));
    if (refusal) refusals.push(refusal);
  }
  if (refusals.length > 0) throw new TicketsRefusedError(refusals);
}
