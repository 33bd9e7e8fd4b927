import type { ChannelCursor, IncomingMessage } from "../../../domain/messages/channel";
import { readMention } from "../../../domain/messages/mentions";
import { joinParagraphs } from "../../../lib/text";
import type { ChannelInbox } from "../../../ports/channel";
import { buildLabelRequest, formatEarlierComments, isOwnComment, parseTrailingNumber } from "../forge-comments";
import { ignoreFinalError } from "../rate-limiter";
import type { GitHubRepository } from "./repository";
import {
  GitHubIssue,
  GitHubIssueComment,
  GitHubIssueEvent,
  GitHubLineComment,
  type GitHubMessage,
  GitHubReview,
  type GitHubUser,
} from "./schemas";

/** GitHub's lists can show a change a little after its time. */
const OVERLAP_MS = 120_000;

/** A message that is only completed, with more calls, if it is wanted. */
interface GitHubCandidate extends Pick<IncomingMessage, "key" | "at" | "written" | "editedAt"> {
  number: number;
  user: GitHubUser | null;
  complete(): Promise<Omit<IncomingMessage, "key" | "at" | "place" | "thread" | "sender"> | undefined>;
}

/** One poll of a repository. Each list has its own cursor, and so the same address until it has news. */
export class GitHubPoll {
  constructor(
    private readonly threads: GitHubRepository,
    private readonly inbox: ChannelInbox,
  ) {}

  async run(cursor: ChannelCursor): Promise<ChannelCursor> {
    const { threads, inbox } = this;
    const { api, place } = threads;
    const first = new Date(inbox.getWatchStart(place)).toISOString().replace(/\.\d+/, "");
    const since = (list: string): string =>
      new Date(Date.parse(cursor[list] ?? cursor.issues ?? first) - OVERLAP_MS).toISOString().replace(/\.\d+/, "");
    const newest = (list: string, times: string[]): string =>
      times.reduce((a, b) => (b > a ? b : a), cursor[list] ?? cursor.issues ?? first);
    // Newest first, so that what changes while we page is repeated and not skipped.
    const order = { sort: "updated", direction: "desc" };
    const issues = await api.list(GitHubIssue, "/issues", { state: "all", ...order, since: since("issues") });
    const comments = await api.list(GitHubIssueComment, "/issues/comments", {
      ...order,
      since: since("comments"),
    });
    const lines = await api.list(GitHubLineComment, "/pulls/comments", { ...order, since: since("lines") });
    const events = await api.list(
      GitHubIssueEvent,
      "/issues/events",
      {},
      { enough: ({ created_at }) => created_at < since("events") },
    );
    const renames = events.filter(({ event, created_at }) => event === "renamed" && created_at >= since("events"));
    const found = [
      ...issues.toReversed().map((issue) => this.opened(issue, renames)),
      ...comments.toReversed().map((comment) => this.commented(comment)),
      ...events.toReversed().flatMap((event) => this.labelled(event)),
    ];
    const pulls = [
      ...issues.flatMap(({ number, pull_request }) => (pull_request ? number : [])),
      ...lines.map(({ pull_request_url }) => parseTrailingNumber(pull_request_url)),
    ];
    for (const number of new Set(pulls)) {
      for (const review of (await api.list(GitHubReview, `/pulls/${number}/reviews`).catch(ignoreFinalError)) ?? [])
        found.push(...((await this.reviewed(number, review).catch(ignoreFinalError)) ?? []));
    }
    for (const one of found.sort((a, b) => a.at - b.at)) await this.hand(one);
    return {
      issues: newest(
        "issues",
        issues.map(({ updated_at }) => updated_at),
      ),
      comments: newest(
        "comments",
        comments.map(({ updated_at }) => updated_at),
      ),
      lines: newest(
        "lines",
        lines.map(({ updated_at }) => updated_at),
      ),
      events: newest(
        "events",
        events.map(({ created_at }) => created_at),
      ),
    };
  }

  private async hand(found: GitHubCandidate): Promise<void> {
    const { threads, inbox } = this;
    const { at, written, editedAt } = found;
    const head = { key: `${threads.place} ${found.key}`, at, written, editedAt, place: threads.place };
    const rest = inbox.wants(head) && (await found.complete().catch(ignoreFinalError));
    if (rest)
      await inbox.receive({
        ...head,
        thread: threads.threadId(found.number),
        ...(await threads.identifySender(found.user)),
        ...rest,
      });
  }

