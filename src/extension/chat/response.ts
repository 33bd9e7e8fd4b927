import { join } from "node:path";
import * as vscode from "vscode";
import type { ApiClient } from "../../api/methods";
import type { Connection } from "../../client/connection";
import { type FollowedTrigger, followTrigger } from "../../client/follow";
import { PICTURE_KINDS } from "../../client/text/pages";
import { describeProgressSteps } from "../../client/text/transcript";
import type { PageEvidence } from "../../domain/browser/pictures";
import type { Reply } from "../../domain/replies/reply";
import type { Review } from "../../domain/review/review";
import { shortId, type Ticket } from "../../domain/tickets/ticket";
import type { Evidence } from "../../domain/verification/evidence";
import { joinParagraphs, toOneLine } from "../../lib/text";
import { toPictureUri } from "../review/pictures";
import { t, words } from "../ui/l10n";
import { escapeMarkdown, sanitizeMarkdown } from "../ui/sanitize";

const MAX_FILES = 20;
const MAX_TICKETS = 20;
const MAX_REVIEW_CHARS = 600;

/** Streams the acknowledgement, the progress and the result of a message into a chat response. */
export async function streamOutcome(
  connection: Connection,
  trigger: string,
  stream: vscode.ChatResponseStream,
  signal: AbortSignal,
): Promise<FollowedTrigger> {
  const showProgress = (text: string): void => stream.progress(escapeMarkdown(text));
  showProgress(t("Stored. Routing…"));
  const listeners: Parameters<typeof followTrigger>[2] = {
    onAlert: showProgress,
    onEntry(entry, subAgent): void {
      if (entry.kind === "message" && !subAgent) showProgress(t("The Worker has your message."));
      for (const step of describeProgressSteps(entry, subAgent)) showProgress(step);
    },
    onReply(reply): void {
      // The label comes first, so that the model's text cannot hide it.
      if (reply.evidence) showParagraph(stream, describeLabel(reply.evidence));
      if (reply.review) showParagraph(stream, describeReview(reply.review));
      if (!reply.need) showParagraph(stream, joinParagraphs(reply.text, reply.details));
    },
  };
  const outcome = await followTrigger(connection, trigger, listeners, signal);
  if (!signal.aborted) showNextSteps(stream, outcome, connection.paths.checkout.root);
  return outcome;
}

/** Ends a response with what the message waits for, or with its results, and the buttons for each. */
function showNextSteps(stream: vscode.ChatResponseStream, outcome: FollowedTrigger, root: string): void {
  const { trigger, need, evaluations, tickets, replies } = outcome;
  if (need?.kind === "model") {
    showParagraph(stream, t("Your message is stored, and waits for a model. {0}", need.text));
    showButton(stream, t("Set Up Model"), "setUpModel");
  } else if (need?.choices) {
    showParagraph(stream, words.question(need));
    if (need.command !== undefined) stream.markdown(new vscode.MarkdownString().appendCodeblock(need.command, "sh"));
    for (const choice of need.choices)
      showButton(stream, words.choice(need, choice), "choose", { need: need.id, choice: choice.id }, need.ticket);
  } else if (need?.kind === "routing") {
    showButton(stream, t("Show Board"), "showBoard");
  } else if (trigger.status === "stored") {
    showParagraph(stream, t("Your message is stored, and waits because routing is paused."));
    showButton(stream, t("Resume Routing"), "resumeRouting");
  } else if (replies.length === 0) {
    // An empty response would look as if something had gone wrong.
    const reason = evaluations.find(({ action }) => action === "ignore")?.reason ?? t("Nothing to do.");
    return showParagraph(stream, `_${escapeMarkdown(reason)}_`);
  }
  if (trigger.status !== "evaluated") showButton(stream, t("Withdraw"), "withdraw", trigger.id, root);
  for (const ticket of tickets) {
    const result = replies.findLast((reply) => reply.ticket === ticket.id && reply.kind === "result");
    showChangedFiles(stream, ticket, result);
    showPictures(stream, ticket, result?.evidence?.pages ?? []);
    if (result?.evidence) {
      showButton(stream, t("Review"), "reviewTicket", ticket.id);
      showButton(stream, t("Merge…"), "mergeTicket", ticket.id);
    }
    showTicketButton(stream, ticket);
  }
}

function showParagraph(stream: vscode.ChatResponseStream, markdown: string): void {
  stream.markdown(`${sanitizeMarkdown(markdown)}\n\n`);
}

function showButton(stream: vscode.ChatResponseStream, title: string, command: string, ...args: unknown[]): void {
  stream.button({ title, command: `superagent.${command}`, arguments: args });
}

function describeLabel(evidence: Evidence): string {
  const details = [words.meaning(evidence), ...words.warnings(evidence)].map(escapeMarkdown);
  return [`**${words.label(evidence)}**`, ...details].join(" · ");
}

function describeReview(review: Review): string {
  return `**${words.verdict(review)}** · ${escapeMarkdown(toOneLine(review.summary, MAX_REVIEW_CHARS))}`;
}

export function showTicketButton(stream: vscode.ChatResponseStream, { id }: Ticket): void {
  showButton(stream, t("Show Ticket {0}", shortId(id)), "showTicket", id);
}

export async function showTicketList(client: ApiClient, stream: vscode.ChatResponseStream): Promise<void> {
  const open = await client.call("openTickets", {});
  const latest = await client.call("tickets", { limit: MAX_TICKETS });
  const tickets = [...new Map([...open, ...latest.rows.reverse()].map((ticket) => [ticket.id, ticket])).values()];
  const lines = tickets.map(
    (ticket) => `- \`${shortId(ticket.id)}\` **${words.status(ticket)}** ${escapeMarkdown(ticket.title)}`,
  );
  stream.markdown(lines.join("\n") || t("There are no tickets yet. Tell me what should be done."));
  if (latest.older !== null) stream.markdown(`\n\n${t("Older tickets are on the board.")}`);
}

/** Chat shows only pictures from trusted web addresses, so these are links to the editor's image viewer. */
function showPictures(stream: vscode.ChatResponseStream, { id }: Ticket, pages: PageEvidence[]): void {
  for (const page of pages.filter(({ before, after }) => before ?? after)) {
    stream.markdown(`- ${escapeMarkdown(page.name)}`);
    for (const kind of PICTURE_KINDS) {
      if (!page[kind]) continue;
      stream.markdown(" ");
      stream.anchor(toPictureUri(id, page[kind]), words.pictureKind(kind));
    }
    stream.markdown("\n");
  }
}

function showChangedFiles(stream: vscode.ChatResponseStream, { worktree }: Ticket, result: Reply | undefined): void {
  const files = result?.files ?? [];
  for (const { path, change } of files.slice(0, MAX_FILES)) {
    stream.markdown(`- ${words.fileChange(change)} `);
    if (worktree && change !== "deleted") stream.anchor(vscode.Uri.file(join(worktree, path)), path);
    else stream.markdown(escapeMarkdown(path));
    stream.markdown("\n");
  }
  if (files.length > MAX_FILES) stream.markdown(`- ${t("and {0} more", files.length - MAX_FILES)}\n`);
}
