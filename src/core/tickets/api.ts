import * as z from "zod";
import type { Clock } from "../../domain/clock";
import type { Holder } from "../../domain/device";
import { Evaluation } from "../../domain/evaluation";
import type { Log } from "../../domain/log";
import { Need } from "../../domain/need";
import { Overview, Recap, Unrouted } from "../../domain/overview";
import { Reply } from "../../domain/reply";
import { maskOutput, OutputOffsets, RunningOutput } from "../../domain/running-output";
import { readSession, SessionRecord } from "../../domain/session";
import { Status, Ticket } from "../../domain/ticket";
import { Envelope, Trigger } from "../../domain/trigger";
import { methodBuilders, NoInput, PageInput, pageOf, PageSize, TicketInput } from "../api-method";
import { recap } from "./attention";
import { prioritise, resume, stop } from "./commands";
import { overview } from "./overview";
import { conversationOf, outcomeOf } from "./queries";
import { addressee, unrouted, withdraw } from "./unrouted";

export interface TicketApiDeps {
  clock: Clock;
  device: Holder;
  sessionLog: (ticket: string, subAgent?: string) => Promise<Log>;
  /** Describes the named model, or else the Workers' default model. */
  workerModel: (name?: string) => { name: string; seesPictures: boolean };
  /** Ends a ticket's run although its stop could not be saved. */
  endRun: (ticket: string) => Promise<boolean>;
  secrets: () => string[];
  alerts: () => string[];
}

const { method } = methodBuilders<TicketApiDeps>();

export const ticketApi = {
  stop: method({
    input: TicketInput,
    output: Ticket,
    handle: ({ ticket }, { journal, endRun }) => stop(journal, ticket, endRun),
  }),
  resume: method({
    input: TicketInput.extend({ model: z.string().trim().min(1).max(200).optional() }),
    output: Ticket,
    handle: ({ ticket, model }, { journal }) => journal.commit((transaction) => resume(transaction, ticket, model)),
  }),
  prioritise: method({
    input: TicketInput,
    output: Ticket,
    handle: ({ ticket }, { journal }) => journal.commit((transaction) => prioritise(transaction, ticket)),
  }),
  /** Takes back messages that have not been routed yet, and returns the ids of their triggers. */
  withdraw: method({
    input: z.union([z.object({ trigger: z.string() }), z.object({ thread: z.string() })]),
    output: z.array(z.string()),
    handle: (subject, { journal }) => journal.commit((transaction) => withdraw(transaction, subject)),
  }),

  ticket: method({
    input: TicketInput,
    output: Ticket,
    handle: ({ ticket }, { view }) => view.tickets.getByPrefix(ticket),
  }),
  tickets: method({
    input: PageInput,
    output: pageOf(Ticket),
    handle: (paging, { view }) => ({ ...view.tickets.page(paging), revision: view.revision }),
  }),
  openTickets: method({ input: NoInput, output: z.array(Ticket), handle: (_, { view }) => view.tickets.active() }),
  ticketsIn: method({
    input: z.object({ thread: z.string() }),
    output: z.array(Ticket),
    handle: ({ thread }, { view }) => view.tickets.inThread(thread),
  }),
  unrouted: method({ input: NoInput, output: z.array(Unrouted), handle: (_, { view }) => unrouted(view) }),
  recap: method({
    input: z.object({ since: z.number() }),
    output: Recap,
    handle: ({ since }, { view }) => recap(view, since),
  }),
  overview: method({
    input: z.object({ days: z.number().positive(), words: z.string().max(200).default(""), status: Status.optional() }),
    output: Overview,
    handle: (filter, { view, clock }) => overview(view, filter, clock.now()),
  }),
  /** Returns the messages to a ticket and its replies, without the request. */
  conversation: method({
    input: TicketInput,
    output: z.object({ triggers: z.array(Trigger), replies: z.array(Reply) }),
    handle: ({ ticket }, { view }) => conversationOf(view, view.tickets.getByPrefix(ticket)),
  }),
  /** Returns all that has come of a trigger so far, read at one moment. */
  outcome: method({
    input: z.object({ trigger: z.string(), afterReply: z.int().default(0) }),
    output: z.object({
      trigger: Trigger,
      evaluations: z.array(Evaluation),
      tickets: z.array(Ticket),
      replies: z.array(Reply),
      alerts: z.array(z.string()),
      paused: z.boolean(),
      /** What a person must give before the work can go on. */
      need: Need.nullable(),
    }),
    handle: ({ trigger, afterReply }, { view, alerts }) => ({
      ...outcomeOf(view, view.getTrigger(trigger), afterReply),
      alerts: alerts(),
      paused: view.paused,
    }),
  }),
  runningOutput: method({
    input: TicketInput.extend({ offsets: OutputOffsets }),
    output: z.array(RunningOutput),
    async handle({ ticket, offsets }, { view, device, secrets }) {
      const output = await device.output(view.tickets.getByPrefix(ticket).id, offsets);
      return maskOutput(output, [...secrets(), ...device.secrets()]);
    },
  }),
  /** Returns a session's entries from the position `from`, or else its last entries. */
  session: method({
    input: TicketInput.extend({
      subAgent: z
        .string()
        .regex(/^(a\d+|watchdog)$/, "expected a sub-agent's id, such as a1, or watchdog")
        .optional(),
      from: z.int().min(0).optional(),
      limit: PageSize,
    }),
    output: z.object({ from: z.number(), entries: z.array(SessionRecord), length: z.number() }),
    async handle({ ticket, subAgent, from: wanted, limit }, { view, sessionLog }) {
      const log = await sessionLog(view.tickets.getByPrefix(ticket).id, subAgent);
      const { length } = log;
      const from = wanted ?? Math.max(0, length - limit);
      return { from, entries: await readSession(log, from, Math.min(length, from + limit)), length };
    },
  }),
  /** Tells which model would work on such a message, and whether that model is given pictures. */
  workerModel: method({
    input: Envelope.pick({ directive: true, thread: true, specialist: true }).partial(),
    output: z.object({ name: z.string(), seesPictures: z.boolean() }),
    async handle(message, { view, device, workerModel }) {
      const ticket = addressee(view, message);
      const specialist = ticket?.specialist ?? message.specialist;
      const specialists = specialist ? (await device.roster()).specialists : [];
      return workerModel(ticket?.model ?? specialists.find(({ name }) => name === specialist)?.model);
    },
  }),
};
