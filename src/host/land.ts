// Gives the rules in core/merging the person's checkout and a connection to the tickets' owner.
import { realpath } from "node:fs/promises";
import { sep } from "node:path";
import { findCheckout } from "../adapters/device/checkout";
import { Objects } from "../adapters/device/objects";
import { GitCheckout } from "../adapters/device/person-checkout";
import { explain } from "../adapters/device/person-git";
import { tryLock } from "../adapters/disk/lock";
import { atRest } from "../api/follow";
import { dropHeldSettings } from "../core/merging/discard";
import * as landing from "../core/merging/land";
import type { MergingParts, Progress, TicketOwner } from "../core/merging/parts";
import * as undoing from "../core/merging/undo";
import { inTurn } from "../core/merging/write";
import type { LandingOrder, LandingPreview } from "../domain/landing";
import { Refusal } from "../domain/refusal";
import type { Ticket } from "../domain/ticket";
import type { Connection } from "./connection";

export type { Progress };
export type { Undone, UndoOrder } from "../core/merging/undo";

type Report = MergingParts["report"];
const NEVER = new AbortController().signal;

export async function land(
  connection: Connection,
  order: LandingOrder,
  report: Report,
  signal: AbortSignal,
): Promise<Ticket> {
  const parts = await partsOf(connection, report, signal);
  return landing.land(parts, order).catch(explain("The landing could not go on"));
}

export async function previewLanding(connection: Connection, ticket: string): Promise<LandingPreview> {
  const parts = await partsOf(connection, () => undefined, NEVER);
  return landing.previewLanding(parts, ticket).catch(explain("The ticket could not be compared with your checkout"));
}

export async function undo(
  connection: Connection,
  order: undoing.UndoOrder,
  report: Report,
  signal: AbortSignal,
): Promise<undoing.Undone> {
  // A folder that is no repository can have notes and discarded tickets, and nothing lands in it.
  if (!(await openCheckout(connection))) return undoing.undoWithoutCheckout(ownerOf(connection, ""), order);
  return undoing.undo(await partsOf(connection, report, signal), order).catch(explain("The undo could not go on"));
}

/** A landing of the ticket may be under way or may have been interrupted, so that is settled first. */
export async function discard(
  connection: Connection,
  ticket: string,
  report: Report,
  signal: AbortSignal,
): Promise<Ticket> {
  await recover(connection, report, signal);
  const discarded = await connection.call("discard", { ticket });
  // A hold that stays only asks for a yes that is not needed, so a failure here is no failure of the discard.
  await partsOf(connection, report, signal)
    .then((parts) => dropHeldSettings(parts, discarded))
    .catch(() => undefined);
  return discarded;
}

/** Finishes or takes back a change to the checkout whose process was killed. */
export async function recover(connection: Connection, report: Report, signal: AbortSignal): Promise<void> {
  if (!(await (await openCheckout(connection))?.readAttempt())) return;
  await inTurn(await partsOf(connection, report, signal), () => Promise.resolve());
}

async function openCheckout({ site }: Connection): Promise<GitCheckout | undefined> {
  // The folder may have become a repository since the connection was made.
  const { git, ...checkout } = site.checkout.git ? site.checkout : await findCheckout(site.checkout.root);
  return git && new GitCheckout({ ...checkout, git }, tryLock);
}

async function partsOf(connection: Connection, report: Report, signal: AbortSignal): Promise<MergingParts> {
  const {
    store,
    checkout: { root },
  } = connection.site;
  if (root.startsWith((await realpath(store).catch(() => store)) + sep))
    throw new Refusal("This is a ticket's own worktree. Land it from your checkout.");
  const checkout = await openCheckout(connection);
  if (!checkout)
    throw new Refusal(`${root} is no repository to land in. Copy what you need from the ticket's worktree.`);
  return { owner: ownerOf(connection, checkout.name), checkout, report, signal };
}

/** In a team, a ticket's commits may be in another clone, so they travel as packs. */
function ownerOf(connection: Connection, checkout: string): TicketOwner {
  const objects = (): Objects => Objects.of(connection.site.checkout);
  return {
    ticket: (ticket) => connection.call("ticket", { ticket }),
    results: (ticket) => connection.call("results", { ticket }),
    countMessages: async (ticket) => (await connection.call("conversation", { ticket })).triggers.length,
    save: async (ticket) => (await connection.call("save", { ticket })) ?? undefined,
    async fetch(ticket, commit): Promise<void> {
      if (!connection.hub) return;
      const pack = await connection.call("pack", { ticket, commit, have: await objects().recent() });
      await objects().unpack(Buffer.from(pack, "base64"));
    },
    async update({ id: ticket, evidence, bases }, onto): Promise<void> {
      if (connection.hub) {
        const pack = await objects().pack([onto.commit], [...(evidence ? [evidence.commit] : []), ...bases]);
        await connection.call("unpack", { ticket, pack: pack.toString("base64") });
      }
      await connection.call("update", { ticket, onto });
    },
    atRest: (ticket, signal) => atRest(connection, ticket, signal),
    claim: (ticket, commit) => connection.call("claim", { ticket, commit, checkout }),
    release: (ticket) => connection.call("release", { ticket, checkout }),
    close: (ticket, closure, landed, change) => connection.call("close", { ticket, closure, landed, change }),
    recordRollback: (ticket, change) => connection.call("recordRollback", { ticket, change }),
    undoable: (subject) => connection.call("undoable", { subject }),
    undo: (id) => connection.call("undo", { id }),
  };
}
