import type * as z from "zod";
import { take, undelivered } from "../core/replies/outbox";
import { place, setPaused } from "../core/router/commands";
import { receive } from "../core/router/intake";
import { resume, retryModel, stop } from "../core/tickets/commands";
import { approvals, choose, revoke } from "../core/tickets/needs";
import { conversationOf, outcomeOf } from "../core/tickets/queries";
import type { Device } from "../domain/device";
import type { Log } from "../domain/log";
import type { Model } from "../domain/model";
import { parseOrRefuse, Refusal } from "../domain/refusal";
import { mask } from "../domain/secrets";
import { readSession } from "../domain/session";
import { oneLine } from "../domain/text";
import type { Journal } from "../store/journal";
import { api, type Client, type Input, type Name, type Output } from "./table";

export interface ServiceParts {
  journal: Journal;
  sessionLog: (ticket: string, subAgent?: string) => Promise<Log>;
  device: Device;
  model: Model;
  secrets: () => string[];
  host: number | null;
  alerts: () => string[];
  wakeScheduler: () => void;
  onChange: Client["onChange"];
}

/** Who is calling. */
export interface Caller {
  person: string;
}

type Handlers = { [N in Name]: (input: z.output<(typeof api)[N]["input"]>) => Output<N> | Promise<Output<N>> };

/** The API as the owner answers it. Every input is checked here, wherever it came from. */
export function createService(parts: ServiceParts, caller: Caller): Client {
  const handlers = { ...commands(parts, caller), ...queries(parts) } satisfies Handlers;
  return {
    onChange: parts.onChange,
    async call<N extends Name>(name: N, input: Input<N>): Promise<Output<N>> {
      if (!Object.hasOwn(api, name))
        throw new Refusal(`The Superagent that hosts this repository has no "${name}". Update and restart it.`);
      const handler = handlers[name] as (input: unknown) => Promise<Output<N>>;
      return handler(parseOrRefuse<unknown>(api[name].input, input));
    },
  };
}

type Command = "send" | "place" | "pause" | "stop" | "resume" | "choose" | "revoke" | "retry" | "take";

function commands(
  { journal, model, secrets, wakeScheduler }: ServiceParts,
  { person }: Caller,
): Pick<Handlers, Command> {
  return {
    send: (message) =>
      journal.commit((transaction) =>
        receive(transaction, { ...message, text: mask(message.text, secrets()), place: message.channel, from: person }),
      ),
    place: ({ trigger, placement }) =>
      journal.commit((transaction) => place(transaction, trigger, placement)).then(() => null),
    pause: ({ paused }) => journal.commit((transaction) => setPaused(transaction, paused)).then(() => null),
    stop: ({ ticket }) => stop(journal, ticket),
    resume: ({ ticket }) => journal.commit((transaction) => resume(transaction, ticket)),
    choose: ({ need, choice }) => journal.commit((transaction) => choose(transaction, need, choice)).then(() => null),
    revoke: ({ approval }) => journal.commit((transaction) => revoke(transaction, approval)).then(() => null),
    take: ({ replies }) => journal.commit((transaction) => take(transaction, replies)),
    async retry(): Promise<null> {
      await journal.commit((transaction) => retryModel(transaction, model.problem()));
      wakeScheduler();
      return null;
    },
  };
}

function queries({
  journal: { view },
  sessionLog,
  device,
  model,
  host,
  alerts,
}: ServiceParts): Omit<Handlers, Command> {
  return {
    status: () => ({
      ...view.totals.get("totals"),
      running: view.tickets.count("status = 'running'"),
      queued: view.tickets.count("status = 'queued'"),
      needs: view.needs.where("1 ORDER BY seq"),
      alerts: alerts(),
      host,
      modelProblem: model.problem() ?? null,
    }),
    approvals: () => approvals(view),
    triggers: (paging) => ({ ...view.triggers.page(paging), revision: view.revision }),
    tickets: (paging) => ({ ...view.tickets.page(paging), revision: view.revision }),
    replies: (paging) => ({ ...view.replies.page(paging), revision: view.revision }),
    evaluations(paging): Output<"evaluations"> {
      const { rows, older } = view.evaluations.page(paging);
      const withExcerpts = rows.map((row) => ({ ...row, excerpt: oneLine(view.triggers.get(row.trigger).text, 160) }));
      return { rows: withExcerpts, older, revision: view.revision };
    },
    openTickets: () => view.tickets.where("status IN ('queued', 'running', 'waiting') ORDER BY seq"),
    ticketsIn: ({ thread }) => view.ticketsIn(thread),
    ticket: ({ ticket }) => view.ticketNamed(ticket),
    conversation: ({ ticket }) => conversationOf(view, view.ticketNamed(ticket)),
    changes: ({ ticket }) => device.changes(view.ticketNamed(ticket).id),
    async session({ ticket, subAgent, from: wanted, limit }): Promise<Output<"session">> {
      const log = await sessionLog(view.ticketNamed(ticket).id, subAgent);
      const { length } = log;
      const from = wanted ?? Math.max(0, length - limit);
      return { from, entries: await readSession(log, from, Math.min(length, from + limit)), length };
    },
    undelivered: ({ channel }) => undelivered(view, channel),
    outcome: ({ trigger, afterReply }) => ({
      ...outcomeOf(view, view.triggerNamed(trigger), afterReply),
      alerts: alerts(),
      paused: view.paused,
    }),
  };
}
