import * as z from "zod";
import { Approval } from "../domain/approval";
import { Uploads } from "../domain/attachment";
import { Health } from "../domain/channel";
import { Evaluation } from "../domain/evaluation";
import { Finding } from "../domain/finding";
import type { Unsubscribe } from "../domain/listeners";
import { Spend } from "../domain/model";
import { Choice, Need } from "../domain/need";
import { Recap, NeedRow, Overview, Team } from "../domain/overview";
import { Reply } from "../domain/reply";
import { OutputOffsets, RunningOutput } from "../domain/running-output";
import { SessionRecord } from "../domain/session";
import { SetUpFault } from "../domain/set-up-fault";
import { Status, Ticket } from "../domain/ticket";
import { Directive, LocalChannel, MessageText, Placement, RemoteChannel, Trigger, Wishes } from "../domain/trigger";
import { Base } from "../domain/worktree";
import { knowledgeApi } from "./knowledge-table";
import { teamApi } from "./team-table";
import { mergingApi } from "./merging-table";
import { messageApi } from "./message-table";

const MAX_PAGE = 500;

const nothing = z.object({});
const name = z.string().min(1).max(200);
/** An id, or any start of it that is unique. */
const aTicket = z.object({ ticket: z.string() });
const limit = z.int().min(1).max(MAX_PAGE).default(MAX_PAGE);

/** With `since`, only the rows that have changed after that revision. */
const paging = z.object({ before: z.int().optional(), since: z.int().optional(), limit });

function pageOf<T extends z.ZodType>(
  row: T,
): z.ZodObject<{ rows: z.ZodArray<T>; older: z.ZodNullable<z.ZodNumber>; revision: z.ZodNumber }> {
  return z.object({ rows: z.array(row), older: z.number().nullable(), revision: z.number() });
}

