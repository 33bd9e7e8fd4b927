import { NO_PUBLISHING_PROBLEM, PullRequest } from "../../domain/merging/pull-request";
import { shortId, type Ticket } from "../../domain/tickets/ticket";
import { updatePublishing } from "../../domain/tickets/ticket-events";
import { getErrorMessage, UserError } from "../../lib/errors";
import type { Alert } from "../../lib/loops";
import { maskSecrets } from "../../lib/redaction";
import { toOneLine } from "../../lib/text";
import { WakeSignal } from "../../lib/wake-signal";
import { isTransientChannelError } from "../../ports/channel";
import { assignRemoteBase } from "./choose-base";
import { closeWithPullRequest } from "./close";
import { type PullRequestDeps, requireForge } from "./deps";
import { followPullRequest } from "./follow";
import { publishResult, recordPublishing } from "./publish";

const WAKING_EVENTS = /^(ticket\.(created|released|moved|published)|reply\.(delivered|withheld))$/;

interface PullRequestPolling {
  pollMs: () => number;
  alert: Alert;
}

/** Starts remote tickets, pushes results and follows pull requests, until the signal is aborted. */
export async function runPullRequestSync(
  parts: PullRequestDeps,
  timing: PullRequestPolling,
  signal: AbortSignal,
): Promise<void> {
  const { tickets } = parts.journal.view;
  await Promise.all([
    pollTickets(parts, { ...timing, list: () => tickets.awaitingBase() }, signal, {
      isUrgent: () => true,
      step: (ticket) => assignRemoteBase(parts, ticket),
    }),
    pollTickets(parts, { ...timing, list: () => tickets.publishing() }, signal, {
      isUrgent: (ticket) => parts.journal.view.awaitsPublishing(ticket),
      step: (ticket) =>
        syncWithRetry(parts, ticket).catch((error: unknown) =>
          signal.aborted ? undefined : recordSyncFailure(parts, ticket, error),
        ),
    }),
  ]);
}

/** A person wants a pull request. Resolves once there is one with the ticket's result. */
export async function requestPullRequest(parts: PullRequestDeps, name: string): Promise<Ticket> {
  const { journal } = parts;
  if (!(await parts.forge()))
    throw new UserError(
      "No forge is connected. Connect GitHub or GitLab in VS Code, or in the settings of `superagent serve`.",
    );
  const id = await journal.commit((transaction) => {
    const ticket = transaction.view.tickets.getByPrefix(name);
    if (ticket.status !== "done")
      throw new UserError(
        `Ticket ${shortId(ticket.id)} is ${ticket.closure?.how ?? ticket.status}. Only one that is done can be pushed.`,
      );
    if (ticket.changedFiles === 0) throw new UserError(`Ticket ${shortId(ticket.id)} has changed no file.`);
    transaction.emit(updatePublishing(ticket, { tried: 0 }));
    return ticket.id;
  });
  const ticket = await journal.waitFor((view) => {
    const now = view.tickets.get(id);
    return view.awaitsPublishing(now) && ["done", "queued", "running"].includes(now.status) ? undefined : now;
  });
  const { pull, problem } = ticket.publishing ?? {};
  if (pull && problem === undefined) return ticket;
  throw new UserError(problem ?? `Ticket ${shortId(id)} is ${ticket.status}, and has nothing to push for now.`);
}

