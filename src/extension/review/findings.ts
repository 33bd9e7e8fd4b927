import * as vscode from "vscode";
import type { ReviewFinding } from "../../domain/review/review";
import { formatPlace } from "../../lib/format";
import { toOneLine } from "../../lib/text";
import { t, words } from "../ui/l10n";
import { logError } from "../ui/output-log";
import type { Connections } from "../window/connections";
import { parseReviewUri, REVIEW_SCHEME } from "./uri";

const MAX_PLACE_CHARS = 300;

/** Shows the Reviewer's findings as read-only comments, on each file of a review for as long as that file is open. */
export class FindingThreads implements vscode.Disposable {
  private readonly controller = vscode.comments.createCommentController("superagent.reviewer", t("Reviewer"));
  private readonly findings = new Map<vscode.CommentThread, ReviewFinding>();
  private readonly listeners = vscode.Disposable.from(
    vscode.workspace.onDidOpenTextDocument((document) => this.show(document).catch(logError)),
    vscode.workspace.onDidCloseTextDocument(({ uri }) => this.hide(uri)),
  );

  constructor(private readonly connections: Connections) {}

  /** Returns a thread's finding in the words in which the person passes it to the Worker. */
  describe(thread: vscode.CommentThread): string | undefined {
    const finding = this.findings.get(thread);
    return finding && t("Please address the Reviewer's finding at {0}: {1}", describePlace(finding), finding.text);
  }

  dispose(): void {
    this.listeners.dispose();
    this.controller.dispose();
  }

  private async show(document: vscode.TextDocument): Promise<void> {
    const { uri, lineCount } = document;
    if (uri.scheme !== REVIEW_SCHEME) return;
    const { side, path } = parseReviewUri(uri);
    if (side === "base") return;
    const findings = await readFindings(this.connections, uri);
    if (document.isClosed) return;
    this.hide(uri);
    for (const [index, finding] of findings.entries()) {
      if (side === "findings") this.addThread(uri, index, finding);
      else if (finding.path === path) this.addThread(uri, Math.min(finding.line ?? 1, lineCount) - 1, finding);
    }
  }

  private addThread(uri: vscode.Uri, line: number, finding: ReviewFinding): void {
    const position = new vscode.Position(Math.max(line, 0), 0);
    // The editor shows a body that is a string as plain text.
    const comment = { body: finding.text, author: { name: t("Reviewer") }, mode: vscode.CommentMode.Preview };
    const thread = this.controller.createCommentThread(uri, new vscode.Range(position, position), [comment]);
    thread.label = t("Severity: {0}", words.severity(finding.severity));
    thread.canReply = false;
    thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    this.findings.set(thread, finding);
  }

  private hide(uri: vscode.Uri): void {
    for (const thread of this.findings.keys()) {
      if (thread.uri.toString() !== uri.toString()) continue;
      this.findings.delete(thread);
      thread.dispose();
    }
  }
}

/** Renders the side `findings` of a review. */
export async function listFindingPlaces(connections: Connections, uri: vscode.Uri): Promise<string> {
  return (await readFindings(connections, uri)).map(describePlace).join("\n");
}

async function readFindings(connections: Connections, uri: vscode.Uri): Promise<ReviewFinding[]> {
  const { ticket, result, findings: positions } = parseReviewUri(uri);
  const client = await connections.findByTicket(ticket);
  const all = await client.call("reviewFindings", { ticket, result });
  return positions ? positions.flatMap((position) => all[position] ?? []) : all;
}

function describePlace(finding: ReviewFinding): string {
  return toOneLine(formatPlace(finding), MAX_PLACE_CHARS);
}
