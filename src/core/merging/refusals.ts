// The reasons for which nothing is written to a checkout. Each message names the cause and the way out.
import type { Result } from "../../domain/evidence";
import type { CheckoutState, LandingOrder, PersonCheckout } from "../../domain/landing";
import { Refusal } from "../../domain/refusal";
import { clip } from "../../domain/text";
import { hostingHint, shortId, type Ticket } from "../../domain/ticket";
import type { TicketOwner } from "./parts";

const CLASH = /^<{7} \w+.*\n([^]*?)^(?:\|{7} [^]*?)?={7}\r?\n([^]*?)^>{7} \w+/m;

export function names(paths: string[]): string {
  return clip(paths.join(", "), 400);
}

export function pathsOf(files: { path: string }[]): string[] {
  return files.map(({ path }) => path);
}

/** Returns the result that would land. */
export async function requireFinished(owner: TicketOwner, ticket: Ticket, results: Result[]): Promise<Result> {
  const name = `Ticket ${shortId(ticket.id)}`;
  const result = results.at(-1);
  if (ticket.closure) throw new Refusal(`${name} is closed. It was ${ticket.closure.how}.`);
  if (ticket.status !== "done" || !result)
    throw new Refusal(`${name} is ${ticket.status}, and only a ticket that is done can land.${hostingHint(ticket)}`);
  const earlier = ticket.after && (await owner.ticket(ticket.after));
  if (earlier && !earlier.closure && earlier.changedFiles > 0)
    throw new Refusal(`${name} builds on ticket ${shortId(earlier.id)}. Land or discard that one first.`);
  return result;
}

export async function requireNoNewMessage(owner: TicketOwner, ticket: string, messages: number): Promise<void> {
  if ((await owner.countMessages(ticket)) !== messages)
    throw new Refusal("A message reached the ticket meanwhile, so it has not landed. Review it again.");
}

export function requireNoMarkers({ ticket, evidence }: Result): void {
  if (evidence.checks.some(({ role, exitCode }) => role === "markers" && exitCode !== 0))
    throw new Refusal(`Ticket ${shortId(ticket)} still has conflict markers. Ask its Worker to resolve them.`);
}

export function requirePassing({ ticket, evidence }: Result, { force, how }: LandingOrder): void {
  if (evidence.uncommitted && how !== "applied" && !force)
    throw new Refusal(
      `Ticket ${shortId(ticket)} passes only with your uncommitted work in ${names(evidence.uncommitted.names)}, so it has not landed. Commit that first, apply the ticket to your working tree, or land it anyway (--force).`,
    );
  if (evidence.label === "failing" && !force)
    throw new Refusal(
      `The checks of ticket ${shortId(ticket)} fail, so it has not landed. Send it a follow-up, or land it anyway (--force).`,
    );
}

export async function requireNoUnfinishedWork(checkout: PersonCheckout): Promise<void> {
  const work = await checkout.unfinishedWork();
  if (work) throw new Refusal(`Your checkout is in the middle of a ${work}. Finish or abort that first.`);
}

export function requireBranch({ branch }: CheckoutState): string {
  if (branch === undefined) throw new Refusal("Your checkout is not on a branch. Switch to one, then try again.");
  return branch;
}

export async function requireTarget(
  checkout: PersonCheckout,
  target: string | undefined,
  current: string,
): Promise<void> {
  if (target === undefined || target === current) return;
  const elsewhere = await checkout.worktreeOf(target);
  throw new Refusal(
    elsewhere
      ? `This ticket is for ${target}, which is checked out in ${elsewhere}. Merge it from there.`
      : `This ticket is for ${target}, and you are on ${current}. Switch to ${target}, or merge it into ${current} instead (--here).`,
  );
}

export function requireClean({ dirty }: CheckoutState, paths: string[], otherwise = ""): void {
  const shared = paths.filter((path) => dirty.has(path));
  if (shared.length > 0)
    throw new Refusal(
      `You have uncommitted changes in ${names(shared)}, which the ticket changes too. Commit or stash them${otherwise}.`,
    );
}

/** `merged` has the ticket's side of each conflict first, and the person's second. */
export async function requireNoClash(
  { commits }: PersonCheckout,
  { dirty }: CheckoutState,
  merged: { tree: string; conflicts: string[] },
): Promise<void> {
  // Git gives a file that is in a folder's way a name that ends in ~ and a commit.
  const paths = merged.conflicts.map((path) => path.replace(/~[0-9a-f]{40,}$/, ""));
  const clashing = paths.filter((path) => [...dirty].some((one) => `${one}/`.startsWith(`${path}/`)));
  const [first] = clashing;
  if (first === undefined) return;
  const text = (await commits.read(merged.tree, first)) ?? "";
  const clash = CLASH.exec(text);
  const quote = (lines = ""): string => clip(lines.trimEnd(), 400).replace(/^/gm, "  ");
  const shown = clash
    ? `\n${first}, line ${text.slice(0, clash.index).split("\n").length}. Yours:\n${quote(clash[2])}\nThe ticket's:\n${quote(clash[1])}`
    : "";
  throw new Refusal(
    `The ticket conflicts with your uncommitted changes in ${names(clashing)}, so nothing has changed. Stash them, or commit them so that the Worker can resolve the conflict for your review.${shown}`,
  );
}
