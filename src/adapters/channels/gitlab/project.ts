import { Gitlab } from "@gitbeaker/core";
import { createRequesterFn, type FormattedResponse, type RequestOptions } from "@gitbeaker/requester-utils";
import type * as z from "zod";
import type { Arrival } from "../../../domain/channel";
import { paragraphs } from "../../../domain/report";
import { goneLog, notTheService, parseAnswer, refused } from "../answers";
import type { Comment } from "../forge-text";
import { ifFinal, type Lifetime, limited, Pace, TIMEOUT_MS, unreachable } from "../pace";
import type { GitLabSettings } from "../settings";
import { Discussion, Member, type Subject, type User } from "./schemas";

const DEVELOPER = 30;
/** The names of access tokens' users. Lists do not say otherwise who is a bot. */
const BOT = /^((project|group)_\d+_bot|service_account_)|(^|[-_])bot$/;
/** How GitLab's own note on such an edit begins. */
const EDITED = /^(<\w+>)?changed (the description|title)/;

export const EVERY_PAGE = { perPage: 100 };

/** Makes sure that an answer is what GitLab's API gives. */
export async function read<T>(schema: z.ZodType<T>, answer: Promise<unknown>): Promise<T> {
  return parseAnswer("GitLab", schema, await answer);
}

export interface Note extends Comment {
  user: User;
  discussion: string;
  internal: boolean;
  /** The file and line that it is on. */
  line?: string;
  /** It is part of a thread that a reviewer can resolve. */
  resolvable: boolean;
}

/** GitLab's own signs for an issue and a merge request. */
export type Sign = "#" | "!";

/** One project's threads, and who may write to it. */
export class Project {
  /** The token's owner. */
  me = "";
  /** As the server last told it. */
  now = 0;
  readonly api: Gitlab;
  readonly path: string;
  readonly place: string;
  private readonly pace: Pace;

  constructor(
    readonly settings: GitLabSettings,
    private readonly lifetime: Lifetime,
  ) {
    this.path = settings.project;
    this.place = `gitlab:${settings.project}`;
    this.pace = new Pace(lifetime, (error) => unreachable("GitLab", error, settings.url));
    // gitbeaker's own requester repeats a POST after a 502, which can post a note twice.
    const requesterFn = createRequesterFn(
      (_resource, options) => Promise.resolve(options),
      (endpoint, options: RequestOptions = {}) =>
        this.pace.run(() => this.request(endpoint, options), options.method !== "GET"),
    );
    // Unlike PRIVATE-TOKEN, this header is not sent on to the storage that a log redirects to.
    this.api = new Gitlab({
      host: settings.url.replace(/\/+$/, ""),
      oauthToken: settings.token,
      queryTimeout: null,
      requesterFn,
    });
  }

  thread(sign: Sign, iid: number): string {
    return `${this.place}${sign}${iid}`;
  }

  discussions(sign: Sign): Gitlab["IssueDiscussions"] | Gitlab["MergeRequestDiscussions"] {
    return sign === "#" ? this.api.IssueDiscussions : this.api.MergeRequestDiscussions;
  }

  /** What people have written, oldest first, and who last edited the title or the description. */
  async notes(sign: Sign, iid: number): Promise<{ notes: Note[]; editor: string | undefined }> {
    const discussions = await read(Discussion.array(), this.discussions(sign).all(this.path, iid, EVERY_PAGE));
    const all = discussions
      .flatMap(({ id: discussion, notes }) => notes.map((note) => ({ ...note, discussion })))
      .sort((a, b) => a.id - b.id);
    const notes = all
      .filter(({ system }) => !system)
      .map(({ id, body, author: user, discussion, created_at, internal, resolvable, position }) => ({
        ...{ id, body, user, discussion, internal: internal ?? false, resolvable: resolvable ?? false },
        author: user.username,
        at: Date.parse(created_at),
        line: position?.new_path ? [position.new_path, position.new_line].filter(Boolean).join(":") : undefined,
      }));
    return { notes, editor: all.findLast(({ system, body }) => system && EDITED.test(body))?.author.username };
  }

  async mayWrite({ id, username }: User): Promise<boolean> {
    if (username === this.me) return true;
    const member = await read(Member, this.api.ProjectMembers.show(this.path, id, { includeInherited: true })).catch(
      ifFinal,
    );
    return (member?.access_level ?? 0) >= DEVELOPER;
  }

  async senderOf(user: User): Promise<Pick<Arrival, "sender" | "trust" | "bot">> {
    const sender = `gitlab:${user.username}`;
    if (user.username === this.me) return { sender, trust: "owner" };
    if (BOT.test(user.username)) return { sender, bot: true };
    return { sender, trust: this.settings.allowWriters && (await this.mayWrite(user)) ? "writer" : undefined };
  }

  private async request(
    endpoint: string,
    { prefixUrl = "", searchParams, method, headers, body }: RequestOptions,
  ): Promise<FormattedResponse> {
    const url = `${prefixUrl.replace(/\/$/, "")}/${endpoint}${searchParams ? `?${searchParams}` : ""}`;
    const response = await fetch(url, { method, headers, body, signal: AbortSignal.timeout(TIMEOUT_MS) });
    const { status } = response;
    const text = await response.text();
    this.now = Date.parse(response.headers.get("date") ?? "") || this.lifetime.clock.now();
    if (status === 429) throw limited("GitLab", response.headers.get("retry-after"));
    const isJson = text !== "" && response.headers.get("content-type")?.includes("json");
    const answer = isJson ? (JSON.parse(text) as FormattedResponse["body"]) : text;
    const isLog = endpoint.endsWith("/trace");
    if (!response.ok) throw (isLog ? goneLog("GitLab", status) : undefined) ?? refused("GitLab", status, answer);
    if (!isLog && status !== 204 && (typeof answer !== "object" || answer === null)) throw notTheService("GitLab");
    return { status, headers: Object.fromEntries(response.headers), body: answer };
  }
}

export function descriptionOf({ author: user, title, description, created_at }: Subject): Note {
  const body = paragraphs(title, description ?? "");
  return {
    id: 0,
    author: user.username,
    user,
    body,
    discussion: "",
    at: Date.parse(created_at),
    internal: false,
    resolvable: false,
  };
}
