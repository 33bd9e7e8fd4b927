import * as z from "zod";
import { Erasure } from "./knowledge/erasure";
import { Note } from "./knowledge/note";
import { PublishingState } from "./merging/pull-request";
import { TicketAction } from "./merging/undo";
import { ChannelState } from "./messages/channel";
import { Decider, RoutingDecision } from "./messages/evaluation";
import { RemoteChannel, ReplyAddress, TicketOptions, TriggerMetadata } from "./messages/trigger";
import { RecordOrigin } from "./person-decision";
import { ReplyContent } from "./replies/reply";
import { Spend } from "./sessions/spend";
import { Approval } from "./tickets/approval";
import { Need } from "./tickets/need";
import { RebaseRequest } from "./tickets/rebase-request";
import { TicketStatus, TransitionCause } from "./tickets/status";
import { TicketClosure } from "./tickets/ticket";
import { Base, Worktree } from "./tickets/worktree";
import { TicketResult } from "./verification/evidence";
import { TuningDraft } from "./watchdog/draft";
import { Finding, Nudge } from "./watchdog/finding";

/** The version of everything that is stored. Raise it, and upgrade old records on reading, when a format changes. */
export const STORE_VERSION = 2;

/** Format 2 only adds to format 1, so one schema reads the records of both. */
export const RecordVersion = z.literal([1, STORE_VERSION]);

const trigger = z.string();
const ticket = z.string();

function defineEvent<T extends string, S extends z.ZodRawShape>(
  type: T,
  shape: S,
): z.ZodObject<{ type: z.ZodLiteral<T> } & S> {
  return z.object({ type: z.literal(type), ...shape });
}

