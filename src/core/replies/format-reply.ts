import { isPushed } from "../../domain/merging/pull-request";
import { CHAT_CHANNELS } from "../../domain/messages/trigger";
import { choosePhrases, type Phrases } from "../../domain/replies/phrases";
import type { Reply } from "../../domain/replies/reply";
import { formatFilesAndChecks, formatPicturesLine, formatVerdictLine } from "../../domain/replies/result-markdown";
import { shortId, type Ticket } from "../../domain/tickets/ticket";
import { joinParagraphs } from "../../lib/text";

/** A result with a pull request is cut to its summary, verdict and link, except in email and on the pull request. */
export function formatChannelReply(reply: Reply, ticket: Ticket | undefined): string {
  const { text, details, options = [], files = [], evidence, review, channel, thread } = reply;
  if (!ticket || !evidence) return joinParagraphs(text, details, options.map((option) => `- ${option}`).join("\n"));
  const phrases = choosePhrases(ticket.request);
  const pull = ticket.publishing && isPushed(ticket.publishing) ? ticket.publishing.pull : undefined;
  const location = pull ? pull.thread !== thread && phrases.pullRequest(pull.url) : explainMissingLink(ticket, phrases);
  const pictures = formatPicturesLine(ticket.id, evidence, phrases);
  const summary = joinParagraphs(text, formatVerdictLine({ evidence, review }, phrases), location, pictures);
  if (pull && pull.thread !== thread && channel !== "email") return summary;
  const isChat = CHAT_CHANNELS.includes(channel);
  return joinParagraphs(summary, details, !isChat && formatFilesAndChecks(files, evidence, phrases));
}

function explainMissingLink({ id, publishing, closure }: Ticket, phrases: Phrases): string {
  if (closure || !publishing?.problem) return phrases.notPublished(shortId(id));
  if (isPushed(publishing) && publishing.tip) return phrases.pushedWithoutPullRequest(publishing.tip.branch);
  return phrases.notPushed;
}
