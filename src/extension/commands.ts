import * as vscode from "vscode";
import * as z from "zod";
import { LandingOrder } from "../api/board";
import { api } from "../api/table";
import { messageOf, parseOrRefuse, Refusal } from "../domain/refusal";
import { type Cause, isBusy, isOpen, shortId, statusAfter, type Ticket } from "../domain/ticket";
import type { Connection } from "../host/connection";
import { allowSettings } from "./allow-settings";
import { runBacktest } from "./backtest";
import type { Board } from "./board";
import type { Comments } from "./comments";
import type { EditorConfiguration } from "./configuration";
import { addSchedule, chooseChannel, connect, type ConnectParts, disconnect } from "./connect";
import type { Connections } from "./connections";
import { sendContext, sendProblem } from "./editor-context";
import { attachToHub, detachFromHub, enableDevice } from "./hub";
import { inertLine } from "./inert";
import { addSpecialist, erase, exportEverything, pickFromHistory, remember, searchHistory } from "./knowledge";
import { cleanUp, createPullRequest, discardTicket, landTicket, setVerifyCommand, worktreeOf } from "./landing";
import { pickTicket } from "./pick-ticket";
import { askForRequest, sendRequest, withdrawRequest } from "./request";
import { retireDevice } from "./retire-device";
import { openReview } from "./review";
import { askForModel, setUpModel } from "./set-up-model";
import { setUpProject } from "./set-up-project";
import { revokeApprovals, setSecret } from "./trust";
import { undoAction } from "./undo";
import { t } from "./words";

interface CommandParts {
  connections: Connections;
  board: Board;
  comments: Comments;
  configuration: EditorConfiguration;
  log: vscode.LogOutputChannel;
}

type Commands = Record<string, (first: unknown, second: unknown) => unknown>;

/** A command that needs a text or a ticket's id takes it as its argument, and asks when it has none. */
export function registerCommands(parts: CommandParts): vscode.Disposable {
  return vscode.Disposable.from(
    ...Object.entries({
      ...windowCommands(parts),
      ...channelCommands(parts),
      ...knowledgeCommands(parts),
      ...ticketCommands(parts),
    }).map(([name, command]) =>
      vscode.commands.registerCommand(`superagent.${name}`, async (first: unknown, second: unknown) => {
        try {
          await command(first, second);
        } catch (error) {
          if (error instanceof vscode.CancellationError) return;
          parts.log.error(messageOf(error));
          void vscode.window.showErrorMessage(inertLine(messageOf(error), 600));
        }
      }),
    ),
  );
}

function windowCommands({ connections, board, comments, configuration, log }: CommandParts): Commands {
  return {
    async newRequest(given): Promise<void> {
      await connections.call("status", {});
      const text =
        given === undefined ? await askForRequest({ title: t("New Request") }) : parseOrRefuse(z.string(), given);
      if (text !== undefined) await sendRequest(connections, { text });
    },
    sendContext: (clicked, selected) => sendContext(connections, clicked, selected),
    sendProblem: (uri, problem) => sendProblem(connections, uri as vscode.Uri, problem as vscode.Diagnostic),
    async showBoard(root): Promise<void> {
      if (typeof root === "string") await connections.select(root);
      await board.show({});
    },
    showOverview: () => board.showOverview(),
    addComment: (reply) => comments.add(reply as vscode.CommentReply),
    deleteComment: (thread) => comments.remove(thread as vscode.CommentThread),
    async sendComments(reply): Promise<void> {
      if (reply) await comments.add(reply as vscode.CommentReply);
      await comments.send();
    },
    pauseRouting: () => connections.call("pause", { paused: true }),
    withdraw: (trigger, root) => withdrawRequest(connections, trigger, root),
    resumeRouting: () => connections.call("pause", { paused: false }),
    setUpModel: () => connections.leaveTour().then(() => setUpModel(configuration)),
    setVerifyCommand: async () => setVerifyCommand(await connections.selected()),
    setUpProject: async () => setUpProject(await connections.current()),
    backtest: async () => runBacktest(await connections.current()),
    setSecret: () => connections.leaveTour().then(() => setSecret(configuration.secrets)),
    revokeApprovals: () => revokeApprovals(connections),
    allowSettings: () => connections.leaveTour().then(() => allowSettings(configuration)),
    async undo(given): Promise<void> {
      const subject = parseOrRefuse(z.string().optional(), given);
      await undoAction(await (subject ? connections.holding(subject) : connections.current()), subject);
    },
    cleanUp: () => cleanUp(connections),
    async choose(given, ticket): Promise<void> {
      const client = typeof ticket === "string" ? await connections.holding(ticket) : connections;
      await client.call("choose", parseOrRefuse(api.choose.input, given));
    },
    takeTour: () => Promise.all([vscode.commands.executeCommand("superagent.board.focus"), connections.takeTour()]),
    endTour: () => connections.endTour(),
    showLog: () => log.show(),
  };
}

