import * as vscode from "vscode";
import * as z from "zod";
import { api } from "../api/table";
import { describeIssues, messageOf, parseOrRefuse } from "../domain/refusal";
import { isOpen, statusAfter, type Ticket } from "../domain/ticket";
import { MessageText } from "../domain/trigger";
import type { Board } from "./board";
import type { EditorConfiguration } from "./configuration";
import type { Connections } from "./connections";
import { inertLine } from "./inert";
import { pickTicket } from "./pick-ticket";
import { setUpModel } from "./set-up-model";
import { revokeApprovals, setSecret } from "./trust";

interface CommandParts {
  connections: Connections;
  board: Board;
  configuration: EditorConfiguration;
  log: vscode.LogOutputChannel;
}

/** A command that needs a text or a ticket's id takes it as its argument, and asks when it has none. */
export function registerCommands({ connections, board, configuration, log }: CommandParts): vscode.Disposable {
  const onTicket =
    (title: string, fits: (ticket: Ticket) => boolean, act: (ticket: string) => Promise<unknown>) =>
    async (given: unknown): Promise<void> => {
      const ticket =
        given === undefined ? await pickTicket(connections, title, fits) : parseOrRefuse(z.string(), given);
      if (ticket !== undefined) await act(ticket);
    };

  const commands: Record<string, (argument: unknown) => unknown> = {
    async newRequest(given): Promise<void> {
      await connections.call("status", {});
      const text = given === undefined ? await askForRequest() : parseOrRefuse(z.string(), given);
      if (text === undefined) return;
      const { id } = await connections.send({ text });
      vscode.window.setStatusBarMessage(`Superagent has your request (${id}).`, 4000);
    },
    stopTicket: onTicket("Stop Ticket", isOpen, (ticket) => connections.call("stop", { ticket })),
    resumeTicket: onTicket(
      "Resume Ticket",
      ({ status }) => statusAfter(status, "resume") !== undefined,
      (ticket) => connections.call("resume", { ticket }),
    ),
    showTicket: onTicket(
      "Show Ticket",
      () => true,
      async (ticket) => board.show((await connections.call("ticket", { ticket })).id),
    ),
    pauseRouting: () => connections.call("pause", { paused: true }),
    resumeRouting: () => connections.call("pause", { paused: false }),
    setUpModel: () => setUpModel(configuration),
    setSecret: () => setSecret(configuration.secrets),
    revokeApprovals: () => revokeApprovals(connections),
    choose: (given) => connections.call("choose", parseOrRefuse(api.choose.input, given)),
    takeTour: () => Promise.all([vscode.commands.executeCommand("superagent.board.focus"), connections.takeTour()]),
    endTour: () => connections.endTour(),
    showLog: () => log.show(),
  };

  return vscode.Disposable.from(
    ...Object.entries(commands).map(([name, command]) =>
      vscode.commands.registerCommand(`superagent.${name}`, async (argument: unknown) => {
        try {
          await command(argument);
        } catch (error) {
          log.error(messageOf(error));
          void vscode.window.showErrorMessage(inertLine(messageOf(error), 600));
        }
      }),
    ),
  );
}

function askForRequest(): Thenable<string | undefined> {
  return vscode.window.showInputBox({
    title: "New Request",
    placeHolder: "What should be done?",
    ignoreFocusOut: true,
    validateInput(text): string | undefined {
      const { error } = MessageText.safeParse(text);
      return error && describeIssues(error);
    },
  });
}
