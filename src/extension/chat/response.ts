import { join } from "node:path";
import * as vscode from "vscode";
import type { ApiClient } from "../../api/methods";
import type { Connection } from "../../client/connection";
import { type FollowedTrigger, followTrigger } from "../../client/follow";
import { describeProgressSteps } from "../../client/text/transcript";
import type { Reply } from "../../domain/replies/reply";
import { shortId, type Ticket } from "../../domain/tickets/ticket";
import type { Evidence } from "../../domain/verification/evidence";
import { t, words } from "../ui/l10n";
import { sanitizeMarkdown } from "../ui/sanitize";

const MAX_FILES = 20;
const MAX_TICKETS = 20;

/** Streams the acknowledgement, the progress and the result of a message into a chat response. */
export async function streamOutcome(
  client: Connection,
  trigger: string,
  stream: vscode.ChatResponseStream,
  signal: AbortSignal,
): Promise<FollowedTrigger> {
  const paragraph = (text: string): void => stream.markdown(`${sanitizeMarkdown(text)}\n\n`);
  const progress = (text: string): void => stream.progress(escapeMarkdown(text));
  progress(t("Stored. Routing…"));
  const outcome = await followTrigger(
    client,
    trigger,
    {
      onAlert: progress,
      onEntry(entry, subAgent): void {
        if (entry.kind === "message" && !subAgent) progress(t("The Worker has your message."));
        for (const step of describeProgressSteps(entry, subAgent)) progress(step);
      },
      onReply(reply): void {
        // The label comes first, where no text of a model's can hide it.
        if (reply.evidence) paragraph(describeLabel(reply.evidence));
        if (!reply.need) paragraph([reply.text, reply.details].filter(Boolean).join("\n\n"));
      },
    },
    signal,
  );
  if (signal.aborted) return outcome;

  const { need, evaluations, tickets, replies } = outcome;
  if (need?.kind === "model") {
    paragraph(t("Your message is stored, and waits for a model. {0}", need.text));
    stream.button({ title: t("Set Up Model"), command: "superagent.setUpModel" });
  } else if (need?.choices) {
    paragraph(words.question(need));
    if (need.command !== undefined) stream.markdown(new vscode.MarkdownString().appendCodeblock(need.command, "sh"));
    for (const choice of need.choices) {
      const title = words.choice(need, choice);
      stream.button({
        title,
        command: "superagent.choose",
        arguments: [{ need: need.id, choice: choice.id }, need.ticket],
      });
    }
  } else if (need?.kind === "routing") {
    stream.button({ title: t("Show Board"), command: "superagent.showBoard" });
  } else if (outcome.trigger.status === "stored") {
    paragraph(t("Your message is stored, and waits because routing is paused."));
    stream.button({ title: t("Resume Routing"), command: "superagent.resumeRouting" });
  } else if (replies.length === 0) {
    // Not a reply: without it, Chat would show an empty response as if something had gone wrong.
    paragraph(
      `_${escapeMarkdown(evaluations.find(({ action }) => action === "ignore")?.reason ?? t("Nothing to do."))}_`,
    );
    return outcome;
  }
  if (outcome.trigger.status !== "evaluated")
    stream.button({
      title: t("Withdraw"),
      command: "superagent.withdraw",
      arguments: [trigger, client.paths.checkout.root],
    });
  for (const ticket of tickets) {
    const result = replies.findLast((reply) => reply.ticket === ticket.id && reply.kind === "result");
    showChangedFiles(stream, ticket, result);
    if (result?.evidence) {
      stream.button({ title: t("Review"), command: "superagent.reviewTicket", arguments: [ticket.id] });
      stream.button({ title: t("Merge…"), command: "superagent.mergeTicket", arguments: [ticket.id] });
    }
    showTicketButton(stream, ticket);
  }
  return outcome;
}

function describeLabel(evidence: Evidence): string {
  return [
    `**${words.label(evidence)}**`,
    ...[words.meaning(evidence), ...words.warnings(evidence)].map(escapeMarkdown),
  ].join(" · ");
}

export function showTicketButton(stream: vscode.ChatResponseStream, { id }: Ticket): void {
  stream.button({ title: t("Show Ticket {0}", shortId(id)), command: "superagent.showTicket", arguments: [id] });
}

export async function showTicketList(client: ApiClient, stream: vscode.ChatResponseStream): Promise<void> {
  const [open, latest] = await Promise.all([
    client.call("openTickets", {}),
    client.call("tickets", { limit: MAX_TICKETS }),
  ]);
  const tickets = [...new Map([...open, ...latest.rows.reverse()].map((ticket) => [ticket.id, ticket])).values()];
  const lines = tickets.map(
    (ticket) => `- \`${shortId(ticket.id)}\` **${words.status(ticket)}** ${escapeMarkdown(ticket.title)}`,
  );
  stream.markdown(lines.join("\n") || t("There are no tickets yet. Tell me what should be done."));
  if (latest.older !== null) stream.markdown(`\n\n${t("Older tickets are on the board.")}`);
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

/** Text as Markdown that shows exactly that text. */
export function escapeMarkdown(text: string): string {
  return text.trim().replace(/[\\`*_[\]<>#|~&$]/g, "\\$&");
}
