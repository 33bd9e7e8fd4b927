// The reasons for which nothing is written to a checkout. Each message names the cause and the way out.
import type { LandingRequest } from "../../../domain/merging/landing";
import { getHostingHint, shortId, type Ticket } from "../../../domain/tickets/ticket";
import type { TicketResult } from "../../../domain/verification/evidence";
import { UserError } from "../../../lib/errors";
import { truncate } from "../../../lib/text";
import type { CheckoutState, PersonCheckout } from "../../../ports/checkout";
import type { OwnerClient } from "./deps";

const CONFLICT_HUNK = /^<{7} \w+.*\n([^]*?)^(?:\|{7} [^]*?)?={7}\r?\n([^]*?)^>{7} \w+/m;

export function formatList(paths: string[]): string {
  return truncate(paths.join(", "), 400);
}

export function pathsOf(files: { path: string }[]): string[] {
  return files.map(({ path }) => path);
}

/** Returns the result that would land. */
export async function requireLandableResult(
  owner: OwnerClient,
  ticket: Ticket,
  results: TicketResult[],
): Promise<TicketResult> {
  const name = `Ticket ${shortId(ticket.id)}`;
  const result = results.at(-1);
  if (ticket.closure) throw new UserError(`${name} is closed. It was ${ticket.closure.how}.`);
  if (ticket.status !== "done" || !result)
    throw new UserError(
      `${name} is ${ticket.status}, and only a ticket that is done can land.${getHostingHint(ticket)}`,
    );
  const earlier = ticket.after && (await owner.getTicket(ticket.after));
  if (earlier && !earlier.closure && earlier.changedFiles > 0)
    throw new UserError(`${name} builds on ticket ${shortId(earlier.id)}. Land or discard that one first.`);
  return result;
}

export async function requireNoNewMessage(owner: OwnerClient, ticket: string, messages: number): Promise<void> {
  if ((await owner.countMessages(ticket)) !== messages)
    throw new UserError("A message reached the ticket meanwhile, so it has not landed. Review it again.");
}

export function requireNoConflictMarkers({ ticket, evidence }: TicketResult): void {
  if (evidence.checks.some(({ role, exitCode }) => role === "markers" && exitCode !== 0))
    throw new UserError(`Ticket ${shortId(ticket)} still has conflict markers. Ask its Worker to resolve them.`);
}

export function requirePassingChecks({ ticket, evidence }: TicketResult, { force, how }: LandingRequest): void {
  if (evidence.uncommitted && how !== "applied" && !force)
    throw new UserError(
      `Ticket ${shortId(ticket)} passes only with your uncommitted work in ${formatList(evidence.uncommitted.names)}, so it has not landed. Commit that first, apply the ticket to your working tree, or land it anyway (--force).`,
    );
  if (evidence.label === "failing" && !force)
    throw new UserError(
      `The checks of ticket ${shortId(ticket)} fail, so it has not landed. Send it a follow-up, or land it anyway (--force).`,
    );
}

export async function requireNoGitOperation(checkout: PersonCheckout): Promise<void> {
  const work = await checkout.findUnfinishedOperation();
  if (work) throw new UserError(`Your checkout is in the middle of a ${work}. Finish or abort that first.`);
}

export function requireBranch({ branch }: CheckoutState): string {
  if (branch === undefined) throw new UserError("Your checkout is not on a branch. Switch to one, then try again.");
  return branch;
}

export async function requireTargetBranch(
  checkout: PersonCheckout,
  target: string | undefined,
  current: string,
): Promise<void> {
  if (target === undefined || target === current) return;
  const elsewhere = await checkout.findWorktreeOfBranch(target);
  throw new UserError(
    elsewhere
      ? `This ticket is for ${target}, which is checked out in ${elsewhere}. Merge it from there.`
      : `This ticket is for ${target}, and you are on ${current}. Switch to ${target}, or merge it into ${current} instead (--here).`,
  );
}

export function requireNoUncommittedChanges({ dirty }: CheckoutState, paths: string[], otherwise = ""): void {
  const shared = paths.filter((path) => dirty.has(path));
  if (shared.length > 0)
    throw new UserError(
      `You have uncommitted changes in ${formatList(shared)}, which the ticket changes too. Commit or stash them${otherwise}.`,
    );
}

/** `merged` has the ticket's side of each conflict first, and the person's second. */
export async function requireNoUncommittedConflict(
  { commits }: PersonCheckout,
  { dirty }: CheckoutState,
  merged: { tree: string; conflicts: string[] },
): Promise<void> {
  // Git gives a file that is in a folder's way a name that ends in ~ and a commit.
  const paths = merged.conflicts.map((path) => path.replace(/~[0-9a-f]{40,}$/, ""));
  const clashing = paths.filter((path) => [...dirty].some((one) => `${one}/`.startsWith(`${path}/`)));
  const [first] = clashing;
  if (first === undefined) return;
  const text = (await commits.readFile(merged.tree, first)) ?? "";
  const clash = CONFLICT_HUNK.exec(text);
  const quote = (lines = ""): string => truncate(lines.trimEnd(), 400).replace(/^/gm, "  ");
  const shown = clash
    ? `\n${first}, line ${text.slice(0, clash.index).split("\n").length}. Yours:\n${quote(clash[2])}\nThe ticket's:\n${quote(clash[1])}`
    : "";
  throw new UserError(
    `The ticket conflicts with your uncommitted changes in ${formatList(clashing)}, so nothing has changed. Stash them, or commit them so that the Worker can resolve the conflict for your review.${shown}`,
  );
}
