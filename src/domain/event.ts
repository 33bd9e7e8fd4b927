import * as z from "zod";
import { Erasure } from "./knowledge/erasure";
import { Note } from "./knowledge/note";
import { LandingRule } from "./merging/landing-rule";
import { PublishingState } from "./merging/pull-request";
import { BatchPlace, LandingTarget, PermissionRequest, QueuedLanding, QueueExit, Rejection } from "./merging/queue";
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
import { Finding } from "./watchdog/finding";

/** This version covers all that is stored. When a format changes, raise it and upgrade old records on reading. */
export const STORE_VERSION = 2;

/** Each format only adds to the one before, so one schema reads the records of all. */
export const RecordVersion = z.int().min(1).max(STORE_VERSION);

const trigger = z.string();
const ticket = z.string();

function defineEvent<T extends string, S extends z.ZodRawShape>(
  type: T,
  shape: S,
): z.ZodObject<{ type: z.ZodLiteral<T> } & S> {
  return z.object({ type: z.literal(type), ...shape });
}

/** Events record outcomes, so that replaying them needs none of the rules that produced them. */
export const JournalEvent = z.discriminatedUnion("type", [
  defineEvent("trigger.stored", { envelope: TriggerMetadata, text: z.string(), background: z.string().optional() }),
  /** A stranger's trigger is allowed after all, under the name `from`. */
  defineEvent("trigger.admitted", { trigger, from: z.string() }),
  defineEvent("trigger.evaluated", { trigger, by: Decider, decisions: z.array(RoutingDecision) }),
  defineEvent("trigger.held", { trigger }),
  /** A held trigger waits to be routed again. */
  defineEvent("trigger.released", { trigger }),
  defineEvent("trigger.handedBack", { trigger, ticket, reason: z.string() }),
  /** Without `evaluation`, all of the trigger's evaluations are overruled. */
  defineEvent("trigger.overruled", { trigger, evaluation: z.number().optional() }),
  /** Old ignored triggers leave the view. Only their keys stay. */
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
  /** The ticket is no longer `awaiting` another ticket. With no base, it starts from the checkout. */
  defineEvent("ticket.released", { ticket, base: Base.nullable() }),
  /** The base of a `gated` ticket has been fetched, so the ticket may start. */
  defineEvent("ticket.cleared", { ticket, base: Base }),
  /** A `silent` investigation becomes an ordinary ticket. */
  defineEvent("ticket.surfaced", { ticket }),
  defineEvent("ticket.published", { ticket, publishing: PublishingState.nullable() }),
  defineEvent("ticket.prioritised", { ticket }),
  defineEvent("ticket.modelChosen", { ticket, model: z.string() }),
  /** The ticket goes to its specialist's agent, or to the default one. */
  defineEvent("ticket.agentAssigned", { ticket, agent: z.string() }),
  /** A person has had this agent take the ticket over, or with none our own Worker. */
  defineEvent("ticket.agentChosen", { ticket, agent: z.string().optional() }),
  defineEvent("ticket.errandGiven", { ticket, errand: RebaseRequest }),
  defineEvent("ticket.rebased", { ticket, base: Base }),
  defineEvent("ticket.closed", { ticket, closure: TicketClosure }),
  defineEvent("ticket.reopened", { ticket, worktree: z.string().nullable() }),
  /** The ticket's latest result has this evidence from now on. */
  defineEvent("ticket.relabelled", { ticket, evidence: TicketResult.shape.evidence }),
  defineEvent("ticket.undoOffered", { ticket, by: z.string(), action: TicketAction }),
  /** The ticket's latest action has been undone. */
  defineEvent("ticket.undone", { ticket }),
  /** The ticket follows this thread from now on, and its next result goes to `askers`. */
  defineEvent("ticket.addressed", { ticket, thread: z.string(), askers: z.array(ReplyAddress) }),
  /** A ticket that leaves `waiting` loses its needs. */
  defineEvent("ticket.moved", { ticket, cause: TransitionCause, to: TicketStatus, reason: z.string().optional() }),
  /** The ticket waits for the repository's set-up need until it moves again. The answer is recorded under `need`. */
  defineEvent("ticket.awaitedSetUp", { ticket, need: z.string() }),
  /** `reason` says why a queued or running ticket makes no progress, and is null once it makes progress again. */
  defineEvent("ticket.delayed", { ticket, reason: z.string().nullable() }),
  defineEvent("ticket.stopping", { ticket }),
  defineEvent("ticket.crashed", { ticket, count: z.number(), progress: z.number() }),
  defineEvent("ticket.placed", { ticket, device: z.string() }),
  defineEvent("ticket.prepared", { ticket, worktree: Worktree }),
  /** The ticket has a new result. */
  defineEvent("ticket.committed", { ticket, ...TicketResult.omit({ id: true, at: true, ticket: true }).shape }),
  /** The ticket is in the merge queue until `queue.left`, or until it stops, moves, closes or has a new result. */
  defineEvent("queue.entered", { ...QueuedLanding.shape, head: z.hex().nullable(), immediately: z.boolean() }),
  defineEvent("queue.left", QueueExit.omit({ at: true }).shape),
  defineEvent("queue.tipMoved", { ...LandingTarget.shape, head: z.hex() }),
  /** The ticket's device lacks the tip that was reported. */
  defineEvent("queue.tipMissing", { ticket }),
  defineEvent("queue.held", { ticket, reason: z.string().nullable() }),
  defineEvent("queue.asked", { ticket, request: PermissionRequest }),
  defineEvent("queue.stalled", { ticket, head: z.hex(), reason: z.string() }),
  defineEvent("queue.checked", { ticket, step: BatchPlace }),
  defineEvent("queue.split", { ticket, maxBatchSize: z.int() }),
  /** With no rejection, the entry is checked again. */
  defineEvent("queue.rejected", { ticket, rejection: Rejection.nullable() }),
  defineEvent("rule.saved", { rule: LandingRule.omit({ at: true }) }),
  defineEvent("rule.removed", { rule: z.string() }),
  /** The ticket's pull request has opened as ready for review, because this person's rule allows its result. */
  defineEvent("rule.readied", { ticket, rule: z.string(), by: z.string() }),
  /** The person has seen what their rules decided, up to the decision `upTo`. */
  defineEvent("rule.digestDismissed", { by: z.string(), upTo: z.number() }),
  /** A person has looked at the ticket for this much longer. */
  defineEvent("attention.recorded", { ticket, ms: z.number() }),
  /** The person named in `by` has looked at this result. */
  defineEvent("result.seen", { ticket, result: z.number(), by: z.string() }),
  /** The journal has taken the session's entries into account up to this position. */
  defineEvent("session.accounted", { ticket, session: z.string(), position: z.number() }),
  defineEvent("subAgent.started", { ticket, subAgent: z.string(), task: z.string() }),
  defineEvent("subAgent.ended", { ticket, subAgent: z.string() }),
  defineEvent("approval.decided", { need: z.string(), allowed: z.boolean() }),
  defineEvent("approval.remembered", { approval: Approval }),
  defineEvent("approval.revoked", { approval: Approval }),
  /** With no ticket, the day's budget is renewed. */
  defineEvent("budget.renewed", { ticket: ticket.nullable() }),
  /** `spentUsd` is what all of the machine's repositories had spent that day. */
  defineEvent("budget.renewedForMachine", { spentUsd: z.number() }),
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
  /** The need goes behind this person's others, until it is raised again. */
  defineEvent("need.postponed", { need: z.string(), by: z.string(), postponed: z.boolean() }),
  defineEvent("need.met", { need: z.string() }),
  defineEvent("note.saved", { note: Note }),
  /** The person named in `by` can undo this. */
  defineEvent("note.forgotten", { note: z.string(), by: z.string().optional() }),
  defineEvent("finding.raised", { finding: Finding.omit({ at: true, open: true }), nudge: z.string().optional() }),
  defineEvent("finding.cleared", { finding: z.number() }),
  /** The model was asked to draft advice from these corrected triggers, whether or not a draft came of it. */
  defineEvent("draft.tried", { triggers: z.array(trigger) }),
  defineEvent("draft.made", { draft: TuningDraft.omit({ at: true, status: true }) }),
  defineEvent("draft.moved", { draft: z.string(), to: TuningDraft.shape.status }),
  /** Each process that takes over the store resumes the erasure, until `erasure.done` is recorded. */
  defineEvent("erasure.ordered", { erasure: Erasure }),
  /** The Workers of the `scrubbed` tickets start again from their sessions. */
  defineEvent("erasure.done", { erasure: z.number(), scrubbed: z.array(ticket) }),
]);
export type JournalEvent = z.infer<typeof JournalEvent>;

/** A record holds one whole decision. Its events reach the disk together or not at all. */
export const JournalRecord = z.object({
  v: RecordVersion,
  at: z.number(),
  events: z.array(JournalEvent),
  ...RecordOrigin.partial().shape,
});
export type JournalRecord = z.infer<typeof JournalRecord>;
