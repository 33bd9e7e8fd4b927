import * as vscode from "vscode";
import * as z from "zod";
import { pictureWarning } from "../api/picture-warning";
import { messageOf, Refusal } from "../domain/refusal";
import { isOpen, shortId, statusAfter, type Ticket } from "../domain/ticket";
import type { Connection, Outgoing } from "../host/connection";
import { plain, showTickets, showTicketButton, streamOutcome } from "./chat-response";
import { ChatThreads } from "./chat-threads";
import type { Connections } from "./connections";
import { chatUploads } from "./editor-context";
import { signalOf } from "./editor-model";
import { inertMarkdown } from "./inert";
import { t, words } from "./words";

/** The answers that a response offers as follow-ups, and the ticket that they go to. */
const Answers = z.object({ options: z.array(z.string()).default([]), ticket: z.string().optional() });
type Answers = z.input<typeof Answers>;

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
  { extensionUri, workspaceState }: vscode.ExtensionContext,
): vscode.ChatParticipant {
  const threads = new ChatThreads(workspaceState);
  const participant = vscode.chat.createChatParticipant(
    "superagent.chat",
    async ({ command, prompt, references }, { history }, stream, token) => {
      let chat = threads.find(history);
      try {
        const connection = await connections.at(chat?.root);
        const { root } = connection.site.checkout;
        chat = chat ? { ...chat, root } : await threads.start(root, stream);
        const { thread } = chat;
        streamingThreads.add(thread);
        const turn = { connection, references, thread, prompt: prompt.trim(), stream, signal: signalOf(token) };
        return { metadata: { ...chat, ...(await respond(command, turn)) } };
      } catch (error) {
        const message = error instanceof vscode.CancellationError ? t("Nothing was sent.") : messageOf(error);
        return { metadata: chat, errorDetails: { message: inertMarkdown(message) } };
      } finally {
        if (chat) streamingThreads.delete(chat.thread);
      }
    },
  );
  participant.iconPath = vscode.Uri.joinPath(extensionUri, "media", "icon.png");
  participant.followupProvider = {
    provideFollowups({ metadata }): vscode.ChatFollowup[] {
      const { options = [], ticket } = Answers.safeParse(metadata).data ?? {};
      return options.map((option) => ({ label: option, prompt: `${ticket} ${option}`, command: "to" }));
    },
  };
  return participant;
}

async function respond(command: string | undefined, turn: Turn): Promise<Answers | undefined> {
  const { connection, prompt, stream } = turn;
  switch (command) {
    case "tickets":
      await showTickets(connection, stream);
      return undefined;
    case "stop":
    case "resume": {
      if (command === "stop" && (await withdrawInstead(turn))) return undefined;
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
): Promise<Answers> {
  const trigger = await connection.send({
    channel: "editor",
    thread,
    text,
    uploads: await chatUploads(references),
    ...how,
  });
  const warning = await pictureWarning(connection, trigger, (names, model) => words.unseenPictures(names, model));
  if (warning) stream.markdown(`${plain(warning)}\n\n`);
  const { need } = await streamOutcome(connection, trigger.id, stream, signal);
  return { options: need?.options, ticket: need?.ticket && shortId(need.ticket) };
}

/** Withdraws the message that `/stop` names, or else this chat's that still wait. Returns whether no ticket is left to stop. */
async function withdrawInstead({ connection, thread, prompt, stream }: Turn): Promise<boolean> {
  if (prompt && !/^T\d+$/i.test(prompt)) return false;
  const withdrawn = await connection.call("withdraw", prompt ? { trigger: prompt } : { thread });
  for (const id of withdrawn) stream.markdown(`${t("Message {0} is withdrawn. No Worker will get it.", id)}\n\n`);
  return withdrawn.length > 0 && (prompt !== "" || !(await connection.call("ticketsIn", { thread })).some(isOpen));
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
