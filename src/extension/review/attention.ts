import * as vscode from "vscode";
import { AttentionMeter } from "../../client/attention-meter";
import { logError } from "../ui/output-log";
import type { Connections } from "../window/connections";
import { parseReviewUri, REVIEW_SCHEME } from "./uri";

/** Records the time that the person spends on each ticket in this window. */
export class AttentionRecorder implements vscode.Disposable {
  private readonly meter: AttentionMeter;
  private readonly subscriptions = vscode.Disposable.from(
    vscode.window.onDidChangeWindowState(({ focused }) => focused || this.meter.stop()),
    vscode.window.onDidChangeActiveTextEditor((editor) => this.noteInDiff(editor) || this.meter.leave("diff")),
    vscode.window.onDidChangeTextEditorVisibleRanges(({ textEditor }) => this.noteInDiff(textEditor)),
    // A selection that has no `kind` was not made by the person.
    vscode.window.onDidChangeTextEditorSelection(
      ({ textEditor, kind }) => kind === undefined || this.noteInDiff(textEditor) || this.meter.stop(),
    ),
  );

  constructor(connections: Connections) {
    const record = async (ticket: string, ms: number): Promise<void> => {
      await (await connections.findByTicket(ticket)).call("recordAttention", { ticket, ms });
    };
    this.meter = new AttentionMeter(
      () => performance.now(),
      (ticket, ms) => void record(ticket, ms).catch(logError),
    );
  }

  /** With no ticket, the person has left the board or the ticket. */
  noteOnBoard(ticket: string | undefined): void {
    if (ticket === undefined) this.meter.leave("board");
    else if (vscode.window.state.focused) this.meter.noteActivity(ticket, "board");
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  /** Returns false unless the editor shows a ticket's file in a focused window. */
  private noteInDiff(editor: vscode.TextEditor | undefined): boolean {
    const uri = editor?.document.uri;
    if (uri?.scheme !== REVIEW_SCHEME || !vscode.window.state.focused) return false;
    this.meter.noteActivity(parseReviewUri(uri).ticket, "diff");
    return true;
  }
}
