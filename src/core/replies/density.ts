import { isPushed } from "../../domain/forge";
import { phrasesFor } from "../../domain/phrases";
import type { Reply } from "../../domain/reply";
import { filesAndChecks, paragraphs, verdictLine } from "../../domain/report";
import { shortId, type Ticket } from "../../domain/ticket";

/** A reply as its thread is to get it. Where a pull request has the rest, a result is its summary and the link. */
export function compose(reply: Reply, ticket: Ticket | undefined): string {
  const { text, details, options = [], files = [], evidence, channel, thread } = reply;
  if (!ticket || !evidence) return paragraphs(text, details, options.map((option) => `- ${option}`).join("\n"));
  const phrases = phrasesFor(ticket.request);
  const { publishing, closure } = ticket;
  const pushed = publishing !== null && isPushed(publishing);
  const linked = pushed ? publishing.pull : undefined;
  const link = linked
    ? linked.thread !== thread && phrases.pullRequest(linked.url)
    : closure || !publishing?.problem
      ? phrases.notPublished(shortId(ticket.id))
      : pushed && publishing.tip
        ? phrases.pushedWithoutPull(publishing.tip.branch)
        : phrases.notPushed;
  const whole = !linked || linked.thread === thread || channel === "email";
  const grouped = channel === "feishu" || channel === "slack";
  return paragraphs(
    text,
    verdictLine(evidence, phrases),
    link,
    whole && details,
    whole && !grouped && filesAndChecks(files, evidence, phrases),
  );
}
