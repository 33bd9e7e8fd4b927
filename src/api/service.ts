import { settleNote } from "../core/knowledge/notes";
import { take, undelivered } from "../core/replies/outbox";
import { keepAttachments } from "../core/router/attachments";
import { place, setPaused } from "../core/router/commands";
import { receive } from "../core/router/intake";
import { settleSender } from "../core/router/senders";
import { recap, countNeeds, firstNeeds, needRow } from "../core/tickets/attention";
import { prioritise, resume, retryModel, stop } from "../core/tickets/commands";
import { approvals, dismiss, revoke, settle, takeChoice } from "../core/tickets/needs";
import { overview } from "../core/tickets/overview";
import { conversationOf, outcomeOf } from "../core/tickets/queries";
import { retrySetUp } from "../core/tickets/set-up-need";
import { needId, setUpNeed } from "../domain/need";
import { parseOrRefuse, Refusal } from "../domain/refusal";
import { maskOutput } from "../domain/running-output";
import { mask } from "../domain/secrets";
import { readSession } from "../domain/session";
import { specialistNamed } from "../domain/specialist";
import { oneLine } from "../domain/text";
import { USER } from "../domain/trigger";
import { knowledge } from "./knowledge-service";
import type { knowledgeApi } from "./knowledge-table";
import { merging } from "./merging-service";
import type { mergingApi } from "./merging-table";
import { messages } from "./message-service";
import type { messageApi } from "./message-table";
import type { Caller, Handlers, ServiceParts } from "./parts";
import { api, type Client, type Input, type Name, type Output } from "./table";
import { teamHandlers } from "./team-service";
import type { teamApi } from "./team-table";

/** The API as the owner answers it. Every input is checked here, wherever it came from. */
export function createService(parts: ServiceParts, caller: Caller): Client {
  const handlersOf = (parts: ServiceParts): Handlers => ({
    ...commands(parts, caller),
    ...merging(parts, caller),
    ...queries(parts, caller),
    ...knowledge(parts, caller),
    ...messages(parts),
    ...teamHandlers(parts),
  });
  return {
    onChange: parts.onChange,
    async call<N extends Name>(name: N, input: Input<N>): Promise<Output<N>> {
      if (!Object.hasOwn(api, name))
        throw new Refusal(`The Superagent that hosts this repository has no "${name}". Update and restart it.`);
      const answer = parts.repeats.answer(name, input, async (given, call) => {
        const journal = parts.journal.from({ by: caller.person, command: name, call });
        const handlers = handlersOf({ ...parts, journal, pulls: { ...parts.pulls, journal } });
        const handler = handlers[name] as (input: unknown) => Promise<unknown>;
        return handler(parseOrRefuse<unknown>(api[name].input, given));
      });
      return answer as Promise<Output<N>>;
    },
  };
}

type Command =
  | "send"
  | "place"
  | "pause"
  | "stop"
  | "resume"
  | "choose"
  | "revoke"
  | "retry"
  | "reportSetUpFault"
  | "take"
  | "prioritise"
  | "dismiss"
  | "resetChannel";

