import * as z from "zod";
import { CheckoutChange, UndoableAction } from "../../domain/merging/undo";
import { TicketConflict } from "../../domain/tickets/overview";
import { Ticket, TicketClosure } from "../../domain/tickets/ticket";
import { Base, ChangedFile } from "../../domain/tickets/worktree";
import { TicketResult } from "../../domain/verification/evidence";
import { UserError } from "../../lib/errors";
import type { Clock } from "../../ports/clock";
import { methodBuilders, NoInput, TicketInput } from "../api-method";
import { findDependents } from "./owner-side/close";
import type { ConflictDetector } from "./owner-side/conflict-detector";
import { cleanUpDisk, DiskUse, measureDiskUse } from "./owner-side/disk-use";
import type { LandingClaims } from "./owner-side/landing-claims";
import {
  commitIdleWorktree,
  requestRecheck,
  requireRange,
  requireResult,
  type TicketFilesDeps,
  withTicketLock,
} from "./owner-side/ticket-files";
import {
  type ActionDeps,
  discardTicket,
  findUndoable,
  goBackToResult,
  recordLanding,
  recordRollback,
} from "./owner-side/undoable-actions";

export interface MergingApiDeps extends Pick<ActionDeps, "branches" | "listChangedFiles"> {
  clock: Clock;
  conflictDetector: ConflictDetector;
  claims: LandingClaims;
}

const { method, voidMethod } = methodBuilders<MergingApiDeps>();
/** Without `result`, the ticket's latest result is meant. With `since`, the base includes that earlier result's changes. */
const ResultInput = TicketInput.extend({ result: z.int().optional(), since: z.int().optional() });
const CheckoutName = z.string().max(5000);

