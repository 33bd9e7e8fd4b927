import type { Arrival, Cursor, Inbox } from "../../../domain/channel";
import { readMention } from "../../../domain/quotes";
import { paragraphs } from "../../../domain/report";
import { earlierWords, isOurs, labelRequest, numberOf } from "../forge-text";
import { ifFinal } from "../pace";
import { Issue, IssueComment, IssueEvent, LineComment, Review, type User, type Written } from "./schemas";
import type { Threads } from "./threads";

/** GitHub's lists can show a change a little after its time. */
const OVERLAP_MS = 120_000;

/** A message that is only completed, with more calls, if it is wanted. */
interface Found extends Pick<Arrival, "key" | "at" | "written" | "editedAt"> {
  number: number;
  user: User | null;
  complete(): Promise<Omit<Arrival, "key" | "at" | "place" | "thread" | "sender"> | undefined>;
}

/** One poll of a repository. Each list has its own cursor, and so the same address until it has news. */
export class Reader {
  constructor(
    private readonly threads: Threads,
    private readonly inbox: Inbox,
  ) {}

  async poll(cursor: Cursor): Promise<Cursor> {
    const { threads, inbox } = this;
    const { api, place } = threads;
    const first = new Date(inbox.since(place)).toISOString().replace(/\.\d+/, "");
    const since = (list: string): string =>
      new Date(Date.parse(cursor[list] ?? cursor.issues ?? first) - OVERLAP_MS).toISOString().replace(/\.\d+/, "");
    const newest = (list: string, times: string[]): string =>
      times.reduce((a, b) => (b > a ? b : a), cursor[list] ?? cursor.issues ?? first);
    // Newest first, so that what changes while we page is repeated and not skipped.
    const order = { sort: "updated", direction: "desc" };
    const issues = await api.list(Issue, "/issues", { state: "all", ...order, since: since("issues") });
    const comments = await api.list(IssueComment, "/issues/comments", {
      ...order,
      since: since("comments"),
    });
    const lines = await api.list(LineComment, "/pulls/comments", { ...order, since: since("lines") });
    const events = await api.list(
      IssueEvent,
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
      ...lines.map(({ pull_request_url }) => numberOf(pull_request_url)),
    ];
    for (const number of new Set(pulls)) {
      for (const review of (await api.list(Review, `/pulls/${number}/reviews`).catch(ifFinal)) ?? [])
        found.push(...((await this.reviewed(number, review).catch(ifFinal)) ?? []));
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

  private async hand(found: Found): Promise<void> {
    const { threads, inbox } = this;
    const { at, written, editedAt } = found;
    const head = { key: `${threads.place} ${found.key}`, at, written, editedAt, place: threads.place };
    const rest = inbox.wants(head) && (await found.complete().catch(ifFinal));
    if (rest)
      await inbox.receive({
        ...head,
        thread: threads.thread(found.number),
        ...(await threads.senderOf(found.user)),
        ...rest,
      });
  }

  /** An issue's `updated_at` moves with each comment, so it does not tell when its words were edited. */
  private opened(issue: Issue, renames: IssueEvent[]): Found {
    const { number, user, title, body, html_url: url, created_at, pull_request } = issue;
    const written = paragraphs(title, body ?? "");
    const words = readMention(written, this.threads.settings.mention);
    const complete: Found["complete"] = async () => {
      if (isOurs(body ?? "") || (pull_request && !words.addressed)) return undefined;
      const renamer = renames.find((event) => event.issue?.number === number && event.actor?.login !== user?.login);
      const editor = renamer?.actor?.login ?? (await this.editorOf(issue));
      return { ...words, url, editor, ...(pull_request ? { pull: number } : { issue: number }) };
    };
    return { key: `issue ${number}`, at: Date.parse(created_at), written, number, user, complete };
  }

  private commented(comment: IssueComment): Found {
    const { id, user, html_url: url, created_at, updated_at, issue_url } = comment;
    const [number, written] = [numberOf(issue_url), comment.body ?? ""];
    const complete: Found["complete"] = async () => {
      if (isOurs(written)) return undefined;
      const words = readMention(written, this.threads.settings.mention);
      const joins = words.addressed && !this.inbox.threads().includes(this.threads.thread(number));
      const background = joins ? earlierWords(await this.threads.read(number), id) : undefined;
      const editor = await this.editorOf(comment);
      return { ...words, url, background, editor, pull: /\/pull\/\d+#/.test(url) ? number : undefined };
    };
    const times = { at: Date.parse(created_at), editedAt: Date.parse(updated_at) };
    return { key: `comment ${id}`, ...times, written, number, user, complete };
  }

  private async editorOf(message: Written): Promise<string | undefined> {
    return message.updated_at === message.created_at ? undefined : this.threads.otherEditor(message.user, [message]);
  }

  private labelled({ id, event, actor: user, created_at, label, issue }: IssueEvent): Found[] {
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
      issue.user?.login === user?.login && readMention(paragraphs(title, body ?? ""), settings.mention).addressed;
    if (asksItself && Date.parse(created_at) - Date.parse(issue.created_at) < OVERLAP_MS) return [];
    const complete: Found["complete"] = () => Promise.resolve({ ...labelRequest(number, title, body ?? ""), url });
    return [{ key: `label ${id}`, at: Date.parse(created_at), number, user, complete }];
  }

  /** Every comment on a line belongs to a review, which is one message, and none until it is submitted. */
  private async reviewed(number: number, review: Review): Promise<Found[]> {
    const { id, user, body, state, submitted_at, html_url: url } = review;
    if (!submitted_at || Date.parse(submitted_at) < this.inbox.since(this.threads.place)) return [];
    const all = await this.threads.api.list(LineComment, `/pulls/${number}/reviews/${id}/comments`);
    const lines = all.filter((comment) => !isOurs(comment.body ?? ""));
    // A comment's line moves with each push, which is no edit.
    const written = paragraphs(body ?? "", ...lines.map((line) => line.body ?? ""));
    const complete: Found["complete"] = async () => {
      const [only, ...others] = lines;
      if (!body && !only) return undefined;
      const where = ({ path, line }: LineComment): string => `${path}${line ? `:${line}` : ""}`;
      const words = readMention(
        paragraphs(body ?? "", ...lines.map((line) => `${where(line)}:\n${line.body}`)),
        this.threads.settings.mention,
      );
      return {
        ...words,
        url,
        editor: await this.threads.otherEditor(user, [review, ...lines]),
        pull: number,
        review: state !== "APPROVED" || only !== undefined,
        spot: only && others.length === 0 && !body ? String(only.in_reply_to_id ?? only.id) : undefined,
        background: paragraphs(
          ...lines.map((line) => `${where(line)}\n${line.diff_hunk.split("\n").slice(-8).join("\n")}`),
        ),
      };
    };
    return [{ key: `review ${id}`, at: Date.parse(submitted_at), written, number, user, complete }];
  }
}
