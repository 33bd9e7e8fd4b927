import { randomBytes } from "node:crypto";
import * as vscode from "vscode";
import * as z from "zod";
import { messageOf, Refusal } from "../domain/refusal";
import { isOpen, shortId, statusAfter, type Ticket } from "../domain/ticket";
import type { Connection, Outgoing } from "../host/connection";
import { showTickets, showTicketButton, streamOutcome } from "./chat-response";
import type { Connections } from "./connections";
import { chatUploads } from "./editor-context";
import { signalOf } from "./editor-model";
import { inertMarkdown } from "./inert";
import { t } from "./words";

/** Each response carries its chat's thread, since the API gives a chat no id. */
const Metadata = z.object({
  thread: z.string(),
  /** The checkout that it was sent to. */
  root: z.string().optional(),
  options: z.array(z.string()).default([]),
  ticket: z.string().optional(),
});
type Metadata = z.input<typeof Metadata>;

interface Turn {
  connection: Connection;
  references: readonly vscode.ChatPromptReference[];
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
    async ({ command, prompt, references }, { history }, stream, token) => {
      const { thread, root } = lastMetadata(history);
      streamingThreads.add(thread);
      try {
        if (root !== undefined) await connections.select(root);
        const connection = await connections.current();
        const turn = { connection, references, thread, prompt: prompt.trim(), stream, signal: signalOf(token) };
        return { metadata: { thread, root: connection.site.checkout.root, ...(await respond(command, turn)) } };
      } catch (error) {
        return { metadata: { thread, root }, errorDetails: { message: inertMarkdown(messageOf(error)) } };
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

function lastMetadata(history: vscode.ChatContext["history"]): Metadata {
  const all = history.map((turn) => ("result" in turn ? Metadata.safeParse(turn.result.metadata).data : undefined));
  return all.findLast(Boolean) ?? { thread: `chat:${randomBytes(4).toString("hex")}` };
}

async function respond(command: string | undefined, turn: Turn): Promise<Partial<Metadata> | undefined> {
  const { connection, prompt, stream } = turn;
  switch (command) {
    case "tickets":
      await showTickets(connection, stream);
      return undefined;
    case "stop":
    case "resume": {
      const fits =
        command === "stop" ? isOpen : ({ status }: Ticket): boolean => statusAfter(status, "resume") !== undefined;
      const ticket = await connection.call(command, { ticket: prompt || (await ticketOfChat(turn, command, fits)) });
      const id = `\`${shortId(ticket.id)}\``;
      stream.markdown(
        command === "stop"
          ? t("Ticket {0} is stopped. Its work is kept, and `/resume` takes it up again.", id)
          : t("Ticket {0} goes on. Its result will come as a notification.", id),
      );
      showTicketButton(stream, ticket);
      return undefined;
    }
    case "to": {
      const [, ticket, text] = /^(\S+)\s+([^]+)$/.exec(prompt) ?? [];
      if (!ticket || !text)
        throw new Refusal(t("Give a ticket's id and then your message, as in `/to 1a2b3c4d add a test`."));
      return send(turn, text, { directive: { action: "attach", ticket } });
    }
    case "as": {
      const [, specialist, text] = /^(\S+)\s+([^]+)$/.exec(prompt) ?? [];
      if (!specialist || !text)
        throw new Refusal(t("Give a specialist's name and then your request, as in `/as docs explain the new flag`."));
      return send(turn, text, { specialist });
    }
    case "remember":
      stream.markdown(t("Remembered as {0}.", (await connection.call("remember", { text: prompt })).id));
      return undefined;
    case "plan":
      return send(turn, prompt, { planFirst: true });
    default:
      return send(turn, prompt, command === "new" ? { directive: { action: "accept" } } : {});
  }
}

async function send(
  { connection, references, thread, stream, signal }: Turn,
  text: string,
  how: Pick<Outgoing, "directive" | "planFirst" | "specialist">,
): Promise<Partial<Metadata>> {
  const trigger = await connection.send({
    channel: "editor",
    thread,
    text,
    uploads: await chatUploads(references),
    ...how,
  });
  const { need } = await streamOutcome(connection, trigger.id, stream, signal);
  return { options: need?.options, ticket: need?.ticket && shortId(need.ticket) };
}

async function ticketOfChat(
  { connection, thread }: Turn,
  command: string,
  fits: (ticket: Ticket) => boolean,
): Promise<string> {
  const tickets = await connection.call("ticketsIn", { thread });
  const [ticket, ...others] = tickets.length === 1 ? tickets : tickets.filter(fits);
  if (ticket && others.length === 0) return ticket.id;
  throw new Refusal(
    t("This chat has no single ticket for that. Name one, as in `/{0} 1a2b3c4d`; `/tickets` lists them.", command),
  );
}
