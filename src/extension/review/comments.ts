import * as vscode from "vscode";
import { isStopped, shortId, type Ticket } from "../../domain/tickets/ticket";
import { getErrorMessage, UserError } from "../../lib/errors";
import { toCodeBlock, truncate } from "../../lib/text";
import { t, words } from "../ui/l10n";
import { sanitizeLine } from "../ui/sanitize";
import type { WindowConnections } from "../window/connections";
import { alertToLog, type ChangeWatcher, watchChanges } from "../window/watch";
import { parseReviewUri, REVIEW_SCHEME } from "./diff";

const STORAGE_KEY = "comments";
const MAX_QUOTE_CHARS = 1000;

/** Lines count from 0. */
interface CommentDraft {
  uri: string;
  first: number;
  last: number;
  quote: string;
  texts: string[];
  /** The checkout of the tour that it was written in. It ends with that tour. */
  tour?: string;
  /** Its ticket is closed, and the person has been told. */
  closed?: boolean;
}

type DraftedThread = [vscode.CommentThread, CommentDraft];

/** Comments on a review's lines. They outlast a reload, and wait until they are sent as one follow-up. */
export class ReviewComments implements vscode.Disposable {
  private readonly controller = vscode.comments.createCommentController("superagent", "Superagent");
  private readonly item = vscode.window.createStatusBarItem("superagent.comments", vscode.StatusBarAlignment.Left);
  private readonly drafts = new Map<vscode.CommentThread, CommentDraft>();
  private readonly watcher: ChangeWatcher;
  private sending: Promise<void> | undefined;

  constructor(
    private readonly connections: WindowConnections,
    private readonly memory: vscode.Memento,
    log: vscode.LogOutputChannel,
  ) {
    this.controller.options = { prompt: t("Comment for the Worker"), placeHolder: t("Comment for the Worker") };
    this.controller.commentingRangeProvider = {
      provideCommentingRanges: ({ uri, lineCount }) =>
        uri.scheme === REVIEW_SCHEME ? [new vscode.Range(0, 0, lineCount - 1, 0)] : [],
    };
    this.item.name = t("Superagent Comments");
    this.item.command = "superagent.sendComments";
    this.item.backgroundColor = new vscode.ThemeColor("statusBarItem.warningBackground");
    for (const draft of memory.get<CommentDraft[]>(STORAGE_KEY, [])) {
      const range = new vscode.Range(draft.first, 0, draft.last, 0);
      this.put(this.controller.createCommentThread(vscode.Uri.parse(draft.uri), range, []), draft);
    }
    this.showCount();
    this.watcher = watchChanges(connections, { alert: alertToLog(log) }, () => this.followTickets());
  }

