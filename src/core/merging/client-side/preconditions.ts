// What must be true before a checkout is changed. Each error names the cause and what the person can do.
import type { LandingRequest } from "../../../domain/merging/landing";
import { getHostingHint, shortId, type Ticket } from "../../../domain/tickets/ticket";
import type { ChangedFile } from "../../../domain/tickets/worktree";
import { hasConflictMarkers, type TicketResult } from "../../../domain/verification/evidence";
import { UserError } from "../../../lib/errors";
import { truncate } from "../../../lib/text";
import type { CheckoutState, PersonCheckout } from "../../../ports/checkout";
import type { OwnerClient } from "./deps";
import { formatNames } from "./paths";

const CONFLICT_HUNK = /^<{7} \w+.*\n([^]*?)^(?:\|{7} [^]*?)?={7}\r?\n([^]*?)^>{7} \w+/m;

/** `result` is the ticket's latest, and is returned if it can land. */
export async function requireLandable(
  owner: OwnerClient,
  ticket: Ticket,
  result?: TicketResult,
): Promise<TicketResult> {
  const name = `Ticket ${shortId(ticket.id)}`;
  const { closure, status, after } = ticket;
  if (closure) throw new UserError(`${name} is closed. It was ${closure.how}.`);
  if (status !== "done" || !result)
    throw new UserError(`${name} is ${status}, and only a ticket that is done can land.${getHostingHint(ticket)}`);
  const earlier = after && (await owner.getTicket(after));
  if (earlier && !earlier.closure && earlier.changedFiles > 0)
    throw new UserError(`${name} builds on ticket ${shortId(earlier.id)}. Land or discard that one first.`);
  return result;
}

export async function requireNoNewMessage(owner: OwnerClient, ticket: string, messageCount: number): Promise<void> {
  if ((await owner.countMessages(ticket)) !== messageCount)
    throw new UserError("A message reached the ticket meanwhile, so it has not landed. Review it again.");
}

export async function isBatchReady(owner: OwnerClient, id: string): Promise<boolean> {
  return (await owner.readQueue()).batches.some((batch) => batch.id === id);
}

export function requireNoConflictMarkers({ ticket, evidence }: TicketResult): void {
  if (hasConflictMarkers(evidence))
    throw new UserError(`Ticket ${shortId(ticket)} still has conflict markers. Ask its Worker to resolve them.`);
}

export function requirePassingChecks({ ticket, evidence }: TicketResult, { force, how }: LandingRequest): void {
  if (force) return;
  if (evidence.uncommitted && how !== "applied")
    throw new UserError(
      `Ticket ${shortId(ticket)} passes only with your uncommitted work in ${formatNames(evidence.uncommitted.names)}, so it has not landed. Commit that first, apply the ticket to your working tree, or land it anyway (--force).`,
    );
  if (evidence.label === "failing")
    throw new UserError(
      `The checks of ticket ${shortId(ticket)} fail, so it has not landed. Send it a follow-up, or land it anyway (--force).`,
    );
}

export async function requireNoGitOperation(checkout: PersonCheckout): Promise<void> {
  const operation = await checkout.findUnfinishedOperation();
  if (operation) throw new UserError(`Your checkout is in the middle of a ${operation}. Finish or abort that first.`);
}

export function requireBranch({ branch }: CheckoutState): string {
  if (branch === undefined) throw new UserError("Your checkout is not on a branch. Switch to one, then try again.");
  return branch;
}

export async function requireTargetBranch(checkout: PersonCheckout, current: string, target?: string): Promise<void> {
  if (target === undefined || target === current) return;
  const elsewhere = await checkout.findWorktreeOfBranch(target);
  throw new UserError(
    elsewhere
      ? `This ticket is for ${target}, which is checked out in ${elsewhere}. Merge it from there.`
      : `This ticket is for ${target}, and you are on ${current}. Switch to ${target}, or merge it into ${current} instead (--here).`,
  );
}

export function requireCleanPaths({ dirty }: CheckoutState, paths: string[], moreAdvice = ""): void {
  const shared = paths.filter((path) => dirty.has(path));
  if (shared.length > 0)
    throw new UserError(
      `You have uncommitted changes in ${formatNames(shared)}, which the ticket changes too. Commit or stash them${moreAdvice}.`,
    );
}

/** `howToAllow` is the flag or the command that lands the ticket anyway. */
export async function requireUnchangedHooks(
  checkout: PersonCheckout,
  { ticket, from, tree, files }: { ticket: string; from: string; tree: string; files: ChangedFile[] },
  howToAllow: string,
): Promise<void> {
  const hooks = await checkout.findChangedHooks(from, tree, files);
  if (hooks.length > 0)
    throw new UserError(
      `Ticket ${shortId(ticket)} changes ${formatNames(hooks)}, which git would run outside the sandbox, so it has not landed. Review that, then allow it (${howToAllow}).`,
    );
}

/** The runtime's commits skip git's filters, so a file that needs encrypting would be committed as it is. */
export async function requireNoFilteredFiles(checkout: PersonCheckout, files: ChangedFile[]): Promise<void> {
  const filtered = await checkout.findFilteredFiles(files);
  if (filtered.length > 0)
    throw new UserError(
      `${formatNames(filtered)} must go through a git filter. Apply the ticket to your working tree, and commit it yourself.`,
    );
}

export async function requireNoIgnoredInTheWay(checkout: PersonCheckout, files: ChangedFile[]): Promise<void> {
  const ignored = await checkout.findIgnoredInTheWay(files);
  if (ignored.length > 0)
    throw new UserError(
      `The ticket adds ${formatNames(ignored)}, and you have an ignored file there. Move yours, then try again.`,
    );
}

/** In `merged`, each conflict has the ticket's side first and the person's side second. */
export async function requireNoLocalConflict(
  { commits }: PersonCheckout,
  { dirty }: CheckoutState,
  merged: { tree: string; conflicts: string[] },
): Promise<void> {
  // If a file is in the way of a folder, git adds ~ and a commit id to the file's name.
  const paths = merged.conflicts.map((path) => path.replace(/~[0-9a-f]{40,}$/, ""));
  const conflicting = paths.filter((path) => [...dirty].some((dirtyPath) => `${dirtyPath}/`.startsWith(`${path}/`)));
  const [first] = conflicting;
  if (first === undefined) return;
  const text = (await commits.readFile(merged.tree, first)) ?? "";
  const hunk = CONFLICT_HUNK.exec(text);
  const quote = (lines = ""): string => truncate(lines.trimEnd(), 400).replace(/^/gm, "  ");
  const excerpt = hunk
    ? `\n${first}, line ${text.slice(0, hunk.index).split("\n").length}. Yours:\n${quote(hunk[2])}\nThe ticket's:\n${quote(hunk[1])}`
    : "";
  throw new UserError(
    `The ticket conflicts with your uncommitted changes in ${formatNames(conflicting)}, so nothing has changed. Stash them, or commit them so that the Worker can resolve the conflict for your review.${excerpt}`,
  );
}
