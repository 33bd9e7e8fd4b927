import type { Arrival, Cursor, Inbox } from "../../../domain/channel";
import { readMention } from "../../../domain/quotes";
import { paragraphs } from "../../../domain/report";
import { earlierWords, isOurs, labelRequest, numberOf } from "../forge-text";
import { ifFinal } from "../pace";
import type { User } from "./api";
import type { Issue, Threads, Written } from "./threads";

/** GitHub's lists can show a change a little after its time. */
const OVERLAP_MS = 120_000;

interface Review extends Pick<Written, "id" | "user" | "body" | "html_url"> {
  state: string;
  submitted_at?: string;
}

export interface LineComment extends Written {
  path: string;
  line?: number | null;
  diff_hunk: string;
  in_reply_to_id?: number;
}

interface IssueEvent {
  id: number;
  event: string;
  actor: User | null;
  created_at: string;
  label?: { name: string | null };
  issue?: Issue | null;
}

/** A message that is only completed, with more calls, if it is wanted. */
interface Found {
  key: string;
  at: number;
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
      new Date(Date.parse(cursor[list] ?? first) - OVERLAP_MS).toISOString().replace(/\.\d+/, "");
    const newest = (list: string, times: string[]): string =>
      times.reduce((a, b) => (b > a ? b : a), cursor[list] ?? first);
    // Newest first, so that what changes while we page is repeated and not skipped.
    const order = { sort: "updated", direction: "desc" };
    const issues = await api.list<Issue>("/issues", { state: "all", ...order, since: since("issues") });
    const comments = await api.list<Written & { issue_url: string }>("/issues/comments", {
      ...order,
      since: since("comments"),
    });
    const events = await api.list<IssueEvent>(
      "/issues/events",
      {},
      { enough: ({ created_at }) => created_at < since("events") },
    );
    const found = [
      ...issues.toReversed().map((issue) => this.opened(issue)),
      ...comments.toReversed().map((comment) => this.commented(comment)),
      ...events.toReversed().flatMap((event) => this.labelled(event)),
    ];
    for (const { number } of issues.filter(({ pull_request }) => pull_request)) {
      const reviews = (await api.list<Review>(`/pulls/${number}/reviews`).catch(ifFinal)) ?? [];
      found.push(...reviews.flatMap((review) => this.reviewed(number, review)));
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
      events: newest(
        "events",
        events.map(({ created_at }) => created_at),
      ),
    };
  }

  private async hand(found: Found): Promise<void> {
    const { threads, inbox } = this;
    const head = { key: `${threads.place} ${found.key}`, at: found.at, place: threads.place };
    const rest = inbox.wants(head) && (await found.complete().catch(ifFinal));
    if (rest)
      await inbox.receive({
        ...head,
        thread: threads.thread(found.number),
        ...(await threads.senderOf(found.user)),
        ...rest,
      });
  }

  private opened({ number, user, title, body, html_url: url, created_at, pull_request }: Issue): Found {
    const words = readMention(paragraphs(title, body ?? ""), this.threads.settings.mention);
    const wanted = !isOurs(body ?? "") && (words.addressed || !pull_request);
    const complete: Found["complete"] = () =>
      Promise.resolve(wanted ? { ...words, url, ...(pull_request ? { pull: number } : { issue: number }) } : undefined);
    return { key: `issue ${number}`, at: Date.parse(created_at), number, user, complete };
  }

  private commented({ id, user, body, html_url: url, created_at, issue_url }: Written & { issue_url: string }): Found {
    const number = numberOf(issue_url);
    const complete: Found["complete"] = async () => {
      if (isOurs(body ?? "")) return undefined;
      const words = readMention(body ?? "", this.threads.settings.mention);
      const joins = words.addressed && !this.inbox.threads().includes(this.threads.thread(number));
      const background = joins ? earlierWords(await this.threads.read(number), id) : undefined;
      return { ...words, url, background, pull: /\/pull\/\d+#/.test(url) ? number : undefined };
    };
    return { key: `comment ${id}`, at: Date.parse(created_at), number, user, complete };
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
  private reviewed(number: number, { id, user, body, state, submitted_at, html_url: url }: Review): Found[] {
    if (!submitted_at) return [];
    const complete: Found["complete"] = async () => {
      const all = await this.threads.api.list<LineComment>(`/pulls/${number}/reviews/${id}/comments`);
      const lines = all.filter((comment) => !isOurs(comment.body ?? ""));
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
        pull: number,
        review: state !== "APPROVED" || only !== undefined,
        spot: only && others.length === 0 && !body ? String(only.in_reply_to_id ?? only.id) : undefined,
        background: paragraphs(
          ...lines.map((line) => `${where(line)}\n${line.diff_hunk.split("\n").slice(-8).join("\n")}`),
        ),
      };
    };
    return [{ key: `review ${id}`, at: Date.parse(submitted_at), number, user, complete }];
  }
}
