import * as vscode from "vscode";
import * as z from "zod";
import { LandingRequest } from "../api/board";
import { apiMethods } from "../api/methods";
import type { Connection } from "../client/connection";
import { getNextStatus, type TransitionCause } from "../domain/tickets/status";
import { isBusy, isOpen, shortId, type Ticket } from "../domain/tickets/ticket";
import { getErrorMessage, parseOrThrow, UserError } from "../lib/errors";
import type { BoardViews } from "./board/board";
import {
  addSchedule,
  chooseAndConnectChannel,
  chooseAndDisconnectChannel,
  type ConnectDeps,
  connectService,
} from "./channels/connect";
import {
  askToAddSpecialist,
  askToExport,
  askToRemember,
  confirmAndErase,
  pickFromHistory,
  searchAndShowHistory,
} from "./knowledge/commands";
import { askForModel, setUpModel } from "./model/set-up-model";
import { sendEditorContext, sendProblem } from "./requests/editor-context";
import { askForRequest, sendEditorRequest, withdrawRequest } from "./requests/send";
import type { ReviewComments } from "./review/comments";
import { openReview } from "./review/diff";
import {
  askForVerifyCommand,
  askToCleanUp,
  confirmAndDiscard,
  landWithProgress,
  publishWithProgress,
  requireLocalWorktree,
} from "./review/ticket-actions";
import { confirmAndUndo } from "./review/undo";
import { askToRevokeApprovals, askToSetSecret } from "./settings/approvals-and-secrets";
import type { EditorConfiguration } from "./settings/configuration";
import { askToAllowHeldSettings } from "./settings/held-settings";
import { promptAndRunBacktest } from "./setup/backtest";
import { runProjectSetUp } from "./setup/set-up-project";
import { askToAttachToHub, detachFromHub, enableDevice } from "./team/hub";
import { askToRetireDevice } from "./team/retire-device";
import { t } from "./ui/l10n";
import { pickTicket } from "./ui/pick-ticket";
import { sanitizeLine } from "./ui/sanitize";
import type { WindowConnections } from "./window/connections";

interface EditorCommandDeps {
  connections: WindowConnections;
  board: BoardViews;
  comments: ReviewComments;
  configuration: EditorConfiguration;
  log: vscode.LogOutputChannel;
}

type EditorCommandHandlers = Record<string, (first: unknown, second: unknown) => unknown>;

/** A command that needs a text or a ticket's id takes it as its argument, and asks when it has none. */
export function registerEditorCommands(parts: EditorCommandDeps): vscode.Disposable {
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
          parts.log.error(getErrorMessage(error));
          void vscode.window.showErrorMessage(sanitizeLine(getErrorMessage(error), 600));
        }
      }),
    ),
  );
}

function windowCommands({
  connections,
  board,
  comments,
  configuration,
  log,
}: EditorCommandDeps): EditorCommandHandlers {
  return {
    async newRequest(given): Promise<void> {
      await connections.call("status", {});
      const text =
        given === undefined ? await askForRequest({ title: t("New Request") }) : parseOrThrow(z.string(), given);
      if (text !== undefined) await sendEditorRequest(connections, { text });
    },
    sendContext: (clicked, selected) => sendEditorContext(connections, clicked, selected),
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
    setUpModel: () => connections.askToLeaveTour().then(() => setUpModel(configuration)),
    setVerifyCommand: async () => askForVerifyCommand(await connections.selectedRepository()),
    setUpProject: async () => runProjectSetUp(await connections.current()),
    backtest: async () => promptAndRunBacktest(await connections.current()),
    setSecret: () => connections.askToLeaveTour().then(() => askToSetSecret(configuration.secrets)),
    revokeApprovals: () => askToRevokeApprovals(connections),
    allowSettings: () => connections.askToLeaveTour().then(() => askToAllowHeldSettings(configuration)),
    async undo(given): Promise<void> {
      const subject = parseOrThrow(z.string().optional(), given);
      await confirmAndUndo(await (subject ? connections.findByTicket(subject) : connections.current()), subject);
    },
    cleanUp: () => askToCleanUp(connections),
    async choose(given, ticket): Promise<void> {
      const client = typeof ticket === "string" ? await connections.findByTicket(ticket) : connections;
      await client.call("choose", parseOrThrow(apiMethods.choose.input, given));
    },
    takeTour: () => Promise.all([vscode.commands.executeCommand("superagent.board.focus"), connections.takeTour()]),
    endTour: () => connections.endTour(),
    showLog: () => log.show(),
  };
}

