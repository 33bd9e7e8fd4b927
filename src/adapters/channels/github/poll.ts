import type { ChannelCursor } from "../../../domain/messages/channel";
import { readMention } from "../../../domain/messages/mentions";
import { joinParagraphs } from "../../../lib/text";
import type { ChannelInbox } from "../../../ports/channel";
import { ignoreFinalError } from "../errors";
import {
  buildLabelRequest,
  type ForgeMessage,
  formatEarlierComments,
  isOwnComment,
  parseIssueNumber,
} from "../forge-comments";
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

/** Each poll reads this far back again, because GitHub's lists can show a change a little after it was made. */
const OVERLAP_MS = 120_000;
const DIFF_CONTEXT_LINES = 8;

/** A message that a poll has found. `complete` makes more API calls, so it runs only if the inbox wants it. */
interface GitHubCandidate extends Pick<ForgeMessage, "key" | "at" | "written" | "editedAt"> {
  number: number;
  user: GitHubUser | null;
  complete: () => Promise<Omit<ForgeMessage, "key" | "at"> | undefined>;
}

/** One poll of a repository. Each list has its own cursor, so its URL and ETag stay the same until it has news. */
export class GitHubPoll {
  constructor(
    private readonly repository: GitHubRepository,
    private readonly inbox: ChannelInbox,
  ) {}

  async run(cursor: ChannelCursor): Promise<ChannelCursor> {
    const { api, place } = this.repository;
    const watchStart = toTimestamp(this.inbox.getWatchStart(place));
    const readUpTo = (list: string): string => cursor[list] ?? cursor.issues ?? watchStart;
    const since = (list: string): string => toTimestamp(Date.parse(readUpTo(list)) - OVERLAP_MS);
    // The lists are read newest first, so an item that changes between two pages is repeated and not skipped.
    const changed = (list: string): Record<string, string> => ({
      sort: "updated",
      direction: "desc",
      since: since(list),
    });
    const issues = await api.list(GitHubIssue, "/issues", { query: { state: "all", ...changed("issues") } });
    const comments = await api.list(GitHubIssueComment, "/issues/comments", { query: changed("comments") });
    const lineComments = await api.list(GitHubLineComment, "/pulls/comments", { query: changed("lines") });
    const isOld = ({ created_at }: GitHubIssueEvent): boolean => created_at < since("events");
    const events = await api.list(GitHubIssueEvent, "/issues/events", { stopAt: isOld });

    const renames = events.filter((event) => event.event === "renamed" && !isOld(event));
    const candidates = [
      ...issues.toReversed().map((issue) => this.fromIssue(issue, renames)),
      ...comments.toReversed().map((comment) => this.fromComment(comment)),
      ...events.toReversed().flatMap((event) => this.fromLabelEvent(event) ?? []),
    ];
    const changedPulls = new Set([
      ...issues.flatMap(({ number, pull_request }) => (pull_request ? number : [])),
      ...lineComments.map(({ pull_request_url }) => parseIssueNumber(pull_request_url)),
    ]);
    for (const number of changedPulls) {
      for (const review of (await api.list(GitHubReview, `/pulls/${number}/reviews`).catch(ignoreFinalError)) ?? []) {
        const candidate = await this.fromReview(number, review).catch(ignoreFinalError);
        if (candidate) candidates.push(candidate);
      }
    }
    for (const candidate of candidates.sort((a, b) => a.at - b.at)) await this.deliver(candidate);

    const advance = <K extends string>(list: string, items: Record<NoInfer<K>, string>[], timeField: K): string =>
      items.reduce((newest, item) => (item[timeField] > newest ? item[timeField] : newest), readUpTo(list));
    return {
      issues: advance("issues", issues, "updated_at"),
      comments: advance("comments", comments, "updated_at"),
      lines: advance("lines", lineComments, "updated_at"),
      events: advance("events", events, "created_at"),
    };
  }

  private async deliver({ key, at, written, editedAt, number, user, complete }: GitHubCandidate): Promise<void> {
    const { repository, inbox } = this;
    const header = { key: `${repository.place} ${key}`, at, written, editedAt, place: repository.place };
    const content = inbox.wants(header) && (await complete().catch(ignoreFinalError));
    if (!content) return;
    const sender = await repository.identifySender(user);
    await inbox.receive({ ...header, thread: repository.threadId(number), ...sender, ...content });
  }

