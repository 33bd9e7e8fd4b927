import * as vscode from "vscode";
import { isStopped, shortId, type Ticket } from "../../domain/tickets/ticket";
import { UserError } from "../../lib/errors";
import { toCodeBlock, truncate } from "../../lib/text";
import { formatLineRange, readLines } from "../requests/editor-context";
import { openAsDocument, showError } from "../ui/dialogs";
import { t, words } from "../ui/l10n";
import type { Connections } from "../window/connections";
import { type ChangeWatcher, watchChanges } from "../window/watch";
import { FindingThreads } from "./findings";
import { parseReviewUri, REVIEW_SCHEME } from "./uri";

const STORAGE_KEY = "comments";
const MAX_QUOTE_CHARS = 1000;

/** An unsent comment thread, as it is kept in the workspace's storage. */
interface CommentDraft {
  uri: string;
  /** `first` and `last` are line numbers, counted from 0. */
  first: number;
  last: number;
  quote: string;
  texts: string[];
  /** If the comment was written during a tour, the root of that tour's checkout. The comment ends with the tour. */
  tour?: string;
  /** The ticket is closed, and the person has been told so. */
  closed?: boolean;
}

type DraftedThread = [vscode.CommentThread, CommentDraft];

/** Comments on the lines of a review. They survive a reload, and are sent as one follow-up for each ticket. */
export class ReviewComments implements vscode.Disposable {
  private readonly controller = vscode.comments.createCommentController("superagent", "Superagent");
  private readonly sendItem = vscode.window.createStatusBarItem("superagent.comments", vscode.StatusBarAlignment.Left);
  private readonly drafts = new Map<vscode.CommentThread, CommentDraft>();
  private readonly findings: FindingThreads;
  private readonly watcher: ChangeWatcher;
  private sending: Promise<void> | undefined;

  constructor(
    private readonly connections: Connections,
    private readonly storage: vscode.Memento,
  ) {
    this.controller.options = { prompt: t("Comment for the Worker"), placeHolder: t("Comment for the Worker") };
    this.controller.commentingRangeProvider = {
      provideCommentingRanges: ({ uri, lineCount }) =>
        uri.scheme === REVIEW_SCHEME ? [new vscode.Range(0, 0, lineCount - 1, 0)] : [],
    };
    this.sendItem.name = t("Superagent Comments");
    this.sendItem.command = "superagent.sendComments";
    this.sendItem.backgroundColor = new vscode.ThemeColor("statusBarItem.warningBackground");
    for (const draft of storage.get<CommentDraft[]>(STORAGE_KEY, [])) {
      const range = new vscode.Range(draft.first, 0, draft.last, 0);
      this.setDraft(this.controller.createCommentThread(vscode.Uri.parse(draft.uri), range, []), draft);
    }
    this.showCount();
    this.findings = new FindingThreads(connections);
    this.watcher = watchChanges(connections, () => this.syncWithTickets());
  }

  async add({ thread, text }: vscode.CommentReply): Promise<void> {
    if (!text.trim()) return;
    const [first, last] = [thread.range?.start.line ?? 0, thread.range?.end.line ?? 0];
    const quote = truncate(await readLines(thread.uri, first, last), MAX_QUOTE_CHARS);
    const texts = [...(this.drafts.get(thread)?.texts ?? []), text.trim()];
    const { tourRoot } = this.connections;
    const { paths } = await this.connections.findByTicket(getTicketId(thread));
    const tour = paths.checkout.root === tourRoot ? tourRoot : undefined;
    this.setDraft(thread, { uri: thread.uri.toString(), first, last, quote, texts, tour });
    await this.save();
    this.watcher.refresh();
  }

  /** Makes one of the Reviewer's findings a comment of the person's, to be sent with their others. */
  async passFinding(finding: vscode.CommentThread): Promise<void> {
    const text = this.findings.describe(finding);
    const isPassed = ([thread, { texts }]: DraftedThread): boolean =>
      getTicketId(thread) === getTicketId(finding) && texts[0] === text?.trim();
    if (!text || !finding.range || [...this.drafts].some(isPassed)) return;
    finding.collapsibleState = vscode.CommentThreadCollapsibleState.Collapsed;
    // The editor opens the reply box of a thread that starts with no comment.
    const thread = this.controller.createCommentThread(finding.uri, finding.range, [toComment(text)]);
    await this.add({ thread, text });
  }

  async remove(...threads: vscode.CommentThread[]): Promise<void> {
    for (const thread of threads) {
      this.drafts.delete(thread);
      thread.dispose();
    }
    await this.save();
  }

  /** If one ticket cannot take its comments, they are kept, and the other tickets still get theirs. */
  send(): Promise<void> {
    return (this.sending ??= this.sendAll().finally(() => (this.sending = undefined)));
  }

  hasUnsent(ticket: string): boolean {
    return [...this.drafts.keys()].some((thread) => getTicketId(thread) === ticket);
  }

  dispose(): void {
    this.watcher.dispose();
    this.findings.dispose();
    this.controller.dispose();
    this.sendItem.dispose();
  }

