import { randomBytes } from "node:crypto";
import * as vscode from "vscode";
import * as z from "zod";
import { messageOf, Refusal } from "../domain/refusal";
import { isOpen, shortId, statusAfter, type Ticket } from "../domain/ticket";
import type { Directive } from "../domain/trigger";
import { showTickets, showTicketButton, streamOutcome } from "./chat-response";
import type { Connections } from "./connections";
import { signalOf } from "./editor-model";
import { inertMarkdown } from "./inert";

/** Each response carries its chat's thread, since the API gives a chat no id. */
const Metadata = z.object({
  thread: z.string(),
  options: z.array(z.string()).default([]),
  ticket: z.string().optional(),
});
type Metadata = z.input<typeof Metadata>;

interface Turn {
  connections: Connections;
  thread: string;
  prompt: string;
  stream: vscode.ChatResponseStream;
  signal: AbortSignal;
}

export function registerChat(
  connections: Connections,
  streamingThreads: Set<string>,
  extensionUri: vscode.Uri,
): vscode.ChatParticipant {
  const participant = vscode.chat.createChatParticipant(
    "superagent.chat",
    async ({ command, prompt }, { history }, stream, token) => {
      const thread = threadOf(history);
      streamingThreads.add(thread);
      try {
        const turn = { connections, thread, prompt: prompt.trim(), stream, signal: signalOf(token) };
        return { metadata: { thread, ...(await respond(command, turn)) } };
      } catch (error) {
        return { metadata: { thread }, errorDetails: { message: inertMarkdown(messageOf(error)) } };
      } finally {
        streamingThreads.delete(thread);
      }
    },
  );
  participant.iconPath = vscode.Uri.joinPath(extensionUri, "media", "icon.png");
  participant.followupProvider = {
    provideFollowups({ metadata }): vscode.ChatFollowup[] {
      const { options = [], ticket } = Metadata.safeParse(metadata).data ?? {};
      return options.map((option) => ({ label: option, prompt: `${ticket} ${option}`, command: "to" }));
    },
  };
  return participant;
}

function threadOf(history: vscode.ChatContext["history"]): string {
  const threads = history.map((turn) =>
    "result" in turn ? Metadata.safeParse(turn.result.metadata).data?.thread : undefined,
  );
  return threads.findLast(Boolean) ?? `chat:${randomBytes(4).toString("hex")}`;
}

async function respond(command: string | undefined, turn: Turn): Promise<Partial<Metadata> | undefined> {
  const { connections, prompt, stream } = turn;
  switch (command) {
    case "tickets":
      await showTickets(connections, stream);
      return undefined;
    case "stop":
    case "resume": {
      const fits =
        command === "stop" ? isOpen : ({ status }: Ticket): boolean => statusAfter(status, "resume") !== undefined;
      const ticket = await connections.call(command, { ticket: prompt || (await ticketOfChat(turn, command, fits)) });
      const words =
        command === "stop"
          ? "is stopped. Its work is kept, and `/resume` takes it up again."
          : "goes on. Its result will come as a notification.";
      stream.markdown(`Ticket \`${shortId(ticket.id)}\` ${words}`);
      showTicketButton(stream, ticket);
      return undefined;
    }
    case "to": {
      const [, ticket, text] = /^(\S+)\s+([^]+)$/.exec(prompt) ?? [];
      if (!ticket || !text)
        throw new Refusal("Give a ticket's id and then your message, as in `/to 1a2b3c4d add a test`.");
      return send(turn, text, { action: "attach", ticket });
    }
    default:
      return send(turn, prompt, command === "new" ? { action: "accept" } : undefined);
  }
}

async function send(
  { connections, thread, stream, signal }: Turn,
  text: string,
  directive: Directive | undefined,
): Promise<Partial<Metadata>> {
  const trigger = await connections.send({ thread, text, directive });
  const { need } = await streamOutcome(connections, trigger.id, stream, signal);
  return { options: need?.options, ticket: need?.ticket && shortId(need.ticket) };
}

async function ticketOfChat(
  { connections, thread }: Turn,
  command: string,
  fits: (ticket: Ticket) => boolean,
): Promise<string> {
  const tickets = await connections.call("ticketsIn", { thread });
  const [ticket, ...others] = tickets.length === 1 ? tickets : tickets.filter(fits);
  if (ticket && others.length === 0) return ticket.id;
  const count = ticket ? "several tickets" : "no ticket";
  throw new Refusal(
    `This chat has ${count} to ${command}. Name one, as in \`/${command} 1a2b3c4d\`; \`/tickets\` lists them.`,
  );
}
