import { realpath } from "node:fs/promises";
import { sep } from "node:path";
import { findCheckout, snapshot } from "../adapters/device/checkout";
import { Landing } from "../adapters/device/landing";
import { Objects } from "../adapters/device/objects";
import type { LandingOrder, LandingPreview } from "../api/board";
import { atRest } from "../api/follow";
import { breaksChecks, type Result } from "../domain/evidence";
import { messageOf, Refusal } from "../domain/refusal";
import { clip } from "../domain/text";
import { type Closure, hostingHint, shortId, type Ticket } from "../domain/ticket";
import { turns } from "../domain/turns";
import type { Base } from "../domain/worktree";
import type { Connection } from "./connection";

/** A branch that keeps moving while the checks run must not keep a ticket running for ever. */
const MAX_UPDATES = 3;

type Seen = Extract<Base, { kind: "commit" }>;

interface Update {
  onto: Seen;
  /** A binary or a deleted file conflicts with no markers, so only this shows that nobody has decided. */
  untouchedIn(commit: string): Promise<string[]>;
}

/** One landing at a time changes a checkout. */
const inTurn = turns();

export async function previewLanding(connection: Connection, name: string): Promise<LandingPreview> {
  const ticket = await connection.call("ticket", { ticket: name });
  return {
    message: defaultMessage(ticket, await connection.call("results", { ticket: name })),
    target: ticket.base?.kind === "commit" ? ticket.base.branch : undefined,
    current: await new Landing(connection.site.checkout.root).branch().catch(() => undefined),
  };
}

/** The summaries of the results that the latest builds on. Going back repeats one, and drops those between. */
function defaultMessage({ title }: Ticket, results: Result[]): string {
  let summaries: string[] = [];
  for (const { summary, files } of results) {
    if (!summary || files.length === 0) continue;
    summaries = summaries.includes(summary)
      ? summaries.slice(0, summaries.indexOf(summary) + 1)
      : [...summaries, summary];
  }
  return [title, ...summaries].join("\n\n");
}

/**
 * Takes a ticket's own changes into the checkout, and closes it. This runs in the client, which has the person's
 * checkout and environment, and only while they wait: nothing lands later, behind their back.
 */
export async function land(
  connection: Connection,
  order: LandingOrder,
  onUpdate: () => void,
  signal: AbortSignal,
): Promise<Ticket> {
  if (order.message?.trim() === "") throw new Refusal("The commit message is empty, so nothing was merged.");
  const { checkout, store } = connection.site;
  if (checkout.root.startsWith((await realpath(store).catch(() => store)) + sep))
    throw new Refusal("This is a ticket's own worktree. Land it from your checkout.");
  const circumstances = async (): Promise<{ messages: number; branch?: string }> => ({
    messages: (await connection.call("conversation", { ticket: order.ticket })).triggers.length,
    branch: await new Landing(checkout.root).branch().catch(() => undefined),
  });
  if (checkout.git) await new Landing(checkout.root).recover();
  const before = await circumstances();
  for (let updates = 0; ; updates++) {
    const outcome = await inTurn(() => tryToLand(connection, order));
    if ("closure" in outcome) return outcome;
    if (updates === MAX_UPDATES) throw new Refusal("Your checkout kept changing while the checks ran. Try again.");
    onUpdate();
    await connection.call("update", { ticket: order.ticket, onto: outcome.onto });
    const { evidence } = await atRest(connection, order.ticket, signal);
    const now = await circumstances();
    if (now.messages !== before.messages)
      throw new Refusal("A message reached the ticket meanwhile, so it has not landed. Review it again.");
    if (now.branch !== before.branch)
      throw new Refusal("You have switched branches meanwhile, so the ticket has not landed.");
    await fetchResult(connection, order.ticket);
    const untouched = evidence ? await outcome.untouchedIn(evidence.commit) : [];
    if (untouched.length > 0 && !breaksChecks(evidence))
      throw new Refusal(
        `Your branch and the ticket conflict in ${untouched.join(", ")}, which the Worker left as git had it. Review that, then land it again.`,
      );
  }
}

/** In a team, a ticket's commits may be in another clone. */
async function fetchResult(connection: Connection, ticket: string): Promise<void> {
  if (!connection.hub) return;
  const objects = Objects.of(connection.site.checkout);
  await objects.unpack(Buffer.from(await connection.call("pack", { ticket, have: await objects.recent() }), "base64"));
}

/** Whether the checks saw something that the checkout no longer has, or missed a commit that it has. */
async function hasMoved(objects: Objects, base: Seen, seen: Seen): Promise<boolean> {
  if ((await objects.changes(base.commit, seen.commit)).length === 0) return false;
  if (seen.head !== base.head) return true;
  const [then, now] = [await objects.changes(base.head, base.commit), await objects.changes(seen.head, seen.commit)];
  return then.some(({ path }) => !now.some((file) => file.path === path));
}

