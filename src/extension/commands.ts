import * as vscode from "vscode";
import * as z from "zod";
import { apiMethods } from "../api/methods";
import type { Connection } from "../client/connection";
import { canPreview } from "../client/preview";
import { LandingRequest } from "../domain/merging/landing";
import { getNextStatus, type TransitionCause } from "../domain/tickets/status";
import { isActive, isBusy, type Ticket } from "../domain/tickets/ticket";
import { parseOrThrow, UserError } from "../lib/errors";
import type { BoardViews } from "./board/board";
import { addSchedule, askToConnect, askToDisconnect, type ConnectDeps, connectService } from "./channels/connect";
import * as knowledge from "./knowledge/commands";
import { setUpModel } from "./model/set-up-model";
import type { Previews } from "./preview/previews";
import { sendEditorContext, sendProblem } from "./requests/editor-context";
import { askForRequest, sendEditorRequest, withdrawRequest } from "./requests/send";
import type { ReviewComments } from "./review/comments";
import { openReview } from "./review/diff";
import { askToAddLandingRule, showLandingRules } from "./review/landing-rules";
import { askToMergeReady } from "./review/merge-queue";
import { askToRetry } from "./review/retry";
import * as actions from "./review/ticket-actions";
import { confirmAndUndo } from "./review/undo";
import { askToRevokeApprovals, askToSetSecret } from "./settings/approvals-and-secrets";
import type { EditorConfiguration } from "./settings/configuration";
import { askToAllowHeldSettings } from "./settings/held-settings";
import { promptAndRunBacktest } from "./setup/backtest";
import { askForVerifyCommand, runProjectSetUp } from "./setup/set-up-project";
import { askToAttachToHub, detachFromHub, enableDevice } from "./team/hub";
import { askToRetireDevice } from "./team/retire-device";
import { showError } from "./ui/dialogs";
import { t } from "./ui/l10n";
import { logError, outputLog } from "./ui/output-log";
import { pickTicket } from "./ui/pick-ticket";
import { askToStopBackgroundHosts } from "./window/background";
import type { Connections } from "./window/connections";
import { openOtherRepository } from "./window/other-repositories";

interface EditorCommandDeps {
  connections: Connections;
  board: BoardViews;
  comments: ReviewComments;
  configuration: EditorConfiguration;
  previews: Previews;
}

/** Handlers by command id, without the prefix "superagent.". */
type EditorHandlers = Record<string, (first: unknown, second: unknown) => unknown>;

type TicketHandler = (connection: Connection, ticket: string) => Promise<unknown>;

/** A command that needs a text or a ticket's id takes it as its argument, and asks the person if it gets none. */
export function registerEditorCommands(deps: EditorCommandDeps): vscode.Disposable {
  const groups = [windowCommands, hubAndChannelCommands, knowledgeCommands, ticketCommands];
  const registrations = groups
    .flatMap((group) => Object.entries(group(deps)))
    .map(([name, handler]) =>
      vscode.commands.registerCommand(`superagent.${name}`, async (first: unknown, second: unknown) => {
        try {
          await handler(first, second);
        } catch (error) {
          if (error instanceof vscode.CancellationError) return;
          logError(error);
          showError(error);
        }
      }),
    );
  return vscode.Disposable.from(...registrations);
}

/** A view's title bar passes its commands an argument of its own. */
function asText(argument: unknown): string | undefined {
  return typeof argument === "string" ? argument : undefined;
}

function windowCommands({ connections, board, comments, configuration }: EditorCommandDeps): EditorHandlers {
  return {
    async newRequest(given): Promise<void> {
      // If the repository cannot be used, this call fails before the person has typed a request.
      await connections.call("status", {});
      const text =
        given === undefined ? await askForRequest({ title: t("New Request") }) : parseOrThrow(z.string(), given);
      if (text !== undefined) await sendEditorRequest(await connections.current(), text);
    },
    sendContext: (clicked, selected) => sendEditorContext(connections, clicked, selected),
    sendProblem: (uri, problem) => sendProblem(connections, uri as vscode.Uri, problem as vscode.Diagnostic),
    async showBoard(root): Promise<void> {
      if (typeof root === "string") await connections.select(root);
      await board.show({});
    },
    showInbox: (root, item) => board.showInbox(asText(root), asText(item)),
    backToInbox: () => board.backToInbox(),
    showOverview: () => board.showOverview(),
    addComment: (reply) => comments.add(reply as vscode.CommentReply),
    passFinding: (thread) => comments.passFinding(thread as vscode.CommentThread),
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
    setSecret: () => connections.askToLeaveTour().then(() => askToSetSecret(configuration)),
    revokeApprovals: () => askToRevokeApprovals(connections),
    allowSettings: () => connections.askToLeaveTour().then(() => askToAllowHeldSettings(configuration)),
    async undo(given): Promise<void> {
      const subject = parseOrThrow(z.string().optional(), given);
      await confirmAndUndo(await (subject ? connections.findByTicket(subject) : connections.current()), subject);
    },
    cleanUp: () => actions.askToCleanUp(connections),
    async choose(given, ticket): Promise<void> {
      const client = typeof ticket === "string" ? await connections.findByTicket(ticket) : connections;
      await client.call("choose", parseOrThrow(apiMethods.choose.input, given));
    },
    takeTour: () => Promise.all([vscode.commands.executeCommand("superagent.board.focus"), connections.takeTour()]),
    endTour: () => connections.endTour(),
    stopBackground: askToStopBackgroundHosts,
    openRepository: (path) => openOtherRepository(connections, asText(path)),
    showLog: () => outputLog.show(),
  };
}

