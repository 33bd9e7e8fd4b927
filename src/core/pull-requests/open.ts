import type { JournalEvent } from "../../domain/event";
import { buildCommitSubject } from "../../domain/merging/commit-message";
import { NO_PUBLISHING_PROBLEM, type PullRequest } from "../../domain/merging/pull-request";
import { isLocalChannel, type Trigger } from "../../domain/messages/trigger";
import { choosePhrases } from "../../domain/replies/phrases";
import { formatFilesAndChecks, formatPicturesLine, formatVerdictLine } from "../../domain/replies/result-markdown";
import { shortId, type Ticket } from "../../domain/tickets/ticket";
import { notifyAskers, updatePublishing } from "../../domain/tickets/ticket-events";
import { joinParagraphs, toOneLine } from "../../lib/text";
import { opensAsDraft, recordReadyByRule } from "../merging/rules/apply";
import { commitForTicket, type SyncStep } from "./deps";

/** Opens the pull request for a branch that has just been pushed, and records it. */
export async function openPullRequest(step: SyncStep, branch: string, target: string): Promise<void> {
  const { journal, forge, result } = step;
  const { view } = journal;
  const ticket = view.tickets.get(step.ticket.id);
  const origin = view.triggers.get(ticket.trigger);
  const draft = opensAsDraft(view, ticket.id);
  const pull = await forge.openPullRequest({
    install: view.install,
    branch,
    target,
    draft,
    text: describePullRequest(step, ticket, origin),
    source: await step.remotePath(),
    title: buildCommitSubject(ticket, result.summary),
    closes: origin.channel === forge.channel ? origin.issue : undefined,
  });
  await commitForTicket(journal, ticket, (current) => [
    ...sendMissedLink(step, current, pull),
    updatePublishing(current, { pull, tried: result.id, ...NO_PUBLISHING_PROBLEM }),
    { type: "ticket.addressed", ticket: ticket.id, thread: pull.thread, askers: current.askers },
    ...(draft ? [] : recordReadyByRule(view, ticket.id)),
  ]);
}

/** The label is first, so that no model's words can pass for it. It names its commit, as later results are comments. */
function describePullRequest({ journal, result }: SyncStep, ticket: Ticket, origin: Trigger): string {
  const phrases = choosePhrases(ticket.request);
  const results = journal.view.results.ofTicket(ticket.id);
  return joinParagraphs(
    `**${formatVerdictLine(result, phrases)}** ${ticket.publishing?.tip?.commit}`,
    `Superagent ${shortId(ticket.id)} · ${origin.url ?? origin.channel}`,
    ...new Set(results.map(({ summary = "" }) => toOneLine(summary, 600))),
    formatPicturesLine(ticket.id, result.evidence, phrases),
    formatFilesAndChecks(result.files, result.evidence, phrases),
    ...new Set(results.map(({ details }) => details)),
  );
}

/** Sends the link to the threads that got the result before it could be pushed. An unsent reply will include it. */
export function sendMissedLink({ journal, result }: SyncStep, ticket: Ticket, pull: PullRequest): JournalEvent[] {
  const { id, publishing, silent, request } = ticket;
  if (publishing?.problem === undefined || publishing.tried !== result.id || silent) return [];
  const withoutLink = journal.view.replies
    .withEvidenceSince(id, result.at)
    .filter((reply) => !isLocalChannel(reply) && (reply.delivered || reply.channel !== publishing.forgeDown));
  const addresses = new Map(withoutLink.map(({ channel, thread, spot }) => [thread, { channel, thread, spot }]));
  const phrases = choosePhrases(request);
  const text = `${shortId(id)} · ${phrases.pushed} ${phrases.pullRequest(pull.url)}`;
  return notifyAskers(ticket, { kind: "notice", text }, [...addresses.values()]);
}