  /** An issue has no `editedAt`, because its `updated_at` also moves with each comment. */
  private fromIssue(issue: GitHubIssue, renames: GitHubIssueEvent[]): GitHubCandidate {
    const { number, user, title, body, html_url: url, created_at, pull_request } = issue;
    const written = joinParagraphs(title, body);
    const content = readMention(written, this.repository.settings.mention);
    const complete: GitHubCandidate["complete"] = async () => {
      if (isOwnComment(body) || (pull_request && !content.addressed)) return undefined;
      const rename = renames.find((event) => event.issue?.number === number && event.actor?.login !== user?.login);
      const editor = rename?.actor?.login ?? (await this.findEditor(issue));
      return { ...content, url, editor, ...(pull_request ? { pull: number } : { issue: number }) };
    };
    return { key: `issue ${number}`, at: Date.parse(created_at), written, number, user, complete };
  }

  private fromComment(comment: GitHubIssueComment): GitHubCandidate {
    const { repository, inbox } = this;
    const { id, user, body, html_url: url, created_at, updated_at, issue_url } = comment;
    const number = parseIssueNumber(issue_url);
    const complete: GitHubCandidate["complete"] = async () => {
      if (isOwnComment(body)) return undefined;
      const content = readMention(body, repository.settings.mention);
      const isNewThread = content.addressed && !inbox.listActiveThreads().includes(repository.threadId(number));
      const background = isNewThread ? formatEarlierComments(await repository.listComments(number), id) : undefined;
      const editor = await this.findEditor(comment);
      return { ...content, url, background, editor, pull: /\/pull\/\d+#/.test(url) ? number : undefined };
    };
    const times = { at: Date.parse(created_at), editedAt: Date.parse(updated_at) };
    return { key: `comment ${id}`, ...times, written: body, number, user, complete };
  }

  private fromLabelEvent({
    id,
    event,
    actor,
    created_at,
    label,
    issue,
  }: GitHubIssueEvent): GitHubCandidate | undefined {
    const { settings } = this.repository;
    const isTriggerLabel = event === "labeled" && label?.name?.toLowerCase() === settings.label.toLowerCase();
    if (!isTriggerLabel || !issue || issue.pull_request) return undefined;
    const { number, user, title, body, html_url: url } = issue;
    const at = Date.parse(created_at);
    // An issue that its author opens with both the mention and the label is one request, not two.
    const isOpenedWithLabel = user?.login === actor?.login && at - Date.parse(issue.created_at) < OVERLAP_MS;
    if (isOpenedWithLabel && readMention(joinParagraphs(title, body), settings.mention).addressed) return undefined;
    const content = { ...buildLabelRequest(number, title, body), url };
    return { key: `label ${id}`, at, number, user: actor, complete: () => Promise.resolve(content) };
  }

  /** Every comment on a line belongs to a review. A review is one message, from the time when it is submitted. */
  private async fromReview(number: number, review: GitHubReview): Promise<GitHubCandidate | undefined> {
    const { repository, inbox } = this;
    const { id, user, body, state, submitted_at, html_url: url } = review;
    if (isOwnComment(body) || !submitted_at || Date.parse(submitted_at) < inbox.getWatchStart(repository.place))
      return undefined;
    const allComments = await repository.api.list(GitHubLineComment, `/pulls/${number}/reviews/${id}/comments`);
    const comments = allComments.filter((comment) => !isOwnComment(comment.body));
    // Line numbers move with each push. They are left out of `written`, so that a move does not count as an edit.
    const written = joinParagraphs(body, ...comments.map((comment) => comment.body));
    const complete: GitHubCandidate["complete"] = async () => {
      const [first] = comments;
      if (!body && !first) return undefined;
      const text = joinParagraphs(body, ...comments.map((comment) => `${formatLocation(comment)}:\n${comment.body}`));
      return {
        ...readMention(text, repository.settings.mention),
        url,
        editor: await repository.findOtherEditor(user, [review, ...comments]),
        pull: number,
        review: state !== "APPROVED" || first !== undefined,
        // A review that is a single comment on a line is answered on that line.
        spot: first && comments.length === 1 && !body ? String(first.in_reply_to_id ?? first.id) : undefined,
        background: joinParagraphs(...comments.map(formatDiffContext)),
      };
    };
    return { key: `review ${id}`, at: Date.parse(submitted_at), written, number, user, complete };
  }

  private async findEditor(message: GitHubMessage): Promise<string | undefined> {
    if (message.updated_at === message.created_at) return undefined;
    return this.repository.findOtherEditor(message.user, [message]);
  }
}

/** Formats a time as GitHub does, in whole seconds, so that timestamps can be compared as text. */
function toTimestamp(timeMs: number): string {
  return new Date(timeMs).toISOString().replace(/\.\d+/, "");
}

function formatLocation({ path, line }: GitHubLineComment): string {
  return line ? `${path}:${line}` : path;
}

function formatDiffContext(comment: GitHubLineComment): string {
  return [formatLocation(comment), ...comment.diff_hunk.split("\n").slice(-DIFF_CONTEXT_LINES)].join("\n");
}
