import { isPushed } from "../../domain/merging/pull-request";
import { choosePhrases } from "../../domain/replies/phrases";
import type { Reply } from "../../domain/replies/reply";
import { formatFilesAndChecks, formatVerdictLine } from "../../domain/replies/result-markdown";
import { shortId, type Ticket } from "../../domain/tickets/ticket";
import { joinParagraphs } from "../../lib/text";

/** A reply as its thread is to get it. Where a pull request has the rest, a result is its summary and the link. */
export function formatChannelReply(reply: Reply, ticket: Ticket | undefined): string {
  const { text, details, options = [], files = [], evidence, channel, thread } = reply;
  if (!ticket || !evidence) return joinParagraphs(text, details, options.map((option) => `- ${option}`).join("\n"));
  const phrases = choosePhrases(ticket.request);
  const { publishing, closure } = ticket;
  const pushed = publishing !== null && isPushed(publishing);
  const linked = pushed ? publishing.pull : undefined;
  const link = linked
    ? linked.thread !== thread && phrases.pullRequest(linked.url)
    : closure || !publishing?.problem
      ? phrases.notPublished(shortId(ticket.id))
      : pushed && publishing.tip
        ? phrases.pushedWithoutPullRequest(publishing.tip.branch)
        : phrases.notPushed;
  const whole = !linked || linked.thread === thread || channel === "email";
  const grouped = channel === "feishu" || channel === "slack";
  return joinParagraphs(
    text,
    formatVerdictLine(evidence, phrases),
    link,
    whole && details,
    whole && !grouped && formatFilesAndChecks(files, evidence, phrases),
  );
}