function channelCommands({ connections, configuration }: EditorCommandDeps): EditorCommandHandlers {
  const current = async (): Promise<ConnectDeps> => ({
    connection: (await connections.selectedRepository()).connection,
    configuration,
  });
  const selected = async (): Promise<ConnectDeps> => {
    const parts = await current();
    if (parts.connection.hub)
      throw new UserError(
        t("This repository is attached to a hub, which runs its channels. Change them in the hub's settings."),
      );
    return parts;
  };
  return {
    attachToHub: async () => askToAttachToHub(await current()),
    enableDevice: async () => enableDevice(await current()),
    retireDevice: () => askToRetireDevice(connections),
    detachFromHub: async () => detachFromHub(await current()),
    connectChannel: async () => chooseAndConnectChannel(await selected()),
    connectGitHub: async () => connectService(await selected(), "github"),
    connectGitLab: async () => connectService(await selected(), "gitlab"),
    connectFeishu: async () => connectService(await selected(), "feishu"),
    connectSlack: async () => connectService(await selected(), "slack"),
    connectEmail: async () => connectService(await selected(), "email"),
    addSchedule: async () => addSchedule(await selected()),
    disconnectChannel: async () => chooseAndDisconnectChannel(await selected()),
  };
}

function knowledgeCommands({ connections }: EditorCommandDeps): EditorCommandHandlers {
  return {
    searchHistory: () => searchAndShowHistory(connections),
    remember: (text) => askToRemember(connections, text),
    addSpecialist: async () => askToAddSpecialist((await connections.current()).paths.checkout.root),
    export: async () => askToExport(await connections.current()),
    async eraseThread(given): Promise<void> {
      const client = await connections.current();
      if (given !== undefined) return confirmAndErase(client, { thread: parseOrThrow(z.string(), given) });
      const { thread, ticket } = (await pickFromHistory(client, t("Erase Thread"))) ?? {};
      const first = thread ?? (ticket && (await client.call("ticket", { ticket })).threads[0]);
      if (first) await confirmAndErase(client, { thread: first });
    },
  };
}

function ticketCommands({ connections, board, comments }: EditorCommandDeps): EditorCommandHandlers {
  const onTicket =
    (
      title: string,
      fits: (ticket: Ticket) => boolean,
      act: (connection: Connection, ticket: string) => Promise<unknown>,
    ) =>
    async (given: unknown): Promise<void> => {
      const name = given === undefined ? await pickTicket(connections, title, fits) : parseOrThrow(z.string(), given);
      if (name === undefined) return;
      const connection = await connections.findByTicket(name);
      await act(connection, (await connection.call("ticket", { ticket: name })).id);
    };
  const can = (cause: TransitionCause) => (ticket: Ticket) =>
    !isBusy(ticket) && getNextStatus(ticket.status, cause) !== undefined;
  const hasChanges = ({ changedFiles, closure }: Ticket): boolean => changedFiles > 0 && !closure;
  const hasWorktree = ({ worktree }: Ticket): boolean => worktree !== null;
  const show = (landing: boolean) => async (connection: Connection, ticket: string) => {
    await connections.select(connection.paths.checkout.root);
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
      const order = parseOrThrow(LandingRequest, given);
      await landWithProgress(await connections.findByTicket(order.ticket), order, comments);
    },
    createPullRequest: onTicket(t("Create Pull Request"), hasChanges, publishWithProgress),
    discardTicket: onTicket(t("Discard Ticket"), can("close"), confirmAndDiscard),
    eraseTicket: onTicket(
      t("Erase Ticket"),
      (one) => !isBusy(one),
      (client, ticket) => confirmAndErase(client, { ticket }),
    ),
    openWorktree: onTicket(t("Open Worktree"), hasWorktree, async (client, ticket) =>
      vscode.commands.executeCommand("vscode.openFolder", vscode.Uri.file(await requireLocalWorktree(client, ticket)), {
        forceNewWindow: true,
      }),
    ),
    openTerminal: onTicket(t("Open Terminal in Worktree"), hasWorktree, async (client, ticket) =>
      vscode.window.createTerminal({ name: shortId(ticket), cwd: await requireLocalWorktree(client, ticket) }).show(),
    ),
  };
}