function channelCommands({ connections, configuration }: CommandParts): Commands {
  const current = async (): Promise<ConnectParts> => ({
    connection: (await connections.selected()).connection,
    configuration,
  });
  const selected = async (): Promise<ConnectParts> => {
    const parts = await current();
    if (parts.connection.hub)
      throw new Refusal(t("A hub has this repository's channels. Change them in its settings."));
    return parts;
  };
  return {
    attachToHub: async () => attachToHub(await current()),
    enableDevice: async () => enableDevice(await current()),
    retireDevice: () => retireDevice(connections),
    detachFromHub: async () => detachFromHub(await current()),
    connectChannel: async () => chooseChannel(await selected()),
    connectGitHub: async () => connect(await selected(), "github"),
    connectGitLab: async () => connect(await selected(), "gitlab"),
    connectFeishu: async () => connect(await selected(), "feishu"),
    connectSlack: async () => connect(await selected(), "slack"),
    connectEmail: async () => connect(await selected(), "email"),
    addSchedule: async () => addSchedule(await selected()),
    disconnectChannel: async () => disconnect(await selected()),
  };
}

function knowledgeCommands({ connections }: CommandParts): Commands {
  return {
    searchHistory: () => searchHistory(connections),
    remember: (text) => remember(connections, text),
    addSpecialist: async () => addSpecialist((await connections.current()).site.checkout.root),
    export: async () => exportEverything(await connections.current()),
    async eraseThread(given): Promise<void> {
      const client = await connections.current();
      if (given !== undefined) return erase(client, { thread: parseOrRefuse(z.string(), given) });
      const { thread, ticket } = (await pickFromHistory(client, t("Erase Thread"))) ?? {};
      const first = thread ?? (ticket && (await client.call("ticket", { ticket })).threads[0]);
      if (first) await erase(client, { thread: first });
    },
  };
}

function ticketCommands({ connections, board, comments }: CommandParts): Commands {
  const onTicket =
    (
      title: string,
      fits: (ticket: Ticket) => boolean,
      act: (connection: Connection, ticket: string) => Promise<unknown>,
    ) =>
    async (given: unknown): Promise<void> => {
      const name = given === undefined ? await pickTicket(connections, title, fits) : parseOrRefuse(z.string(), given);
      if (name === undefined) return;
      const connection = await connections.holding(name);
      await act(connection, (await connection.call("ticket", { ticket: name })).id);
    };
  const can = (cause: Cause) => (ticket: Ticket) => !isBusy(ticket) && statusAfter(ticket.status, cause) !== undefined;
  const hasChanges = ({ changedFiles, closure }: Ticket): boolean => changedFiles > 0 && !closure;
  const hasWorktree = ({ worktree }: Ticket): boolean => worktree !== null;
  const show = (landing: boolean) => async (connection: Connection, ticket: string) => {
    await connections.select(connection.site.checkout.root);
    await board.show({ ticket, landing });
  };
  return {
    showTicket: onTicket(t("Show Ticket"), () => true, show(false)),
    stopTicket: onTicket(t("Stop Ticket"), isOpen, (client, ticket) => client.call("stop", { ticket })),
    resumeTicket: onTicket(t("Resume Ticket"), can("resume"), (client, ticket) => client.call("resume", { ticket })),
    retryTicket: onTicket(t("Retry with Another Model"), can("rework"), async (client, ticket) => {
      const model = await askForModel();
      if (model) await client.call("resume", { ticket, model });
    }),
    reviewTicket: onTicket(t("Review Ticket"), hasChanges, (_client, ticket) => openReview(connections, { ticket })),
    async mergeTicket(given): Promise<void> {
      if (typeof given !== "object") return onTicket(t("Merge Ticket"), hasChanges, show(true))(given);
      const order = parseOrRefuse(LandingOrder, given);
      await landTicket(await connections.holding(order.ticket), order, comments);
    },
    createPullRequest: onTicket(t("Create Pull Request"), hasChanges, createPullRequest),
    discardTicket: onTicket(t("Discard Ticket"), can("close"), discardTicket),
    eraseTicket: onTicket(
      t("Erase Ticket"),
      (one) => !isBusy(one),
      (client, ticket) => erase(client, { ticket }),
    ),
    openWorktree: onTicket(t("Open Worktree"), hasWorktree, async (client, ticket) =>
      vscode.commands.executeCommand("vscode.openFolder", vscode.Uri.file(await worktreeOf(client, ticket)), {
        forceNewWindow: true,
      }),
    ),
    openTerminal: onTicket(t("Open Terminal in Worktree"), hasWorktree, async (client, ticket) =>
      vscode.window.createTerminal({ name: shortId(ticket), cwd: await worktreeOf(client, ticket) }).show(),
    ),
  };
}
