import { join } from "node:path";
import * as vscode from "vscode";
import { follow, type Outcome } from "../api/follow";
import type { Client } from "../api/table";
import { steps } from "../api/transcript";
import type { Reply } from "../domain/reply";
import { shortId, type Ticket } from "../domain/ticket";
import { inertMarkdown } from "./inert";

const MAX_FILES = 20;
const MAX_TICKETS = 20;

/** Streams the acknowledgement, the progress and the result of a message into a chat response. */
export async function streamOutcome(
  client: Client,
  trigger: string,
  stream: vscode.ChatResponseStream,
  signal: AbortSignal,
): Promise<Outcome> {
  const paragraph = (text: string): void => stream.markdown(`${inertMarkdown(text)}\n\n`);
  const progress = (text: string): void => stream.progress(plain(text));
  progress("Stored. Routing…");
  const outcome = await follow(
    client,
    trigger,
    {
      alert: progress,
      entry(entry, subAgent): void {
        if (entry.kind === "message" && !subAgent) progress("The Worker has your message.");
        for (const step of steps(entry, subAgent)) progress(step);
      },
      reply(reply): void {
        paragraph([reply.text, reply.details].filter(Boolean).join("\n\n"));
      },
    },
    signal,
  );
  if (signal.aborted) return outcome;

  const { need, evaluations, tickets, replies } = outcome;
  if (need?.kind === "model") {
    paragraph(`Your message is stored, and waits. ${need.text}`);
    stream.button({ title: "Set Up Model", command: "superagent.setUpModel" });
  } else if (need?.choices) {
    if (!need.ticket) paragraph(need.text);
    if (need.command !== undefined) stream.markdown(new vscode.MarkdownString().appendCodeblock(need.command, "sh"));
    for (const { id, label } of need.choices)
      stream.button({ title: label, command: "superagent.choose", arguments: [{ need: need.id, choice: id }] });
  } else if (need?.kind === "routing") {
    stream.button({ title: "Show Board", command: "superagent.board.focus" });
  } else if (outcome.trigger.status === "stored") {
    paragraph("Your message is stored, and waits because routing is paused.");
    stream.button({ title: "Resume Routing", command: "superagent.resumeRouting" });
  } else if (replies.length === 0) {
    // Not a reply: without it, Chat would show an empty response as if something had gone wrong.
    paragraph(`_${plain(evaluations.find(({ action }) => action === "ignore")?.reason ?? "Nothing to do.")}_`);
    return outcome;
  }
  for (const ticket of tickets) {
    showFiles(
      stream,
      ticket,
      replies.findLast((reply) => reply.ticket === ticket.id && reply.kind === "result"),
    );
    showTicketButton(stream, ticket);
  }
  return outcome;
}

export function showTicketButton(stream: vscode.ChatResponseStream, { id }: Ticket): void {
  stream.button({ title: `Show Ticket ${shortId(id)}`, command: "superagent.showTicket", arguments: [id] });
}

export async function showTickets(client: Client, stream: vscode.ChatResponseStream): Promise<void> {
  const [open, latest] = await Promise.all([
    client.call("openTickets", {}),
    client.call("tickets", { limit: MAX_TICKETS }),
  ]);
  const tickets = [...new Map([...open, ...latest.rows.reverse()].map((ticket) => [ticket.id, ticket])).values()];
  const lines = tickets.map(({ id, status, title }) => `- \`${shortId(id)}\` **${status}** ${plain(title)}`);
  stream.markdown(lines.join("\n") || "There are no tickets yet. Tell me what should be done.");
  if (latest.older !== null) stream.markdown("\n\nOlder tickets are on the board.");
}

function showFiles(stream: vscode.ChatResponseStream, { worktree }: Ticket, result: Reply | undefined): void {
  const files = result?.files ?? [];
  for (const { path, change } of files.slice(0, MAX_FILES)) {
    stream.markdown(`- ${change} `);
    if (worktree && change !== "deleted") stream.anchor(vscode.Uri.file(join(worktree, path)), path);
    else stream.markdown(plain(path));
    stream.markdown("\n");
  }
  if (files.length > MAX_FILES) stream.markdown(`- and ${files.length - MAX_FILES} more\n`);
}

/** Text as Markdown that shows exactly that text. */
function plain(text: string): string {
  return text.trim().replace(/[\\`*_[\]<>#|~&$]/g, "\\$&");
}