  /** During a tour only the tour's comments count, so that Send Comments leaves the person's real tickets alone. */
  private groupByTicket(): Map<string, DraftedThread[]> {
    const tickets = new Map<string, DraftedThread[]>();
    for (const [thread, draft] of this.drafts) {
      if (draft.tour === this.connections.tourRoot)
        tickets.set(getTicketId(thread), [...(tickets.get(getTicketId(thread)) ?? []), [thread, draft]]);
    }
    return tickets;
  }

  private async sendAll(): Promise<void> {
    const tickets = [...this.groupByTicket()];
    if (tickets.length === 0)
      throw new UserError(t("There are no comments to send. To add one, open a review and click beside a line."));
    const sendings = tickets.map(async ([id, entries]) => {
      const connection = await this.connections.findByTicket(id);
      const ticket = await connection.call("ticket", { ticket: id });
      if (ticket.closure) return this.handleClosedTicket(ticket, entries);
      if (isStopped(ticket))
        throw new UserError(t("This ticket is stopped. Resume it to continue the work or to send it a message."));
      const text = composeFollowUp(entries);
      await connection.send({ channel: "editor", text, directive: { action: "attach", ticket: id } });
      await this.removeEntries(entries);
    });
    await Promise.all(sendings);
  }

  /** Keeps the comments in step with their tickets, which may be closed, reopened or erased, and with the tour. */
  private async syncWithTickets(): Promise<void> {
    const { tourRoot } = this.connections;
    const ended = [...this.drafts].filter(([, { tour }]) => tour !== undefined && tour !== tourRoot);
    if (ended.length > 0) await this.removeEntries(ended);
    this.showCount();
    for (const id of this.groupByTicket().keys()) {
      // A ticket whose folder is closed, or whose hub is down, keeps its comments.
      const ticket = await this.connections
        .findByTicket(id)
        .then((connection) => connection.call("ticket", { ticket: id }))
        .catch(() => undefined);
      const entries = this.groupByTicket().get(id) ?? [];
      if (ticket?.erased || (ticket?.closure && entries.some(([, { closed }]) => !closed)))
        await this.handleClosedTicket(ticket, entries);
      // Undo can reopen a closed ticket.
      else if (ticket && !ticket.closure && entries.some(([, { closed }]) => closed))
        await this.setClosed(entries, false);
    }
  }

  /** A message to a closed ticket would start a new ticket, so the person decides what happens to the comments. */
  private async handleClosedTicket(ticket: Ticket, entries: DraftedThread[]): Promise<void> {
    if (ticket.erased) return this.removeEntries(entries);
    await this.setClosed(entries, true);
    this.askAboutUnsent(ticket, entries).catch(showError);
  }

  private async askAboutUnsent(ticket: Ticket, entries: DraftedThread[]): Promise<void> {
    const [open, remove] = [t("Open as Text"), t("Delete Comments")];
    const status = words.status(ticket);
    const text = t("Ticket {0} is closed ({1}), so your comments on it were not sent.", shortId(ticket.id), status);
    const choice = await vscode.window.showWarningMessage(text, open, remove);
    if (choice === open) await openAsDocument(composeFollowUp(entries), "markdown");
    if (choice) await this.removeEntries(entries);
  }

  private removeEntries(entries: DraftedThread[]): Promise<void> {
    return this.remove(...entries.map(([thread]) => thread));
  }

  private setClosed(entries: DraftedThread[], closed: boolean): Promise<void> {
    for (const [thread, draft] of entries) this.setDraft(thread, { ...draft, closed });
    return this.save();
  }

  private setDraft(thread: vscode.CommentThread, draft: CommentDraft): void {
    this.drafts.set(thread, draft);
    thread.label = draft.closed ? t("Not sent: its ticket is closed") : t("Not sent yet");
    thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    thread.comments = draft.texts.map(toComment);
  }

  private async save(): Promise<void> {
    this.showCount();
    await this.storage.update(STORAGE_KEY, [...this.drafts.values()]);
  }

  private showCount(): void {
    const { length } = [...this.groupByTicket().values()].flat().filter(([, { closed }]) => !closed);
    const text = `$(send) ${t("Send Comments ({0})", length)}`;
    if (text === this.sendItem.text) return;
    this.sendItem.text = text;
    if (length > 0) this.sendItem.show();
    else this.sendItem.hide();
  }
}

function toComment(body: string): vscode.Comment {
  return { body, author: { name: t("You") }, mode: vscode.CommentMode.Preview };
}

function getTicketId({ uri }: vscode.CommentThread): string {
  return parseReviewUri(uri).ticket;
}

function composeFollowUp(entries: DraftedThread[]): string {
  return [t("Comments from my review:"), ...entries.map(([, draft]) => describeDraft(draft))].join("\n\n");
}

function describeDraft({ uri, first, last, quote, texts }: CommentDraft): string {
  const { path, side } = parseReviewUri(vscode.Uri.parse(uri));
  if (side === "findings") return texts.join("\n");
  const place = formatLineRange(path, first, last);
  return [side === "base" ? t("{0}, before your change", place) : place, toCodeBlock(quote), ...texts].join("\n");
}