function commands(
  { journal, attachments: blobs, device, model, secrets, switchboard, wakeScheduler, endRun }: ServiceParts,
  { person }: Caller,
): Pick<Handlers, Command> {
  return {
    async send({ uploads = [], ...message }): Promise<Output<"send">> {
      const specialist =
        message.specialist === undefined ? undefined : specialistNamed(await device.roster(), message.specialist).name;
      const attachments = uploads.length > 0 ? await keepAttachments(blobs, uploads, secrets()) : undefined;
      const text = mask(message.text, secrets());
      // People on one hub choose their keys without knowing each other's.
      const key = person === USER ? message.key : `${person} ${message.key}`;
      return journal.commit((transaction) =>
        receive(transaction, { ...message, key, text, specialist, attachments, place: message.channel, from: person }),
      );
    },
    place: ({ trigger, placement, evaluation }) =>
      journal.commit((transaction) => place(transaction, trigger, placement, evaluation)).then(() => null),
    pause: ({ paused }) => journal.commit((transaction) => setPaused(transaction, paused)).then(() => null),
    stop: ({ ticket }) => stop(journal, ticket, endRun),
    resume: ({ ticket, model }) => journal.commit((transaction) => resume(transaction, ticket, model)),
    prioritise: ({ ticket }) => journal.commit((transaction) => prioritise(transaction, ticket)),
    dismiss: ({ need }) => journal.commit((transaction) => dismiss(transaction, need)).then(() => null),
    choose: ({ need: id, choice }) =>
      journal.commit((transaction) => {
        const need = takeChoice(transaction, id, choice);
        if (need.sender) settleSender(transaction, need, choice, person);
        else if (need.note) settleNote(transaction, need, choice, person);
        else settle(transaction, need, choice);
        return null;
      }),
    reportSetUpFault: ({ fault }) =>
      journal
        .commit((transaction) => transaction.emit({ type: "need.raised", need: setUpNeed(fault) }))
        .then(() => null),
    resetChannel: ({ channel }) => switchboard.update(channel).then(() => null),
    revoke: ({ approval }) => journal.commit((transaction) => revoke(transaction, approval)).then(() => null),
    take: ({ replies, whole }) => journal.commit((transaction) => take(transaction, replies, whole)),
    async retry(): Promise<null> {
      await journal.commit((transaction) => {
        retryModel(transaction, model.problem());
        transaction.emit(...retrySetUp(transaction.view));
      });
      wakeScheduler();
      await switchboard.update();
      return null;
    },
  };
}

function queries(
  { journal: { view }, sessionLog, secrets, device, clock, model, host, team, alerts, switchboard }: ServiceParts,
  { person }: Caller,
): Omit<
  Handlers,
  Command | keyof typeof mergingApi | keyof typeof knowledgeApi | keyof typeof messageApi | keyof typeof teamApi
> {
  return {
    status: () => ({
      ...view.totals.get("totals"),
      running: view.tickets.count("status = 'running'"),
      queued: view.tickets.count("status = 'queued'"),
      needs: countNeeds(view, person),
      holdUp: view.needs.find(needId.model) ?? view.needs.find(needId.dayBudget) ?? null,
      alerts: alerts(),
      findings: view.findings.where("open = 1 AND +ticket IS NULL ORDER BY seq"),
      watchdog: view.findings.count("open = 1") + view.drafts.count("status = 'proposed'"),
      channels: switchboard.health(),
      host,
      modelProblem: model.problem() ?? null,
      team: team ? { ...team(), person } : null,
    }),
    needs({ known, since, limit }): Output<"needs"> {
      const first = firstNeeds(view, person, limit);
      const changed =
        known.length > 0
          ? view.needs
              .where("revision > ?1 OR ticket IN (SELECT id FROM tickets WHERE revision > ?1)", since)
              .map(({ id }) => id)
          : [];
      const rows = first.filter(({ id }) => changed.includes(id) || !known.includes(id));
      return { ids: first.map(({ id }) => id), rows: rows.map((need) => needRow(view, need)), revision: view.revision };
    },
    needsOf: ({ ticket }) => view.needsHolding(view.ticketNamed(ticket)).map((need) => needRow(view, need)),
    recap: ({ since }) => recap(view, since),
    overview: (filter) => overview(view, filter, clock.now()),
    approvals: () => approvals(view),
    triggers(paging): Output<"triggers"> {
      const { rows, older } = view.triggers.page(paging);
      const withDecisions = rows.map((row) => ({ ...row, decisions: view.currentEvaluations(row.id) }));
      return { rows: withDecisions, older, revision: view.revision };
    },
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
    runningOutput: async ({ ticket, offsets }) =>
      maskOutput(await device.output(view.ticketNamed(ticket).id, offsets), [...secrets(), ...device.secrets()]),
    async session({ ticket, subAgent, from: wanted, limit }): Promise<Output<"session">> {
      const log = await sessionLog(view.ticketNamed(ticket).id, subAgent);
      const { length } = log;
      const from = wanted ?? Math.max(0, length - limit);
      return { from, entries: await readSession(log, from, Math.min(length, from + limit)), length };
    },
    undelivered: ({ channel }) => undelivered(view, channel, person),
    outcome: ({ trigger, afterReply }) => ({
      ...outcomeOf(view, view.triggerNamed(trigger), afterReply),
      alerts: alerts(),
      paused: view.paused,
    }),
  };
}