/** The owner's methods for results, from review to closing. The landing itself is in client-side/land.ts. */
export const mergingApi = {
  /** Commits what is in an idle ticket's worktree, and returns the tip of its branch. */
  save: method({
    input: TicketInput,
    output: z.string().nullable(),
    handle: async ({ ticket }, context) => (await commitWithLock(context, ticket)) ?? null,
  }),
  /** Checks the ticket's files again, on the base `onto` if one is given. */
  update: method({
    input: TicketInput.extend({ onto: Base.optional() }),
    output: Ticket,
    handle: ({ ticket, onto }, { journal }) =>
      withTicketLock(journal, ticket, (id) => journal.commit((transaction) => requestRecheck(transaction, id, onto))),
  }),
  goBack: method({
    input: TicketInput.extend({ result: z.int() }),
    output: Ticket,
    handle: ({ ticket, result }, context) => goBackToResult(context, ticket, result),
  }),
  /** Keeps other checkouts from landing the ticket for some minutes. Refuses unless `commit` is its finished result. */
  claim: voidMethod({
    input: TicketInput.extend({ commit: z.string(), checkout: CheckoutName }),
    handle: ({ ticket, commit, checkout }, { view, claims }) =>
      claims.claim(view.tickets.getByPrefix(ticket), commit, checkout),
  }),
  release: voidMethod({
    input: TicketInput.extend({ checkout: CheckoutName }),
    handle: ({ ticket, checkout }, { view, claims }) => claims.release(view.tickets.getByPrefix(ticket).id, checkout),
  }),
  /** Records that a person has taken the commit `landed` into their checkout. The `change` makes that undoable. */
  close: method({
    input: TicketInput.extend({ closure: TicketClosure, landed: z.string(), change: CheckoutChange.optional() }),
    output: Ticket,
    handle: ({ ticket, ...landing }, context) =>
      recordLanding(context, ticket, landing).finally(() =>
        context.claims.release(context.view.tickets.getByPrefix(ticket).id, landing.change?.checkout ?? ""),
      ),
  }),
  /** Records that a failed landing has taken more than its own changes out of a checkout. */
  recordRollback: voidMethod({
    input: TicketInput.extend({ change: CheckoutChange }),
    handle: ({ ticket, change }, context) => recordRollback(context, ticket, change),
  }),
  discard: method({
    input: TicketInput,
    output: Ticket,
    handle: ({ ticket }, context) => discardTicket(context, ticket),
  }),
  cleanUp: voidMethod({
    input: z.object({ tickets: z.array(z.string()), cache: z.boolean() }),
    handle: ({ tickets, cache }, context) => cleanUpDisk(context, tickets, cache),
  }),
  /** Adds a git pack, given in base64, to the clone that has the ticket. */
  unpack: voidMethod({
    input: TicketInput.extend({ pack: z.base64() }),
    handle: ({ ticket, pack }, { view, branches }) =>
      branches.unpack(view.tickets.getByPrefix(ticket).id, Buffer.from(pack, "base64")),
  }),

  /** Returns the latest action on a ticket or a note, or else the caller's own latest action. */
  undoable: method({
    input: z.object({ subject: z.string().optional() }),
    output: UndoableAction.nullable(),
    handle: ({ subject }, { view, person, clock }) => findUndoable(view, person, clock.now(), subject) ?? null,
  }),
  /** Returns the open tickets whose files include this ticket's changes. */
  dependents: method({
    input: TicketInput,
    output: z.array(Ticket.pick({ id: true, title: true })),
    handle: ({ ticket }, { view }) =>
      findDependents(view, view.tickets.getByPrefix(ticket)).map(({ id, title }) => ({ id, title })),
  }),
  /** Returns the ticket's changed files, including edits that are in no result yet. */
  changes: method({
    input: TicketInput,
    output: z.array(ChangedFile),
    handle: ({ ticket }, { journal, view, listChangedFiles }) =>
      withTicketLock(journal, ticket, async (id) => {
        const inWorktree = await listChangedFiles(id);
        return inWorktree ?? view.results.latest(id)?.files ?? [];
      }),
  }),
  conflicts: method({
    input: NoInput,
    output: z.array(TicketConflict),
    handle: (_, { conflictDetector }) => conflictDetector.findConflicts(),
  }),
  /** Returns the ticket's results, oldest first. */
  results: method({
    input: TicketInput,
    output: z.array(TicketResult),
    handle: ({ ticket }, { view }) => view.results.ofTicket(view.tickets.getByPrefix(ticket).id),
  }),
  /** A patch need not be UTF-8, so it is returned in base64. */
  patch: method({
    input: ResultInput,
    output: z.string(),
    handle: (input, { view, branches }) => toBase64(branches.readPatch(requireRange(view, input))),
  }),
  /** Returns a file of a result or of its base, in base64. */
  file: method({
    input: ResultInput.extend({ side: z.enum(["base", "result"]), path: z.string() }),
    output: z.string(),
    handle: ({ side, path, ...input }, { view, branches }) =>
      toBase64(branches.readFile(requireRange(view, input), side, path)),
  }),
  /** Returns a base64 git pack of the latest result, its bases and any later `commit`, for a clone that has `have`. */
  pack: method({
    input: TicketInput.extend({ have: z.array(z.hex()), commit: z.hex().optional() }),
    output: z.string(),
    async handle({ ticket: prefix, have, commit }, context) {
      const { view, branches } = context;
      const { ticket, evidence } = requireResult(view, prefix);
      // Any other commit in the device's clone may be its owner's private work.
      if (commit && commit !== evidence.commit && commit !== (await commitWithLock(context, ticket)))
        throw new UserError("The ticket's files have changed meanwhile. Try again.");
      const commits = [commit ?? evidence.commit, evidence.commit, ...view.tickets.get(ticket).bases];
      return toBase64(branches.pack(ticket, commits, have));
    },
  }),
  disk: method({
    input: NoInput,
    output: DiskUse,
    handle: (_, context) => measureDiskUse(context),
  }),
};

function commitWithLock(deps: TicketFilesDeps, ticket: string): Promise<string | undefined> {
  return withTicketLock(deps.journal, ticket, (id) => commitIdleWorktree(deps, id));
}

async function toBase64(bytes: Promise<Buffer>): Promise<string> {
  return (await bytes).toString("base64");
}
