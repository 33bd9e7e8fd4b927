import * as z from "zod";
import { Result } from "../domain/evidence";
import { Conflict } from "../domain/overview";
import { Closure, Ticket } from "../domain/ticket";
import { CheckoutChange, Undoable } from "../domain/undo";
import { Base, ChangedFile } from "../domain/worktree";

const nothing = z.object({});
/** An id, or any start of it that is unique. */
const aTicket = z.object({ ticket: z.string() });
/** One of its results, or else its latest. */
const aResult = aTicket.extend({ result: z.int().optional() });
const checkout = z.string().max(5000);

/** The commands and queries on results, from review to closing and undo. */
export const mergingApi = {
  /** Commits what is in a resting ticket's worktree, and returns the tip of its branch. */
  save: { input: aTicket, output: z.string().nullable() },
  /** Has the files checked again, on the base `onto` if there is one. */
  update: { input: aTicket.extend({ onto: Base.optional() }), output: Ticket },
  goBack: { input: aTicket.extend({ result: z.int() }), output: Ticket },
  /** Keeps other checkouts from landing the ticket for some minutes. Refuses unless `commit` is its finished result. */
  claim: { input: aTicket.extend({ commit: z.string(), checkout }), output: z.null() },
  release: { input: aTicket.extend({ checkout }), output: z.null() },
  /** Records that a person has taken the commit `landed` into their checkout. With the `change`, that can be undone. */
  close: {
    input: aTicket.extend({ closure: Closure, landed: z.string(), change: CheckoutChange.optional() }),
    output: Ticket,
  },
  /** Records that a failed landing has taken more than its own changes out of a checkout. */
  recordRollback: { input: aTicket.extend({ change: CheckoutChange }), output: z.null() },
  /** Undoes all of an action but its change to a checkout, which the caller must have undone. */
  undo: { input: z.object({ id: z.int() }), output: z.null() },
  /** Adds a git pack, in base64, to the clone that has the ticket. */
  unpack: { input: aTicket.extend({ pack: z.base64() }), output: z.null() },
  /** Has its results go to a pull request, and returns once the latest has. */
  publish: { input: aTicket, output: Ticket },
  discard: { input: aTicket, output: Ticket },
  cleanUp: { input: z.object({ tickets: z.array(z.string()), cache: z.boolean() }), output: z.null() },

  /** The latest action on a ticket or a note, or else the caller's own latest. */
  undoable: { input: z.object({ subject: z.string().optional() }), output: Undoable.nullable() },
  /** The open tickets whose files include this one's changes. */
  dependents: { input: aTicket, output: z.array(Ticket.pick({ id: true, title: true })) },
  /** What its files hold now, with any edits that are in no result yet. */
  changes: { input: aTicket, output: z.array(ChangedFile) },
  conflicts: { input: nothing, output: z.array(Conflict) },
  /** Oldest first. */
  results: { input: aTicket, output: z.array(Result) },
  /** Both in base64, since neither need be UTF-8. */
  patch: { input: aResult, output: z.string() },
  file: { input: aResult.extend({ side: z.enum(["base", "result"]), path: z.string() }), output: z.string() },
  /** A git pack of its latest result, its bases and any later `commit`, in base64, for a clone that has these commits. */
  pack: { input: aTicket.extend({ have: z.array(z.hex()), commit: z.hex().optional() }), output: z.string() },
  disk: {
    input: nothing,
    output: z.object({
      tickets: z.array(Ticket.pick({ id: true, title: true, status: true }).extend({ bytes: z.number() })),
      cache: z.number(),
    }),
  },
};
