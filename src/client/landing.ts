// Runs the rules of core/merging/client-side with the person's checkout and a connection to the tickets' owner.
import { realpath } from "node:fs/promises";
import { sep } from "node:path";
import { tryLockFile } from "../adapters/disk/lock";
import { findCheckout } from "../adapters/git/checkout";
import { GitPersonCheckout } from "../adapters/git/person-checkout";
import { rethrowGitErrorAs } from "../adapters/git/person-git";
import { buildLandingPreview } from "../core/merging/client-side/candidate";
import type { LandingDeps, LandingProgress } from "../core/merging/client-side/deps";
import { dropHeldSettings } from "../core/merging/client-side/discard";
import { landTicket } from "../core/merging/client-side/land";
import {
  type UndoOutcome,
  type UndoRequest,
  undoWithCheckout,
  undoWithoutCheckout,
} from "../core/merging/client-side/undo";
import { withCheckoutLock } from "../core/merging/client-side/write-checkout";
import type { LandingPreview, LandingRequest } from "../domain/merging/landing";
import type { Ticket } from "../domain/tickets/ticket";
import { UserError } from "../lib/errors";
import type { Connection } from "./connection";
import { createOwnerClient } from "./owner-client";

export type { LandingProgress, UndoOutcome, UndoRequest };

type Reporter = LandingDeps["report"];

export async function landInCheckout(
  connection: Connection,
  request: LandingRequest,
  report: Reporter,
  signal: AbortSignal,
): Promise<Ticket> {
  const deps = await createLandingDeps(connection, report, signal);
  return landTicket(deps, request).catch(rethrowGitErrorAs("The landing could not go on"));
}

export async function previewLanding(connection: Connection, ticket: string): Promise<LandingPreview> {
  const deps = await createLandingDeps(connection, () => undefined, new AbortController().signal);
  const rethrow = rethrowGitErrorAs("The ticket could not be compared with your checkout");
  return buildLandingPreview(deps, ticket).catch(rethrow);
}

export async function undoLastAction(
  connection: Connection,
  request: UndoRequest,
  report: Reporter,
  signal: AbortSignal,
): Promise<UndoOutcome> {
  if (!(await openCheckout(connection))) return undoWithoutCheckout(createOwnerClient(connection, ""), request);
  const deps = await createLandingDeps(connection, report, signal);
  return undoWithCheckout(deps, request).catch(rethrowGitErrorAs("The undo could not go on"));
}

/** A landing of the ticket may be under way or may have been interrupted, so that is settled first. */
export async function discardFromCheckout(
  connection: Connection,
  ticket: string,
  report: Reporter,
  signal: AbortSignal,
): Promise<Ticket> {
  await recoverCheckout(connection, report, signal);
  const discarded = await connection.call("discard", { ticket });
  // A setting that stays held only asks for a needless approval, so a failure here does not fail the discard.
  await createLandingDeps(connection, report, signal)
    .then((deps) => dropHeldSettings(deps, discarded))
    .catch(() => undefined);
  return discarded;
}

/** Finishes or rolls back a change to the checkout whose process was killed. Taking the lock is what does that. */
export async function recoverCheckout(connection: Connection, report: Reporter, signal: AbortSignal): Promise<void> {
  const checkout = await openCheckout(connection);
  if (!(await checkout?.readAttempt())) return;
  await withCheckoutLock(await createLandingDeps(connection, report, signal), () => Promise.resolve());
}

export async function openCheckout({ paths }: Connection): Promise<GitPersonCheckout | undefined> {
  // The folder may have become a repository since the connection was made.
  const { git, ...checkout } = paths.checkout.git ? paths.checkout : await findCheckout(paths.checkout.root);
  return git && new GitPersonCheckout({ ...checkout, git }, tryLockFile);
}

export async function createLandingDeps(
  connection: Connection,
  report: Reporter,
  signal: AbortSignal,
): Promise<LandingDeps> {
  const { store } = connection.paths;
  const { root } = connection.paths.checkout;
  if (root.startsWith((await realpath(store).catch(() => store)) + sep))
    throw new UserError("This is a ticket's own worktree. Land it from your checkout.");
  const checkout = await openCheckout(connection);
  if (!checkout)
    throw new UserError(`${root} is no repository to land in. Copy what you need from the ticket's worktree.`);
  return { owner: createOwnerClient(connection, checkout.name), checkout, report, signal };
}