/** Events record outcomes, so that a replay needs none of the rules that produced them. */
export const JournalEvent = z.discriminatedUnion("type", [
  defineEvent("trigger.stored", { envelope: TriggerMetadata, text: z.string(), background: z.string().optional() }),
  /** Its sender is allowed after all, under this name. */
  defineEvent("trigger.admitted", { trigger, from: z.string() }),
  defineEvent("trigger.evaluated", { trigger, by: Decider, decisions: z.array(RoutingDecision) }),
  defineEvent("trigger.held", { trigger }),
  defineEvent("trigger.released", { trigger }),
  defineEvent("trigger.handedBack", { trigger, ticket, reason: z.string() }),
  /** With no `evaluation`, all of the trigger's. */
  defineEvent("trigger.overruled", { trigger, evaluation: z.number().optional() }),
  /** Old ignored ones leave the view, all but their keys. */
  defineEvent("triggers.expired", { triggers: z.array(trigger) }),
  defineEvent("routing.paused", { paused: z.boolean() }),
  defineEvent("ticket.created", {
    ticket,
    trigger,
    title: z.string(),
    scope: z.string(),
    follows: ticket.optional(),
    gated: z.boolean().optional(),
    silent: z.boolean().optional(),
    ...TicketOptions.shape,
  }),
  /** It no longer waits for another. With no base, it starts from the checkout. */
  defineEvent("ticket.released", { ticket, base: Base.nullable() }),
  defineEvent("ticket.cleared", { ticket, base: Base }),
  defineEvent("ticket.surfaced", { ticket }),
  defineEvent("ticket.published", { ticket, publishing: PublishingState.nullable() }),
  defineEvent("ticket.prioritised", { ticket }),
  defineEvent("ticket.modelChosen", { ticket, model: z.string() }),
  defineEvent("ticket.errandGiven", { ticket, errand: RebaseRequest }),
  defineEvent("ticket.rebased", { ticket, base: Base }),
  defineEvent("ticket.closed", { ticket, closure: TicketClosure }),
  defineEvent("ticket.reopened", { ticket, worktree: z.string().nullable() }),
  /** Its latest result has this evidence from now on. */
  defineEvent("ticket.relabelled", { ticket, evidence: TicketResult.shape.evidence }),
  defineEvent("ticket.undoOffered", { ticket, by: z.string(), action: TicketAction }),
  /** Its latest action has been undone. */
  defineEvent("ticket.undone", { ticket }),
  defineEvent("ticket.addressed", { ticket, thread: z.string(), askers: z.array(ReplyAddress) }),
  /** A ticket that leaves `waiting` no longer has needs. */
  defineEvent("ticket.moved", { ticket, cause: TransitionCause, to: TicketStatus, reason: z.string().optional() }),
  /** Until it moves again, it waits for the repository's set-up need. The answer to that is recorded under `need`. */
  defineEvent("ticket.awaitedSetUp", { ticket, need: z.string() }),
  /** Why it makes no progress while it counts as running, or null once it does again. */
  defineEvent("ticket.delayed", { ticket, reason: z.string().nullable() }),
  defineEvent("ticket.stopping", { ticket }),
  defineEvent("ticket.crashed", { ticket, count: z.number(), progress: z.number() }),
  defineEvent("ticket.placed", { ticket, device: z.string() }),
  defineEvent("ticket.prepared", { ticket, worktree: Worktree }),
  defineEvent("ticket.committed", { ticket, ...TicketResult.omit({ id: true, at: true, ticket: true }).shape }),
  defineEvent("session.accounted", { ticket, session: z.string(), position: z.number() }),
  defineEvent("subAgent.started", { ticket, subAgent: z.string(), task: z.string() }),
  defineEvent("subAgent.ended", { ticket, subAgent: z.string() }),
  defineEvent("approval.decided", { need: z.string(), allowed: z.boolean() }),
  defineEvent("approval.remembered", { approval: Approval }),
  defineEvent("approval.revoked", { approval: Approval }),
  /** With no ticket, the day's. */
  defineEvent("budget.renewed", { ticket: ticket.nullable() }),
  defineEvent("model.called", {
    ticket: ticket.nullable(),
    model: z.string(),
    spend: Spend,
    watchdog: z.boolean().optional(),
  }),
  defineEvent("reply.queued", { to: ReplyAddress, utterance: ReplyContent }),
  defineEvent("reply.delivered", { reply: z.number() }),
  defineEvent("reply.withheld", { reply: z.number(), reason: z.string() }),
  /** With no state, the channel starts afresh. */
  defineEvent("channel.saved", { channel: RemoteChannel, state: ChannelState.nullable() }),
  defineEvent("device.retired", { device: z.string(), retired: z.boolean() }),
  defineEvent("install.named", { install: z.hex() }),
  defineEvent("need.raised", { need: Need }),
  defineEvent("need.met", { need: z.string() }),
  defineEvent("note.saved", { note: Note }),
  /** With `by`, that person can undo it. */
  defineEvent("note.forgotten", { note: z.string(), by: z.string().optional() }),
  defineEvent("finding.raised", {
    finding: Finding.omit({ at: true, open: true }),
    nudge: Nudge.shape.text.optional(),
  }),
  defineEvent("finding.cleared", { finding: z.number() }),
  /** The model has been asked to draw advice from these corrections, whatever came of it. */
  defineEvent("draft.tried", { triggers: z.array(trigger) }),
  defineEvent("draft.made", { draft: TuningDraft.omit({ at: true, status: true }) }),
  defineEvent("draft.moved", { draft: z.string(), to: TuningDraft.shape.status }),
  /** Until it is `done`, each new owner takes it up again. */
  defineEvent("erasure.ordered", { erasure: Erasure }),
  /** The Workers of the `scrubbed` tickets start again from their sessions. */
  defineEvent("erasure.done", { erasure: z.number(), scrubbed: z.array(ticket) }),
]);
export type JournalEvent = z.infer<typeof JournalEvent>;

/** One whole decision. Its events reach the disk together or not at all. */
export const JournalRecord = z.object({
  v: RecordVersion,
  at: z.number(),
  events: z.array(JournalEvent),
  ...RecordOrigin.partial().shape,
});
export type JournalRecord = z.infer<typeof JournalRecord>;
