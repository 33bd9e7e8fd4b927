import * as z from "zod";
import { Approval } from "./approval";
import { ChannelState } from "./channel";
import { Origin } from "./decision";
import { Draft } from "./draft";
import { Erasure } from "./erasure";
import { Errand } from "./errand";
import { Decider, Decision } from "./evaluation";
import { Result } from "./evidence";
import { Finding, Nudge } from "./finding";
import { Publishing } from "./forge";
import { Note } from "./memory";
import { Spend } from "./model";
import { Need } from "./need";
import { Utterance } from "./reply";
import { Cause, Closure, Status } from "./ticket";
import { Address, Envelope, RemoteChannel, Wishes } from "./trigger";
import { TicketAction } from "./undo";
import { Base, Worktree } from "./worktree";

/** The version of everything that is stored. Raise it, and upgrade old records on reading, when a format changes. */
export const STORE_VERSION = 2;

/** Format 2 only adds to format 1, so one schema reads the records of both. */
export const RecordVersion = z.literal([1, STORE_VERSION]);

const trigger = z.string();
const ticket = z.string();

function event<T extends string, S extends z.ZodRawShape>(
  type: T,
  shape: S,
): z.ZodObject<{ type: z.ZodLiteral<T> } & S> {
  return z.object({ type: z.literal(type), ...shape });
}

/** Events record outcomes, so that a replay needs none of the rules that produced them. */
export const Event = z.discriminatedUnion("type", [
  event("trigger.stored", { envelope: Envelope, text: z.string(), background: z.string().optional() }),
  /** Its sender is allowed after all, under this name. */
  event("trigger.admitted", { trigger, from: z.string() }),
  event("trigger.evaluated", { trigger, by: Decider, decisions: z.array(Decision) }),
  event("trigger.held", { trigger }),
  event("trigger.released", { trigger }),
  event("trigger.handedBack", { trigger, ticket, reason: z.string() }),
  /** With no `evaluation`, all of the trigger's. */
  event("trigger.overruled", { trigger, evaluation: z.number().optional() }),
  /** Old ignored ones leave the view, all but their keys. */
  event("triggers.expired", { triggers: z.array(trigger) }),
  event("routing.paused", { paused: z.boolean() }),
  event("ticket.created", {
    ticket,
    trigger,
    title: z.string(),
    scope: z.string(),
    follows: ticket.optional(),
    gated: z.boolean().optional(),
    silent: z.boolean().optional(),
    ...Wishes.shape,
  }),
  /** It no longer waits for another. With no base, it starts from the checkout. */
  event("ticket.released", { ticket, base: Base.nullable() }),
  event("ticket.cleared", { ticket, base: Base }),
  event("ticket.surfaced", { ticket }),
  event("ticket.published", { ticket, publishing: Publishing.nullable() }),
  event("ticket.prioritised", { ticket }),
  event("ticket.modelChosen", { ticket, model: z.string() }),
  event("ticket.errandGiven", { ticket, errand: Errand }),
  event("ticket.rebased", { ticket, base: Base }),
  event("ticket.closed", { ticket, closure: Closure }),
  event("ticket.reopened", { ticket, worktree: z.string().nullable() }),
  /** Its latest result has this evidence from now on. */
  event("ticket.relabelled", { ticket, evidence: Result.shape.evidence }),
  event("ticket.undoOffered", { ticket, by: z.string(), action: TicketAction }),
  /** Its latest action has been undone. */
  event("ticket.undone", { ticket }),
  event("ticket.addressed", { ticket, thread: z.string(), askers: z.array(Address) }),
  /** A ticket that leaves `waiting` no longer has needs. */
  event("ticket.moved", { ticket, cause: Cause, to: Status, reason: z.string().optional() }),
  /** Until it moves again, it waits for the repository's set-up need. The answer to that is recorded under `need`. */
  event("ticket.awaitedSetUp", { ticket, need: z.string() }),
  /** Why it makes no progress while it counts as running, or null once it does again. */
  event("ticket.delayed", { ticket, reason: z.string().nullable() }),
  event("ticket.stopping", { ticket }),
  event("ticket.crashed", { ticket, count: z.number(), progress: z.number() }),
  event("ticket.placed", { ticket, device: z.string() }),
  event("ticket.prepared", { ticket, worktree: Worktree }),
  event("ticket.committed", { ticket, ...Result.omit({ id: true, at: true, ticket: true }).shape }),
  event("session.accounted", { ticket, session: z.string(), position: z.number() }),
  event("subAgent.started", { ticket, subAgent: z.string(), task: z.string() }),
  event("subAgent.ended", { ticket, subAgent: z.string() }),
  event("approval.decided", { need: z.string(), allowed: z.boolean() }),
  event("approval.remembered", { approval: Approval }),
  event("approval.revoked", { approval: Approval }),
  /** With no ticket, the day's. */
  event("budget.renewed", { ticket: ticket.nullable() }),
  event("model.called", {
    ticket: ticket.nullable(),
    model: z.string(),
    spend: Spend,
    watchdog: z.boolean().optional(),
  }),
  event("reply.queued", { to: Address, utterance: Utterance }),
  event("reply.delivered", { reply: z.number() }),
  event("reply.withheld", { reply: z.number(), reason: z.string() }),
  /** With no state, the channel starts afresh. */
  event("channel.saved", { channel: RemoteChannel, state: ChannelState.nullable() }),
  event("device.retired", { device: z.string(), retired: z.boolean() }),
  event("install.named", { install: z.hex() }),
  event("need.raised", { need: Need }),
  event("need.met", { need: z.string() }),
  event("note.saved", { note: Note }),
  /** With `by`, that person can undo it. */
  event("note.forgotten", { note: z.string(), by: z.string().optional() }),
  event("finding.raised", { finding: Finding.omit({ at: true, open: true }), nudge: Nudge.shape.text.optional() }),
  event("finding.cleared", { finding: z.number() }),
  /** The model has been asked to draw advice from these corrections, whatever came of it. */
  event("draft.tried", { triggers: z.array(trigger) }),
  event("draft.made", { draft: Draft.omit({ at: true, status: true }) }),
  event("draft.moved", { draft: z.string(), to: Draft.shape.status }),
  /** Until it is `done`, each new owner takes it up again. */
  event("erasure.ordered", { erasure: Erasure }),
  /** The Workers of the `scrubbed` tickets start again from their sessions. */
  event("erasure.done", { erasure: z.number(), scrubbed: z.array(ticket) }),
]);
export type Event = z.infer<typeof Event>;

/** One whole decision. Its events reach the disk together or not at all. */
export const JournalRecord = z.object({
  v: RecordVersion,
  at: z.number(),
  events: z.array(Event),
  ...Origin.partial().shape,
});
export type JournalRecord = z.infer<typeof JournalRecord>;
