import * as z from "zod";
import { AgentName, Trigger, TriggerMetadata } from "../../domain/messages/trigger";
import { Reply } from "../../domain/replies/reply";
import { readSessionRecords, SessionRecord } from "../../domain/sessions/entry";
import { maskRunningOutput, OutputOffsets, RunningOutput } from "../../domain/sessions/running-output";
import {
  AgentOptions,
  getSpecialistAgent,
  getTicketModel,
  requireAgent,
  toOutsideAgent,
} from "../../domain/tickets/agent-choice";
import { Overview, Recap, UnroutedMessage } from "../../domain/tickets/overview";
import { TicketStatus } from "../../domain/tickets/status";
import { Ticket } from "../../domain/tickets/ticket";
import type { Clock } from "../../ports/clock";
import type { Log } from "../../ports/log";
import type { WorktreeHost } from "../../ports/worktree-host";
import { methodBuilders, NoInput, PageInput, pageOf, PageSize, TicketInput } from "../api-method";
import { prioritiseTicket, resumeTicket, stopTicket } from "./commands";
import { readTicketConversation, readTriggerOutcome, TriggerOutcome } from "./conversation";
import { buildOverview, buildRecap } from "./overview";
import { findAddressedTicket, listUnroutedMessages, withdrawTriggers } from "./unrouted";

interface TicketApiDeps {
  clock: Clock;
  device: WorktreeHost;
  sessionLog: (ticket: string, subAgent?: string) => Promise<Log>;
  /** Describes the named model, or else the Workers' default model. */
  workerModel: (name?: string) => Promise<{ name: string; seesPictures: boolean }>;
  /** Ends a ticket's run although its stop could not be saved. */
  endRun: (ticket: string) => Promise<boolean>;
  secrets: () => string[];
  alerts: () => string[];
  agentOptions: () => AgentOptions;
  defaultAgent: () => string;
}

const { method, voidMethod } = methodBuilders<TicketApiDeps>();
const SubAgentId = z
  .string()
  .regex(/^([ar]\d+|watchdog)$/, "expected a sub-agent's id, such as a1, a review's, such as r1, or watchdog");

