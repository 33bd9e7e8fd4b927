import * as vscode from "vscode";
import * as z from "zod";
import type { Connection, MessageToSend } from "../../client/connection";
import { getUnseenPictureWarning } from "../../client/text/picture-warning";
import { getNextStatus } from "../../domain/tickets/status";
import { isActive, shortId } from "../../domain/tickets/ticket";
import { getErrorMessage, UserError } from "../../lib/errors";
import { toAbortSignal } from "../model/editor-model";
import { uploadChatReferences } from "../requests/editor-context";
import { t, words } from "../ui/l10n";
import { escapeMarkdown, sanitizeMarkdown } from "../ui/sanitize";
import type { Connections } from "../window/connections";
import { showTicketButton, showTicketList, streamOutcome } from "./response";
import { ChatThreads } from "./threads";

/** The answers that a response offers as follow-ups, and the ticket that they go to. */
const SuggestedAnswers = z.object({ options: z.array(z.string()).default([]), ticket: z.string().optional() });
type SuggestedAnswers = z.input<typeof SuggestedAnswers>;

interface ChatTurn {
  connection: Connection;
  references: readonly vscode.ChatPromptReference[];
  thread: string;
  prompt: string;
  stream: vscode.ChatResponseStream;
  signal: AbortSignal;
}

/** Registers `@superagent`. `streamingThreads` holds the threads whose responses are streaming at the moment. */
export function registerChatParticipant(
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
        const connection = await connections.switchTo(chat?.root);
        const { root } = connection.paths.checkout;
        chat = chat ? { ...chat, root } : await threads.start(root, stream);
        const { thread } = chat;
        streamingThreads.add(thread);
        const turn = { connection, references, thread, prompt: prompt.trim(), stream, signal: toAbortSignal(token) };
        return { metadata: { ...chat, ...(await respond(command, turn)) } };
      } catch (error) {
        const message = error instanceof vscode.CancellationError ? t("Nothing was sent.") : getErrorMessage(error);
        return { metadata: chat, errorDetails: { message: sanitizeMarkdown(message) } };
      } finally {
        if (chat) streamingThreads.delete(chat.thread);
      }
    },
  );
  participant.iconPath = vscode.Uri.joinPath(extensionUri, "media", "icon.png");
  participant.followupProvider = {
    provideFollowups({ metadata }): vscode.ChatFollowup[] {
      const { options = [], ticket } = SuggestedAnswers.safeParse(metadata).data ?? {};
      return options.map((option) => ({ label: option, prompt: `${ticket} ${option}`, command: "to" }));
    },
  };
  return participant;
}

async function respond(command: string | undefined, turn: ChatTurn): Promise<SuggestedAnswers | undefined> {
  const { connection, prompt, stream } = turn;
  switch (command) {
    case "tickets":
      await showTicketList(connection, stream);
      return undefined;
    case "stop":
    case "resume":
      if (command === "resume" || !(await withdrawWaitingMessages(turn))) await stopOrResume(command, turn);
      return undefined;
    case "to": {
      const usage = t("Give a ticket's id and then your message, as in `/to 1a2b3c4d add a test`.");
      const [ticket, text] = splitFirstWord(prompt, usage);
      return sendAndStream(turn, text, { directive: { action: "attach", ticket } });
    }
    case "as": {
      const usage = t("Give a specialist's name and then your request, as in `/as docs explain the new flag`.");
      const [specialist, text] = splitFirstWord(prompt, usage);
      return sendAndStream(turn, text, { specialist });
    }
    case "agent": {
      const usage = t("Give an agent's name and then your request, as in `/agent claude fix the date test`.");
      const [agent, text] = splitFirstWord(prompt, usage);
      return sendAndStream(turn, text, { agent });
    }
    case "remember":
      stream.markdown(t("Saved as note {0}.", (await connection.call("remember", { text: prompt })).id));
      return undefined;
    case "plan":
      return sendAndStream(turn, prompt, { planFirst: true });
    default:
      return sendAndStream(turn, prompt, command === "new" ? { directive: { action: "accept" } } : {});
  }
}

async function sendAndStream(
  { connection, references, thread, stream, signal }: ChatTurn,
  text: string,
  options: Pick<MessageToSend, "directive" | "planFirst" | "specialist" | "agent">,
): Promise<SuggestedAnswers> {
  const uploads = await uploadChatReferences(references);
  const trigger = await connection.send({ channel: "editor", thread, text, uploads, ...options });
  const warning = await getUnseenPictureWarning(connection, trigger, words.unseenPictures);
  if (warning) stream.markdown(`${escapeMarkdown(warning)}\n\n`);
  const { need } = await streamOutcome(connection, trigger.id, stream, signal);
  return { options: need?.options, ticket: need?.ticket && shortId(need.ticket) };
}

/** Withdraws the message that `/stop` names, or else all that wait in this chat. True if no ticket is left to stop. */
async function withdrawWaitingMessages({ connection, thread, prompt, stream }: ChatTurn): Promise<boolean> {
  if (prompt && !/^T\d+$/i.test(prompt)) return false;
  const withdrawn = await connection.call("withdraw", prompt ? { trigger: prompt } : { thread });
  for (const id of withdrawn) stream.markdown(`${t("Message {0} is withdrawn. No Worker will get it.", id)}\n\n`);
  return withdrawn.length > 0 && (prompt !== "" || !(await connection.call("ticketsIn", { thread })).some(isActive));
}

async function stopOrResume(command: "stop" | "resume", turn: ChatTurn): Promise<void> {
  const ticket = await turn.connection.call(command, { ticket: turn.prompt || (await findOnlyTicket(command, turn)) });
  const id = `\`${shortId(ticket.id)}\``;
  turn.stream.markdown(
    command === "stop"
      ? t("Ticket {0} is stopped. Its work is kept. Use `/resume` to continue it.", id)
      : t("Ticket {0} is resumed. You will get its result as a notification.", id),
  );
  showTicketButton(turn.stream, ticket);
}

/** Returns the id of the chat's only ticket, or of the only one that the command applies to. */
async function findOnlyTicket(command: "stop" | "resume", { connection, thread }: ChatTurn): Promise<string> {
  const tickets = await connection.call("ticketsIn", { thread });
  const eligible = tickets.filter((ticket) =>
    command === "stop" ? isActive(ticket) : getNextStatus(ticket.status, "resume"),
  );
  const [ticket, ...others] = tickets.length === 1 ? tickets : eligible;
  if (ticket && others.length === 0) return ticket.id;
  throw new UserError(
    t("Which ticket do you mean? Give its id, as in `/{0} 1a2b3c4d`. `/tickets` lists the ids.", command),
  );
}

function splitFirstWord(prompt: string, usage: string): [first: string, rest: string] {
  const [, first, rest] = /^(\S+)\s+([^]+)$/.exec(prompt) ?? [];
  if (!first || !rest) throw new UserError(usage);
  return [first, rest];
}
