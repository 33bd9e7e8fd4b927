import * as vscode from "vscode";
import { Refusal } from "../domain/refusal";
import { clip, fenced } from "../domain/text";
import { isStopped } from "../domain/ticket";
import type { Connections } from "./connections";
import { placeOf, SCHEME } from "./review";
import { t } from "./words";

const KEY = "comments";
const MAX_QUOTE = 1000;

/** Lines count from 0. */
interface Draft {
  uri: string;
  first: number;
  last: number;
  quote: string;
  texts: string[];
}

/** Comments on a review's lines. They outlast a reload, and wait until they are sent as one follow-up. */
export class Comments implements vscode.Disposable {
  private readonly controller = vscode.comments.createCommentController("superagent", "Superagent");
  private readonly item = vscode.window.createStatusBarItem("superagent.comments", vscode.StatusBarAlignment.Left);
  private readonly drafts = new Map<vscode.CommentThread, Draft>();
  private sending: Promise<void> | undefined;

  constructor(
    private readonly connections: Connections,
    private readonly memory: vscode.Memento,
  ) {
    this.controller.options = { prompt: t("Comment for the Worker"), placeHolder: t("Comment for the Worker") };
    this.controller.commentingRangeProvider = {
      provideCommentingRanges: ({ uri, lineCount }) =>
        uri.scheme === SCHEME ? [new vscode.Range(0, 0, lineCount - 1, 0)] : [],
    };
    this.item.name = t("Superagent Comments");
    this.item.command = "superagent.sendComments";
    this.item.backgroundColor = new vscode.ThemeColor("statusBarItem.warningBackground");
    for (const draft of memory.get<Draft[]>(KEY, [])) {
      const range = new vscode.Range(draft.first, 0, draft.last, 0);
      this.put(this.controller.createCommentThread(vscode.Uri.parse(draft.uri), range, []), draft);
    }
    this.showCount();
  }

  async add({ thread, text }: vscode.CommentReply): Promise<void> {
    if (!text.trim()) return;
    const [first, last] = [thread.range?.start.line ?? 0, thread.range?.end.line ?? 0];
    const lines = (await vscode.workspace.openTextDocument(thread.uri)).getText(
      new vscode.Range(first, 0, last + 1, 0),
    );
    const texts = [...(this.drafts.get(thread)?.texts ?? []), text.trim()];
    this.put(thread, { uri: thread.uri.toString(), first, last, quote: clip(lines, MAX_QUOTE), texts });
    await this.save();
  }

  async remove(...threads: vscode.CommentThread[]): Promise<void> {
    for (const thread of threads) {
      this.drafts.delete(thread);
      thread.dispose();
    }
    await this.save();
  }

  /** A ticket's comments stay if it cannot take them, and do not hold back those of another. */
  send(): Promise<void> {
    return (this.sending ??= this.sendAll().finally(() => (this.sending = undefined)));
  }

  has(ticket: string): boolean {
    return [...this.drafts.keys()].some((thread) => ticketOf(thread) === ticket);
  }

  dispose(): void {
    this.controller.dispose();
    this.item.dispose();
  }

  private async sendAll(): Promise<void> {
    const tickets = new Set([...this.drafts.keys()].map(ticketOf));
    if (tickets.size === 0)
      throw new Refusal(t("There are no comments to send. Review a ticket, and click beside a line."));
    const sendings = [...tickets].map(async (ticket) => {
      const mine = [...this.drafts].filter(([thread]) => ticketOf(thread) === ticket);
      const connection = await this.connections.holding(ticket);
      if (isStopped(await connection.call("ticket", { ticket })))
        throw new Refusal(t("This ticket is stopped. Resume it to go on or to send it a message."));
      const text = [t("Comments from my review:"), ...mine.map(([, draft]) => describe(draft))].join("\n\n");
      await connection.send({ channel: "editor", text, directive: { action: "attach", ticket } });
      await this.remove(...mine.map(([thread]) => thread));
    });
    await Promise.all(sendings);
  }

  private put(thread: vscode.CommentThread, draft: Draft): void {
    this.drafts.set(thread, draft);
    thread.label = t("Not sent yet");
    thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    thread.comments = draft.texts.map((body) => ({
      body,
      mode: vscode.CommentMode.Preview,
      author: { name: t("You") },
    }));
  }

  private async save(): Promise<void> {
    this.showCount();
    await this.memory.update(KEY, [...this.drafts.values()]);
  }

  private showCount(): void {
    this.item.text = `$(send) ${t("Send Comments ({0})", this.drafts.size)}`;
    if (this.drafts.size > 0) this.item.show();
    else this.item.hide();
  }
}

function ticketOf({ uri }: vscode.CommentThread): string {
  return placeOf(uri).ticket;
}

function describe({ uri, first, last, quote, texts }: Draft): string {
  const { path, side } = placeOf(vscode.Uri.parse(uri));
  const place = `${path}:${first + 1}${last > first ? `-${last + 1}` : ""}`;
  return [side === "base" ? t("{0}, before your change", place) : place, fenced(quote), ...texts].join("\n");
}
