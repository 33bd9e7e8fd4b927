import { NO_PUBLISHING_PROBLEM, PullRequest } from "../../domain/merging/pull-request";
import { shortId, type Ticket } from "../../domain/tickets/ticket";
import { getErrorMessage } from "../../lib/errors";
import type { Alert } from "../../lib/loops";
import { maskSecrets } from "../../lib/redaction";
import { toOneLine } from "../../lib/text";
import { WakeSignal } from "../../lib/wake-signal";
import { isTransientChannelError } from "../../ports/channel";
import { enqueueByRule } from "../merging/rules/apply";
import { assignRemoteBase } from "./choose-base";
import { closeWithPullRequest } from "./close";
import { type PullRequestDeps, recordPublishing, requireForge } from "./deps";
import { followPullRequest } from "./follow";
import { publishResult } from "./publish";

const WAKING_EVENTS = /^(ticket\.(created|released|moved|published)|reply\.(delivered|withheld))$/;

/** `step` is taken for each listed ticket at every poll, and for an urgent ticket also after each waking event. */
interface PollJob {
  list: () => Ticket[];
  isUrgent: (ticket: Ticket) => boolean;
  step: (ticket: Ticket) => Promise<void>;
}

/** Gives channels' tickets their base, pushes results and follows pull requests, until the signal is aborted. */
export async function runPullRequestSync(deps: PullRequestDeps, alert: Alert, signal: AbortSignal): Promise<void> {
  const { view } = deps.journal;
  const assignBases: PollJob = {
    list: () => view.tickets.awaitingBase(),
    isUrgent: () => true,
    step: (ticket) => assignRemoteBase(deps, ticket),
  };
  const syncPullRequests: PollJob = {
    list: () => view.tickets.publishing(),
    isUrgent: (ticket) => view.awaitsPublishing(ticket),
    step: (ticket) =>
      syncWithRetry(deps, ticket).catch((error: unknown) =>
        signal.aborted ? undefined : recordFailure(deps, ticket, error),
      ),
  };
  await Promise.all([assignBases, syncPullRequests].map((job) => pollTickets(deps, job, alert, signal)));
}

async function pollTickets(deps: PullRequestDeps, job: PollJob, alert: Alert, signal: AbortSignal): Promise<void> {
  const { journal, clock, secrets, pollMs } = deps;
  const wake = new WakeSignal();
  const unsubscribe = journal.onCommit(
    (events) => events.some(({ type }) => WAKING_EVENTS.test(type)) && wake.notify(),
  );
  // A ticket whose step has failed is not tried again before the next poll.
  const problems = new Map<string, string>();
  const isRunning = (): boolean => !signal.aborted;
  for (let polledAt = -Infinity; isRunning();) {
    const isDue = clock.awakeMs() - polledAt >= pollMs();
    if (isDue) polledAt = clock.awakeMs();
    const ids = job.list().map(({ id }) => id);
    const hadProblems = problems.size > 0;
    for (const id of problems.keys()) if (isDue || !ids.includes(id)) problems.delete(id);
    for (const id of ids) {
      const ticket = journal.view.tickets.get(id);
      if (!isRunning() || ticket.closure || problems.has(id) || !(isDue || job.isUrgent(ticket))) continue;
      await job.step(ticket).catch((error: unknown) => {
        problems.set(id, `Ticket ${shortId(id)} waits. ${maskSecrets(getErrorMessage(error), secrets())}`);
      });
    }
    if (isRunning() && (hadProblems || problems.size > 0)) alert([...problems.values()][0]);
    await wake.waitAtMost(polledAt + pollMs() - clock.awakeMs(), clock, signal);
  }
  unsubscribe();
}

/** A result whose reply is waiting is tried again at once, since the reply would otherwise go out without its link. */
function syncWithRetry(deps: PullRequestDeps, ticket: Ticket): Promise<void> {
  const { view } = deps.journal;
  return syncPullRequest(deps, ticket).catch((error: unknown) => {
    const current = view.tickets.get(ticket.id);
    if (!isTransientChannelError(error) || !view.awaitsPublishing(current)) throw error;
    return syncPullRequest(deps, current);
  });
}

/** Compares the journal with the forge, and takes the next step. Any step can safely be repeated after a crash. */
async function syncPullRequest(deps: PullRequestDeps, ticket: Ticket): Promise<void> {
  const { journal } = deps;
  const { pull: knownPull, pushed = 0, tried = 0, problem } = ticket.publishing ?? {};
  const result = journal.view.results.latest(ticket.id);
  const needsPush = result && (result.id > tried || (problem !== undefined && (!knownPull || result.id > pushed)));
  if (!knownPull && !needsPush) return;
  const forge = await (knownPull ? requireForge(deps, knownPull.channel) : deps.findForge(forgeNameOf(deps, ticket)));
  if (!forge) {
    return journal.commit((transaction) => {
      transaction.emit({ type: "ticket.published", ticket: ticket.id, publishing: null });
      enqueueByRule(transaction, ticket.id);
    });
  }
  const pull = knownPull && (await forge.getPullRequest(knownPull.number));
  if (pull && pull.state !== "open") return closeWithPullRequest(deps, ticket, pull);
  if (needsPush) return publishResult({ ...deps, forge, ticket, result }, pull);
  if (pull && result && pushed > 0) await followPullRequest({ ...deps, forge, ticket, result }, pull);
  if (problem !== undefined) await recordPublishing(journal, ticket, NO_PUBLISHING_PROBLEM);
}

/** Shows the failure on the ticket, and lets a reply that has waited for its link go out without one. */
async function recordFailure(deps: PullRequestDeps, ticket: Ticket, error: unknown): Promise<void> {
  const { journal } = deps;
  const { view } = journal;
  const problem = toOneLine(maskSecrets(getErrorMessage(error), deps.secrets()), 600);
  const name = forgeNameOf(deps, ticket);
  const forge = name && (await deps.findForge(name).catch(() => "down" as const));
  const forgeDown = forge === "down" || (forge && !(await forge.isUp())) ? name : undefined;
  const { publishing } = ticket;
  if (problem !== publishing?.problem || forgeDown !== publishing.forgeDown || view.awaitsPublishing(ticket))
    await recordPublishing(journal, ticket, { problem, forgeDown, tried: view.results.latest(ticket.id)?.id ?? 0 });
}

/** Names the forge that has the ticket's pull request, or else the forge that the request came from. */
function forgeNameOf({ journal }: PullRequestDeps, ticket: Ticket): PullRequest["channel"] | undefined {
  const origin = journal.view.triggers.get(ticket.trigger);
  return ticket.publishing?.pull?.channel ?? PullRequest.shape.channel.safeParse(origin.channel).data;
}