/** Takes a step for each ticket at every poll, and for an urgent one whenever it has changed. */
async function pollTickets(
  { journal, clock, secrets }: PullRequestDeps,
  { list, pollMs, alert }: PullRequestPolling & { list: () => Ticket[] },
  signal: AbortSignal,
  { isUrgent, step }: { isUrgent: (ticket: Ticket) => boolean; step: (ticket: Ticket) => Promise<void> },
): Promise<void> {
  const bell = new WakeSignal();
  const unsubscribe = journal.onCommit(
    (events) => events.some(({ type }) => WAKING_EVENTS.test(type)) && bell.notify(),
  );
  const troubles = new Map<string, string>();
  const running = (): boolean => !signal.aborted;
  for (let polledAt = -Infinity; running();) {
    const due = clock.awakeMs() - polledAt >= pollMs();
    if (due) polledAt = clock.awakeMs();
    const ids = list().map(({ id }) => id);
    const troubled = troubles.size > 0;
    for (const id of troubles.keys()) if (due || !ids.includes(id)) troubles.delete(id);
    for (const id of ids) {
      const ticket = journal.view.tickets.get(id);
      if (!running() || ticket.closure || troubles.has(id) || !(due || isUrgent(ticket))) continue;
      await step(ticket).catch((error: unknown) =>
        troubles.set(id, `Ticket ${shortId(id)} waits. ${maskSecrets(getErrorMessage(error), secrets())}`),
      );
    }
    if (running() && (troubled || troubles.size > 0)) alert([...troubles.values()][0]);
    await bell.waitAtMost(polledAt + pollMs() - clock.awakeMs(), clock, signal);
  }
  unsubscribe();
}

/** A waiting result is worth a second attempt at once, since it would otherwise go out without its link. */
async function syncWithRetry(parts: PullRequestDeps, ticket: Ticket): Promise<void> {
  const { view } = parts.journal;
  try {
    await syncPullRequest(parts, ticket);
  } catch (error) {
    const now = view.tickets.get(ticket.id);
    if (!isTransientChannelError(error) || !view.awaitsPublishing(now)) throw error;
    await syncPullRequest(parts, now);
  }
}

async function syncPullRequest(parts: PullRequestDeps, ticket: Ticket): Promise<void> {
  const { journal } = parts;
  const { pull: known, pushed = 0, tried = 0, problem } = ticket.publishing ?? {};
  const result = journal.view.results.latest(ticket.id);
  const unsent =
    result && (result.id > tried || (problem !== undefined && (!known || result.id > pushed))) ? result : undefined;
  if (!known && !unsent) return;
  const forge = await (known ? requireForge(parts, known.channel) : parts.forge(findForgeName(parts, ticket)));
  if (!forge)
    return journal.commit((transaction) =>
      transaction.emit({ type: "ticket.published", ticket: ticket.id, publishing: null }),
    );
  const pull = known && (await forge.getPullRequest(known.number));
  if (pull && pull.state !== "open") return closeWithPullRequest(parts, ticket, pull);
  if (unsent) return publishResult(parts, forge, ticket, unsent, pull);
  if (pull && result && pushed > 0) await followPullRequest(parts, forge, ticket, result, pull);
  if (problem !== undefined) await recordPublishing(parts, ticket, NO_PUBLISHING_PROBLEM);
}

/** It shows on the ticket, and lets a result that has waited for its link go out. */
async function recordSyncFailure(parts: PullRequestDeps, ticket: Ticket, error: unknown): Promise<void> {
  const { view } = parts.journal;
  const problem = toOneLine(maskSecrets(getErrorMessage(error), parts.secrets()), 600);
  const name = findForgeName(parts, ticket);
  const isUp =
    name === undefined ||
    (await parts.forge(name).then(
      (forge) => forge?.isUp() ?? true,
      () => false,
    ));
  const forgeDown = isUp ? undefined : name;
  const { publishing } = ticket;
  if (problem !== publishing?.problem || forgeDown !== publishing.forgeDown || view.awaitsPublishing(ticket))
    await recordPublishing(parts, ticket, { problem, forgeDown, tried: view.results.latest(ticket.id)?.id ?? 0 });
}

/** The forge that has the ticket's pull request, or else the one that asked for it. */
function findForgeName(
  { journal }: PullRequestDeps,
  { publishing, trigger }: Ticket,
): PullRequest["channel"] | undefined {
  return (
    publishing?.pull?.channel ?? PullRequest.shape.channel.safeParse(journal.view.triggers.get(trigger).channel).data
  );
}