  async add({ thread, text }: vscode.CommentReply): Promise<void> {
    if (!text.trim()) return;
    const [first, last] = [thread.range?.start.line ?? 0, thread.range?.end.line ?? 0];
    const lines = (await vscode.workspace.openTextDocument(thread.uri)).getText(
      new vscode.Range(first, 0, last + 1, 0),
    );
    const texts = [...(this.drafts.get(thread)?.texts ?? []), text.trim()];
    const { tourRoot } = this.connections;
    const { paths: site } = await this.connections.findByTicket(getTicketId(thread));
    const tour = site.checkout.root === tourRoot ? tourRoot : undefined;
    this.put(thread, { uri: thread.uri.toString(), first, last, quote: truncate(lines, MAX_QUOTE_CHARS), texts, tour });
    await this.save();
    this.watcher.refresh();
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

  hasUnsent(ticket: string): boolean {
    return [...this.drafts.keys()].some((thread) => getTicketId(thread) === ticket);
  }

  dispose(): void {
    this.watcher.dispose();
    this.controller.dispose();
    this.item.dispose();
  }

  /** During a tour only its own comments count, so that Send Comments leaves the person's tickets alone. */
  private byTicket(): Map<string, DraftedThread[]> {
    const tickets = new Map<string, DraftedThread[]>();
    for (const [thread, draft] of this.drafts) {
      if (draft.tour === this.connections.tourRoot)
        tickets.set(getTicketId(thread), [...(tickets.get(getTicketId(thread)) ?? []), [thread, draft]]);
    }
    return tickets;
  }

  private async sendAll(): Promise<void> {
    const tickets = [...this.byTicket()];
    if (tickets.length === 0)
      throw new UserError(
        t("There are no comments to send. To add one, open a ticket's review and click beside a line."),
      );
    const sendings = tickets.map(async ([id, entries]) => {
      const connection = await this.connections.findByTicket(id);
      const ticket = await connection.call("ticket", { ticket: id });
      if (ticket.closure) return this.setAside(ticket, entries);
      if (isStopped(ticket))
        throw new UserError(t("This ticket is stopped. Resume it to continue the work or to send it a message."));
      await connection.send({
        channel: "editor",
        text: composeFollowUp(entries),
        directive: { action: "attach", ticket: id },
      });
      await this.remove(...entries.map(([thread]) => thread));
    });
    await Promise.all(sendings);
  }

  private async followTickets(): Promise<void> {
    const { tourRoot } = this.connections;
    const ended = [...this.drafts].filter(([, { tour }]) => tour !== undefined && tour !== tourRoot);
    if (ended.length > 0) await this.remove(...ended.map(([thread]) => thread));
    this.showCount();
    for (const id of this.byTicket().keys()) {
      // A ticket whose folder is closed, or whose hub is down, keeps its comments.
      const ticket = await this.connections
        .findByTicket(id)
        .then((connection) => connection.call("ticket", { ticket: id }))
        .catch(() => undefined);
      const entries = this.byTicket().get(id) ?? [];
      if (ticket?.erased || (ticket?.closure && entries.some(([, { closed }]) => !closed)))
        await this.setAside(ticket, entries);
      // A discard can be undone.
      else if (ticket && !ticket.closure && entries.some(([, { closed }]) => closed)) await this.mark(entries, false);
    }
  }

  /** Sending to a closed ticket would start a new one. The comments stay until the person decides, unless it is erased. */
  private async setAside(ticket: Ticket, entries: DraftedThread[]): Promise<void> {
    const threads = entries.map(([thread]) => thread);
    if (ticket.erased) return this.remove(...threads);
    await this.mark(entries, true);
    const decide = async (): Promise<void> => {
      const [open, remove] = [t("Open as Text"), t("Delete Comments")];
      const text = t(
        "Ticket {0} is closed ({1}), so your comments on it were not sent.",
        shortId(ticket.id),
        words.status(ticket),
      );
      const choice = await vscode.window.showWarningMessage(text, open, remove);
      if (choice === open)
        await vscode.window.showTextDocument(
          await vscode.workspace.openTextDocument({ language: "markdown", content: composeFollowUp(entries) }),
        );
      if (choice) await this.remove(...threads);
    };
    decide().catch((error: unknown) => vscode.window.showErrorMessage(sanitizeLine(getErrorMessage(error), 600)));
  }

  private mark(entries: DraftedThread[], closed: boolean): Promise<void> {
    for (const [thread, draft] of entries) this.put(thread, { ...draft, closed });
    return this.save();
  }

  private put(thread: vscode.CommentThread, draft: CommentDraft): void {
    this.drafts.set(thread, draft);
    thread.label = draft.closed ? t("Not sent: its ticket is closed") : t("Not sent yet");
    thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    thread.comments = draft.texts.map((body) => ({
      body,
      mode: vscode.CommentMode.Preview,
      author: { name: t("You") },
    }));
  }

  private async save(): Promise<void> {
    this.showCount();
    await this.memory.update(STORAGE_KEY, [...this.drafts.values()]);
  }

  private showCount(): void {
    const { length } = [...this.byTicket().values()].flat().filter(([, { closed }]) => !closed);
    this.item.text = `$(send) ${t("Send Comments ({0})", length)}`;
    if (length > 0) this.item.show();
    else this.item.hide();
  }
}

function getTicketId({ uri }: vscode.CommentThread): string {
  return parseReviewUri(uri).ticket;
}

function composeFollowUp(entries: DraftedThread[]): string {
  return [t("Comments from my review:"), ...entries.map(([, draft]) => describeDraft(draft))].join("\n\n");
}

function describeDraft({ uri, first, last, quote, texts }: CommentDraft): string {
  const { path, side } = parseReviewUri(vscode.Uri.parse(uri));
  const place = `${path}:${first + 1}${last > first ? `-${last + 1}` : ""}`;
  return [side === "base" ? t("{0}, before your change", place) : place, toCodeBlock(quote), ...texts].join("\n");
}
