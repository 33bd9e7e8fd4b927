// Gives the rules in core/merging the person's checkout and a connection to the tickets' owner.
import { realpath } from "node:fs/promises";
import { sep } from "node:path";
import { tryLockFile } from "../adapters/disk/lock";
import { findCheckout } from "../adapters/git/checkout";
import { GitObjects } from "../adapters/git/objects";
import { GitPersonCheckout } from "../adapters/git/person-checkout";
import { rethrowGitErrorAs } from "../adapters/git/person-git";
import type { LandingDeps, LandingProgress, OwnerClient } from "../core/merging/client-side/deps";
import { dropHeldSettings } from "../core/merging/client-side/discard";
import * as landing from "../core/merging/client-side/land";
import * as undoing from "../core/merging/client-side/undo";
import { withCheckoutLock } from "../core/merging/client-side/write-checkout";
import type { LandingPreview, LandingRequest } from "../domain/merging/landing";
import type { Ticket } from "../domain/tickets/ticket";
import { UserError } from "../lib/errors";
import type { Connection } from "./connection";
import { waitUntilTicketIdle } from "./follow";

export type { LandingProgress };
export type { UndoOutcome, UndoRequest } from "../core/merging/client-side/undo";

type ReportProgress = LandingDeps["report"];
const NEVER_ABORTED = new AbortController().signal;

export async function landInCheckout(
  connection: Connection,
  order: LandingRequest,
  report: ReportProgress,
  signal: AbortSignal,
): Promise<Ticket> {
  const parts = await createLandingDeps(connection, report, signal);
  return landing.landTicket(parts, order).catch(rethrowGitErrorAs("The landing could not go on"));
}

export async function previewLanding(connection: Connection, ticket: string): Promise<LandingPreview> {
  const parts = await createLandingDeps(connection, () => undefined, NEVER_ABORTED);
  return landing
    .buildLandingPreview(parts, ticket)
    .catch(rethrowGitErrorAs("The ticket could not be compared with your checkout"));
}

export async function undoLastAction(
  connection: Connection,
  order: undoing.UndoRequest,
  report: ReportProgress,
  signal: AbortSignal,
): Promise<undoing.UndoOutcome> {
  // A folder that is no repository can have notes and discarded tickets, and nothing lands in it.
  if (!(await openCheckout(connection))) return undoing.undoWithoutCheckout(createOwnerClient(connection, ""), order);
  return undoing
    .undoWithCheckout(await createLandingDeps(connection, report, signal), order)
    .catch(rethrowGitErrorAs("The undo could not go on"));
}

/** A landing of the ticket may be under way or may have been interrupted, so that is settled first. */
export async function discardFromCheckout(
  connection: Connection,
  ticket: string,
  report: ReportProgress,
  signal: AbortSignal,
): Promise<Ticket> {
  await recoverCheckout(connection, report, signal);
  const discarded = await connection.call("discard", { ticket });
  // A hold that stays only asks for a yes that is not needed, so a failure here is no failure of the discard.
  await createLandingDeps(connection, report, signal)
    .then((parts) => dropHeldSettings(parts, discarded))
    .catch(() => undefined);
  return discarded;
}

/** Finishes or takes back a change to the checkout whose process was killed. */
export async function recoverCheckout(
  connection: Connection,
  report: ReportProgress,
  signal: AbortSignal,
): Promise<void> {
  if (!(await (await openCheckout(connection))?.readAttempt())) return;
  await withCheckoutLock(await createLandingDeps(connection, report, signal), () => Promise.resolve());
}

async function openCheckout({ paths: site }: Connection): Promise<GitPersonCheckout | undefined> {
  // The folder may have become a repository since the connection was made.
  const { git, ...checkout } = site.checkout.git ? site.checkout : await findCheckout(site.checkout.root);
  return git && new GitPersonCheckout({ ...checkout, git }, tryLockFile);
}

async function createLandingDeps(
  connection: Connection,
  report: ReportProgress,
  signal: AbortSignal,
): Promise<LandingDeps> {
  const {
    store,
    checkout: { root },
  } = connection.paths;
  if (root.startsWith((await realpath(store).catch(() => store)) + sep))
    throw new UserError("This is a ticket's own worktree. Land it from your checkout.");
  const checkout = await openCheckout(connection);
  if (!checkout)
    throw new UserError(`${root} is no repository to land in. Copy what you need from the ticket's worktree.`);
  return { owner: createOwnerClient(connection, checkout.name), checkout, report, signal };
}

/** In a team, a ticket's commits may be in another clone, so they travel as packs. */
function createOwnerClient(connection: Connection, checkout: string): OwnerClient {
  const objects = (): GitObjects => GitObjects.forCheckout(connection.paths.checkout);
  return {
    getTicket: (ticket) => connection.call("ticket", { ticket }),
    listResults: (ticket) => connection.call("results", { ticket }),
    countMessages: async (ticket) => (await connection.call("conversation", { ticket })).triggers.length,
    commitWorktree: async (ticket) => (await connection.call("save", { ticket })) ?? undefined,
    async fetchCommits(ticket, commit): Promise<void> {
      if (!connection.hub) return;
      const pack = await connection.call("pack", { ticket, commit, have: await objects().listRecentCommits() });
      await objects().unpack(Buffer.from(pack, "base64"));
    },
    async requestRebase({ id: ticket, evidence, bases }, onto): Promise<void> {
      if (connection.hub) {
        const pack = await objects().createPack([onto.commit], [...(evidence ? [evidence.commit] : []), ...bases]);
        await connection.call("unpack", { ticket, pack: pack.toString("base64") });
      }
      await connection.call("update", { ticket, onto });
    },
    waitUntilIdle: (ticket, signal) => waitUntilTicketIdle(connection, ticket, signal),
    claimLanding: (ticket, commit) => connection.call("claim", { ticket, commit, checkout }),
    releaseClaim: (ticket) => connection.call("release", { ticket, checkout }),
    recordLanding: (ticket, closure, landed, change) => connection.call("close", { ticket, closure, landed, change }),
    recordRollback: (ticket, change) => connection.call("recordRollback", { ticket, change }),
    findUndoable: (subject) => connection.call("undoable", { subject }),
    recordUndo: (id) => connection.call("undo", { id }),
  };
}