/** Returns the closed ticket, or the update that it needs first. */
async function tryToLand(connection: Connection, order: LandingOrder): Promise<Ticket | Update> {
  const { ticket, results, result } = await landable(connection, order);
  const checkout = await findCheckout(connection.site.checkout.root);
  const [seen, { base }] = [await snapshot(checkout), result];
  if (!checkout.git || seen.kind === "empty" || base.kind === "empty")
    throw new Refusal(
      `Ticket ${shortId(ticket.id)} has no repository to land in. Copy what you need from ${ticket.worktree}.`,
    );
  const [objects, landing] = [new Objects(checkout.git.commonDir), new Landing(checkout.root)];
  const { commit } = result.evidence;
  await fetchResult(connection, ticket.id);
  const commits = order.how !== "applied";
  if (commits) {
    await landing.requireBranch(order.here ? undefined : base.branch, seen.branch);
    await landing.requireClean(result.files);
  }

  const target = commits ? seen.head : seen.commit;
  const { tree, conflicts } = await objects.merge(base.commit, commit, target);
  // The person may have committed the work that the checks needed.
  const moved =
    (await hasMoved(objects, base, seen)) || (result.evidence.uncommitted !== undefined && seen.head !== base.head);
  const edited = (await connection.call("save", { ticket: ticket.id })) !== commit;
  if (moved || edited || conflicts.length > 0) {
    const untouchedIn = async (later: string): Promise<string[]> => {
      const touched = await objects.changes(tree, later);
      return conflicts.filter((conflict) => !touched.some(({ path }) => path === conflict));
    };
    if (connection.hub) {
      const pack = await objects.pack([seen.commit], [commit, ...ticket.bases]);
      await connection.call("unpack", { ticket: ticket.id, pack: pack.toString("base64") });
    }
    return { onto: seen, untouchedIn };
  }
  refuseFailing(result, order);

  const files = await objects.changes(target, tree);
  if (commits) await landing.requireClean(files);
  if (commits) await landing.requireNoFilter(files);
  await landing.requireRoom(files);
  const closure: Closure = { how: order.how, branch: seen.branch };
  if (!commits) await landing.apply(seen.commit, tree);
  else if (files.length > 0) {
    const message = order.message ?? defaultMessage(ticket, results);
    const parent =
      order.how === "merged" ? await ownHistory(objects, ticket, commit, { head: seen.head, tree }) : undefined;
    closure.commit = await landing.commit({ head: seen.head, tree, parent, files, message });
  }
  return connection.call("close", { ticket: ticket.id, closure, landed: commit }).catch((error: unknown) => {
    throw new Refusal(`Its changes are in your checkout. ${messageOf(error)}`);
  });
}

async function landable(
  connection: Connection,
  order: LandingOrder,
): Promise<{ ticket: Ticket; results: Result[]; result: Result }> {
  const ticket = await connection.call("ticket", { ticket: order.ticket });
  const name = `Ticket ${shortId(ticket.id)}`;
  const results = await connection.call("results", { ticket: ticket.id });
  const result = results.at(-1);
  if (ticket.closure) throw new Refusal(`${name} is closed. It was ${ticket.closure.how}.`);
  if (ticket.status !== "done" || !result)
    throw new Refusal(`${name} is ${ticket.status}, and only a ticket that is done can land.${hostingHint(ticket)}`);
  if (results.every(({ files }) => files.length === 0))
    throw new Refusal(`${name} has changed no file. Discard it to close it.`);
  const earlier = ticket.after && (await connection.call("ticket", { ticket: ticket.after }));
  if (earlier && !earlier.closure && earlier.changedFiles > 0)
    throw new Refusal(`${name} builds on ticket ${shortId(earlier.id)}. Land or discard that one first.`);
  return { ticket, results, result };
}

function refuseFailing({ ticket, evidence }: Result, { force, how }: LandingOrder): void {
  const markers = evidence.checks.some(({ role, exitCode }) => role === "markers" && exitCode !== 0);
  if (markers)
    throw new Refusal(`Ticket ${shortId(ticket)} still has conflict markers. Ask its Worker to resolve them.`);
  if (evidence.uncommitted && how !== "applied" && !force)
    throw new Refusal(
      `Ticket ${shortId(ticket)} passes only with your uncommitted work in ${clip(evidence.uncommitted.names.join(", "), 400)}, so it has not landed. Commit that first, apply the ticket to your working tree, or land it anyway (--force).`,
    );
  if (evidence.label === "failing" && !force)
    throw new Refusal(
      `The checks of ticket ${shortId(ticket)} fail, so it has not landed. Send it a follow-up, or land it anyway (--force).`,
    );
}

/** The ticket's commits, unless they rest on a snapshot or on work that has not landed. Then one commit stands for them. */
async function ownHistory(
  objects: Objects,
  { bases, title }: Ticket,
  tip: string,
  { head, tree }: { head: string; tree: string },
): Promise<string> {
  return (await objects.contains(head, bases)) ? tip : objects.commit(tree, [head], title);
}