  /** An issue's `updated_at` moves with each comment, so it does not tell when its words were edited. */
  private opened(issue: GitHubIssue, renames: GitHubIssueEvent[]): GitHubCandidate {
    const { number, user, title, body, html_url: url, created_at, pull_request } = issue;
    const written = joinParagraphs(title, body ?? "");
    const words = readMention(written, this.threads.settings.mention);
    const complete: GitHubCandidate["complete"] = async () => {
      if (isOwnComment(body ?? "") || (pull_request && !words.addressed)) return undefined;
      const renamer = renames.find((event) => event.issue?.number === number && event.actor?.login !== user?.login);
      const editor = renamer?.actor?.login ?? (await this.editorOf(issue));
      return { ...words, url, editor, ...(pull_request ? { pull: number } : { issue: number }) };
    };
    return { key: `issue ${number}`, at: Date.parse(created_at), written, number, user, complete };
  }

  private commented(comment: GitHubIssueComment): GitHubCandidate {
    const { id, user, html_url: url, created_at, updated_at, issue_url } = comment;
    const [number, written] = [parseTrailingNumber(issue_url), comment.body ?? ""];
    const complete: GitHubCandidate["complete"] = async () => {
      if (isOwnComment(written)) return undefined;
      const words = readMention(written, this.threads.settings.mention);
      const joins = words.addressed && !this.inbox.listActiveThreads().includes(this.threads.threadId(number));
      const background = joins ? formatEarlierComments(await this.threads.listComments(number), id) : undefined;
      const editor = await this.editorOf(comment);
      return { ...words, url, background, editor, pull: /\/pull\/\d+#/.test(url) ? number : undefined };
    };
    const times = { at: Date.parse(created_at), editedAt: Date.parse(updated_at) };
    return { key: `comment ${id}`, ...times, written, number, user, complete };
  }

  private async editorOf(message: GitHubMessage): Promise<string | undefined> {
    return message.updated_at === message.created_at
      ? undefined
      : this.threads.findOtherEditor(message.user, [message]);
  }

  private labelled({ id, event, actor: user, created_at, label, issue }: GitHubIssueEvent): GitHubCandidate[] {
    const { settings } = this.threads;
    if (
      event !== "labeled" ||
      label?.name?.toLowerCase() !== settings.label.toLowerCase() ||
      !issue ||
      issue.pull_request
    )
      return [];
    const { number, title, body, html_url: url } = issue;
    const asksItself =
      issue.user?.login === user?.login && readMention(joinParagraphs(title, body ?? ""), settings.mention).addressed;
    if (asksItself && Date.parse(created_at) - Date.parse(issue.created_at) < OVERLAP_MS) return [];
    const complete: GitHubCandidate["complete"] = () =>
      Promise.resolve({ ...buildLabelRequest(number, title, body ?? ""), url });
    return [{ key: `label ${id}`, at: Date.parse(created_at), number, user, complete }];
  }

  /** Every comment on a line belongs to a review, which is one message, and none until it is submitted. */
  private async reviewed(number: number, review: GitHubReview): Promise<GitHubCandidate[]> {
    const { id, user, body, state, submitted_at, html_url: url } = review;
    if (!submitted_at || Date.parse(submitted_at) < this.inbox.getWatchStart(this.threads.place)) return [];
    const all = await this.threads.api.list(GitHubLineComment, `/pulls/${number}/reviews/${id}/comments`);
    const lines = all.filter((comment) => !isOwnComment(comment.body ?? ""));
    // A comment's line moves with each push, which is no edit.
    const written = joinParagraphs(body ?? "", ...lines.map((line) => line.body ?? ""));
    const complete: GitHubCandidate["complete"] = async () => {
      const [only, ...others] = lines;
      if (!body && !only) return undefined;
      const where = ({ path, line }: GitHubLineComment): string => `${path}${line ? `:${line}` : ""}`;
      const words = readMention(
        joinParagraphs(body ?? "", ...lines.map((line) => `${where(line)}:\n${line.body}`)),
        this.threads.settings.mention,
      );
      return {
        ...words,
        url,
        editor: await this.threads.findOtherEditor(user, [review, ...lines]),
        pull: number,
        review: state !== "APPROVED" || only !== undefined,
        spot: only && others.length === 0 && !body ? String(only.in_reply_to_id ?? only.id) : undefined,
        background: joinParagraphs(
          ...lines.map((line) => `${where(line)}\n${line.diff_hunk.split("\n").slice(-8).join("\n")}`),
        ),
      };
    };
    return [{ key: `review ${id}`, at: Date.parse(submitted_at), written, number, user, complete }];
  }
}