/** Every command and query. Windows, the board and the command line all go through these. */
export const api = {
  ...teamApi,
  ...knowledgeApi,
  ...mergingApi,
  ...messageApi,
  send: {
    input: z.object({
      channel: LocalChannel,
      key: name,
      text: MessageText,
      thread: name.optional(),
      directive: Directive.optional(),
      base: Base.optional(),
      uploads: Uploads.optional(),
      ...Wishes.shape,
    }),
    output: Trigger,
  },
  /** With an `evaluation`, the trigger's other decisions stand. */
  place: {
    input: z.object({ trigger: z.string(), placement: Placement, evaluation: z.int().optional() }),
    output: z.null(),
  },
  pause: { input: z.object({ paused: z.boolean() }), output: z.null() },
  stop: { input: aTicket, output: Ticket },
  resume: { input: aTicket.extend({ model: z.string().trim().min(1).max(200).optional() }), output: Ticket },
  prioritise: { input: aTicket, output: Ticket },
  dismiss: { input: z.object({ need: z.string() }), output: z.null() },
  /** Settles an approval, a budget, a note, a held Worker, or whether a sender is allowed. */
  choose: { input: z.object({ need: z.string(), choice: Choice }), output: z.null() },
  revoke: { input: z.object({ approval: z.string() }), output: z.null() },
  /** Takes up changed settings, and lets work that waits for a model, a channel or the set-up try again. */
  retry: { input: nothing, output: z.null() },
  /** Raises the repository's set-up need, for a fault that trying its commands has shown. */
  reportSetUpFault: { input: z.object({ fault: SetUpFault }), output: z.null() },
  /** Makes a channel forget how far it has read, so that it reads nothing from before it next connects. */
  resetChannel: { input: z.object({ channel: RemoteChannel }), output: z.null() },
  /** Marks replies as delivered, and returns those that no one else had taken. */
  take: { input: z.object({ replies: z.array(z.int()), whole: z.boolean().default(false) }), output: z.array(Reply) },

  status: {
    input: nothing,
    output: z.object({
      paused: z.boolean(),
      arrived: z.number(),
      evaluated: z.number(),
      accepted: z.number(),
      running: z.number(),
      queued: z.number(),
      spend: Spend,
      /** How many things need a person, and the one that holds up all work, if any does. */
      needs: z.number(),
      holdUp: Need.nullable(),
      alerts: z.array(z.string()),
      /** The open ones that are about no ticket. */
      findings: z.array(Finding),
      /** How many findings are open and drafts proposed. */
      watchdog: z.number(),
      channels: z.array(Health),
      /** The process that does the work, if any does. */
      host: z.number().nullable(),
      modelProblem: z.string().nullable(),
      /** Null on one machine. `person` is the caller. */
      team: Team.extend({ person: z.string() }).nullable(),
    }),
  },
  /** The ids of the most pressing, and the rows of those that are not `known` or have changed since a revision. */
  needs: {
    input: z.object({
      known: z.array(z.string()).default([]),
      since: z.int().default(0),
      limit: z.int().min(1).default(MAX_PAGE),
    }),
    output: z.object({ ids: z.array(z.string()), rows: z.array(NeedRow), revision: z.number() }),
  },
  needsOf: { input: aTicket, output: z.array(NeedRow) },
  recap: { input: z.object({ since: z.number() }), output: Recap },
  overview: {
    input: z.object({ days: z.number().positive(), words: z.string().max(200).default(""), status: Status.optional() }),
    output: Overview,
  },
  approvals: { input: nothing, output: z.array(Approval) },
  triggers: { input: paging, output: pageOf(Trigger.extend({ decisions: z.array(Evaluation).optional() })) },
  evaluations: { input: paging, output: pageOf(Evaluation.extend({ excerpt: z.string() })) },
  tickets: { input: paging, output: pageOf(Ticket) },
  replies: { input: paging, output: pageOf(Reply) },
  openTickets: { input: nothing, output: z.array(Ticket) },
  ticketsIn: { input: z.object({ thread: z.string() }), output: z.array(Ticket) },
  ticket: { input: aTicket, output: Ticket },
  /** What has been said to a ticket and by it, after its request. */
  conversation: { input: aTicket, output: z.object({ triggers: z.array(Trigger), replies: z.array(Reply) }) },
  runningOutput: { input: aTicket.extend({ offsets: OutputOffsets }), output: z.array(RunningOutput) },
  /** Entries from the position `from`, or without it the last ones. */
  session: {
    input: aTicket.extend({
      subAgent: z
        .string()
        .regex(/^(a\d+|watchdog)$/, "expected a sub-agent's id, such as a1, or watchdog")
        .optional(),
      from: z.int().min(0).optional(),
      limit,
    }),
    output: z.object({ from: z.number(), entries: z.array(SessionRecord), length: z.number() }),
  },
  undelivered: { input: z.object({ channel: LocalChannel }), output: z.array(Reply) },
  /** What has come of a trigger so far, all seen at one moment. */
  outcome: {
    input: z.object({ trigger: z.string(), afterReply: z.int().default(0) }),
    output: z.object({
      trigger: Trigger,
      evaluations: z.array(Evaluation),
      tickets: z.array(Ticket),
      replies: z.array(Reply),
      alerts: z.array(z.string()),
      paused: z.boolean(),
      /** What a person must give before it can go on. */
      need: Need.nullable(),
    }),
  },
};

export type Name = keyof typeof api;
export type Input<N extends Name> = z.input<(typeof api)[N]["input"]>;
export type Output<N extends Name> = z.output<(typeof api)[N]["output"]>;

/** Something may have changed: one ticket's sessions, or else the store. Ask again for what you show. */
export const Change = z.object({ session: z.string().optional() });
export type Change = z.infer<typeof Change>;

export interface Client {
  call<N extends Name>(name: N, input: Input<N>): Promise<Output<N>>;
  onChange(listener: (change: Change) => void): Unsubscribe;
}