function hubAndChannelCommands({ connections, configuration }: EditorCommandDeps): EditorHandlers {
  const getDeps = async (): Promise<ConnectDeps> => ({
    connection: (await connections.selectedRepository()).connection,
    configuration,
  });
  const getLocalDeps = async (): Promise<ConnectDeps> => {
    const deps = await getDeps();
    if (!deps.connection.hub) return deps;
    throw new UserError(t("This repository's channels run on its hub. Change them in the hub's settings."));
  };
  return {
    attachToHub: async () => askToAttachToHub(await getDeps()),
    enableDevice: async () => enableDevice(await getDeps()),
    retireDevice: () => askToRetireDevice(connections),
    detachFromHub: async () => detachFromHub(await getDeps()),
    connectChannel: async () => askToConnect(await getLocalDeps()),
    connectGitHub: async () => connectService(await getLocalDeps(), "github"),
    connectGitLab: async () => connectService(await getLocalDeps(), "gitlab"),
    connectFeishu: async () => connectService(await getLocalDeps(), "feishu"),
    connectSlack: async () => connectService(await getLocalDeps(), "slack"),
    connectEmail: async () => connectService(await getLocalDeps(), "email"),
    addSchedule: async () => addSchedule(await getLocalDeps()),
    disconnectChannel: async () => askToDisconnect(await getLocalDeps()),
  };
}

function knowledgeCommands({ connections }: EditorCommandDeps): EditorHandlers {
  return {
    searchHistory: () => knowledge.searchAndShowHistory(connections),
    remember: (text) => knowledge.askToRemember(connections, text),
    addSpecialist: async () => knowledge.askToAddSpecialist((await connections.current()).paths.checkout.root),
    export: async () => knowledge.askToExport(await connections.current()),
    eraseThread: async (thread) => knowledge.askToEraseThread(await connections.current(), thread),
  };
}

function ticketCommands({ connections, board, comments, previews }: EditorCommandDeps): EditorHandlers {
  const onTicket =
    (title: string, isEligible: (ticket: Ticket) => boolean, act: TicketHandler) =>
    async (given: unknown): Promise<void> => {
      const ticket =
        given === undefined ? await pickTicket(connections, title, isEligible) : parseOrThrow(z.string(), given);
      if (ticket === undefined) return;
      const connection = await connections.findByTicket(ticket);
      await act(connection, (await connection.call("ticket", { ticket })).id);
    };
  const isIdle = (ticket: Ticket): boolean => !isBusy(ticket);
  const can = (cause: TransitionCause) => (ticket: Ticket) => isIdle(ticket) && !!getNextStatus(ticket.status, cause);
  const hasChanges = ({ changedFiles, closure }: Ticket): boolean => changedFiles > 0 && !closure;
  const hasWorktree = ({ worktree }: Ticket): boolean => worktree !== null;
  const show = (landing: boolean) => async (connection: Connection, ticket: string) => {
    await connections.select(connection.paths.checkout.root);
    await board.show({ ticket, landing });
  };
  return {
    showTicket: onTicket(t("Show Ticket"), () => true, show(false)),
    stopTicket: onTicket(t("Stop Ticket"), isActive, (client, ticket) => client.call("stop", { ticket })),
    resumeTicket: onTicket(t("Resume Ticket"), can("resume"), (client, ticket) => client.call("resume", { ticket })),
    retryTicket: onTicket(t("Retry with Another Agent or Model"), can("rework"), askToRetry),
    reviewTicket: onTicket(t("Review Ticket"), hasChanges, (_client, ticket) => openReview(connections, { ticket })),
    previewTicket: onTicket(t("Preview Ticket"), canPreview, (connection, ticket) => previews.open(connection, ticket)),
    showPreviews: () => previews.pick(),
    endPreview: () => previews.pickAndEnd(),
    async mergeTicket(given): Promise<void> {
      if (typeof given !== "object") return onTicket(t("Merge Ticket"), hasChanges, show(true))(given);
      const landing = parseOrThrow(LandingRequest, given);
      await actions.landWithProgress(await connections.findByTicket(landing.ticket), landing, comments);
    },
    mergeReady: async () => askToMergeReady(await connections.current(), comments),
    addLandingRule: async () => askToAddLandingRule(await connections.current()),
    showLandingRules: async () => showLandingRules(await connections.current()),
    createPullRequest: onTicket(t("Create Pull Request"), hasChanges, actions.publishWithProgress),
    discardTicket: onTicket(t("Discard Ticket"), can("close"), actions.confirmAndDiscard),
    eraseTicket: onTicket(t("Erase Ticket"), isIdle, (client, ticket) => knowledge.confirmAndErase(client, { ticket })),
    openWorktree: onTicket(t("Open Worktree"), hasWorktree, actions.openWorktree),
    openTerminal: onTicket(t("Open Terminal in Worktree"), hasWorktree, actions.openTerminal),
  };
}