export const ticketApi = {
  stop: method({
    input: TicketInput,
    output: Ticket,
    handle: ({ ticket }, { journal, endRun }) => stopTicket(journal, ticket, endRun),
  }),
  resume: method({
    input: TicketInput.extend({ model: z.string().trim().min(1).max(200).optional(), agent: AgentName.optional() }),
    output: Ticket,
    handle({ ticket, ...successor }, { journal, agentOptions }) {
      if (successor.agent !== undefined) requireAgent(agentOptions(), successor.agent);
      return journal.commit((transaction) => resumeTicket(transaction, ticket, successor));
    },
  }),
  prioritise: method({
    input: TicketInput,
    output: Ticket,
    handle: ({ ticket }, { journal }) => journal.commit((transaction) => prioritiseTicket(transaction, ticket)),
  }),
  /** Takes back messages that have not been routed yet, and returns the ids of their triggers. */
  withdraw: method({
    input: z.union([z.object({ trigger: z.string() }), z.object({ thread: z.string() })]),
    output: z.array(z.string()),
    handle: (subject, { journal }) => journal.commit((transaction) => withdrawTriggers(transaction, subject)),
  }),

  ticket: method({
    input: TicketInput,
    output: Ticket,
    handle: ({ ticket }, { view }) => view.tickets.getByPrefix(ticket),
  }),
  tickets: method({ input: PageInput, output: pageOf(Ticket), handle: (page, { view }) => view.tickets.page(page) }),
  /** Despite its released name, this returns only the active tickets. */
  openTickets: method({ input: NoInput, output: z.array(Ticket), handle: (_, { view }) => view.tickets.active() }),
  ticketsIn: method({
    input: z.object({ thread: z.string() }),
    output: z.array(Ticket),
    handle: ({ thread }, { view }) => view.tickets.inThread(thread),
  }),
  unrouted: method({
    input: NoInput,
    output: z.array(UnroutedMessage),
    handle: (_, { view }) => listUnroutedMessages(view),
  }),
  recap: method({
    input: z.object({ since: z.number() }),
    output: Recap,
    handle: ({ since }, { view }) => buildRecap(view, since),
  }),
  overview: method({
    input: z.object({
      days: z.number().positive(),
      words: z.string().max(200).default(""),
      status: TicketStatus.optional(),
    }),
    output: Overview,
    handle: (filter, { view, clock }) => buildOverview(view, filter, clock.now()),
  }),
  /** Adds to the time for which people have looked at a ticket. */
  recordAttention: voidMethod({
    input: TicketInput.extend({ ms: z.int().min(1).max(3_600_000) }),
    handle: ({ ticket, ms }, { journal }) =>
      journal.commit(({ view, emit }) =>
        emit({ type: "attention.recorded", ticket: view.tickets.getByPrefix(ticket).id, ms }),
      ),
  }),
  /** Returns the messages to a ticket and its replies, without the request. */
  conversation: method({
    input: TicketInput,
    output: z.object({ triggers: z.array(Trigger), replies: z.array(Reply) }),
    handle: ({ ticket }, { view }) => readTicketConversation(view, view.tickets.getByPrefix(ticket)),
  }),
  /** Returns all that has come of a trigger so far, read at one moment. */
  outcome: method({
    input: z.object({ trigger: z.string(), afterReply: z.int().default(0) }),
    output: TriggerOutcome.extend({ alerts: z.array(z.string()), paused: z.boolean() }),
    handle: ({ trigger, afterReply }, { view, alerts }) => ({
      ...readTriggerOutcome(view, view.getTrigger(trigger), afterReply),
      alerts: alerts(),
      paused: view.paused,
    }),
  }),
  runningOutput: method({
    input: TicketInput.extend({ offsets: OutputOffsets }),
    output: z.array(RunningOutput),
    async handle({ ticket, offsets }, { view, device, secrets }) {
      const output = await device.readRunningOutput(view.tickets.getByPrefix(ticket).id, offsets);
      return maskRunningOutput(output, [...secrets(), ...device.getKnownSecrets()]);
    },
  }),
  /** Returns a session's entries from the position `from`, or else its last entries. */
  session: method({
    input: TicketInput.extend({ subAgent: SubAgentId.optional(), from: z.int().min(0).optional(), limit: PageSize }),
    output: z.object({ from: z.number(), entries: z.array(SessionRecord), length: z.number() }),
    async handle({ ticket, subAgent, from: requested, limit }, { view, sessionLog }) {
      const log = await sessionLog(view.tickets.getByPrefix(ticket).id, subAgent);
      const { length } = log;
      const from = requested ?? Math.max(0, length - limit);
      return { from, entries: await readSessionRecords(log, from, Math.min(length, from + limit)), length };
    },
  }),
  /** Lists the outside agents that the host knows. */
  agents: method({ input: NoInput, output: AgentOptions, handle: (_, { agentOptions }) => agentOptions() }),
  /** Tells which model or agent would work on such a message, and whether it is given pictures. */
  workerModel: method({
    input: TriggerMetadata.pick({ directive: true, thread: true, specialist: true, agent: true }).partial(),
    output: z.object({ name: z.string(), seesPictures: z.boolean() }),
    async handle(message, { view, device, workerModel, defaultAgent }) {
      const ticket = findAddressedTicket(view, message);
      const specialist = ticket?.specialist ?? message.specialist;
      const specialists = specialist ? (await device.readSpecialists()).specialists : [];
      const role = specialists.find(({ name }) => name === specialist);
      const agent = ticket ? ticket.agent : toOutsideAgent(message.agent ?? getSpecialistAgent(role) ?? defaultAgent());
      if (agent) return { name: agent, seesPictures: true };
      return workerModel(getTicketModel(ticket ?? { model: null }, role));
    },
  }),
};
