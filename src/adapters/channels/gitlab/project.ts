import { Gitlab } from "@gitbeaker/core";
import { createRequesterFn, type FormattedResponse, type RequestOptions } from "@gitbeaker/requester-utils";
import type * as z from "zod";
import type { IncomingMessage } from "../../../domain/messages/channel";
import { joinParagraphs } from "../../../lib/text";
import { CHANNEL_TIMEOUT_MS, type ChannelDeps } from "../connection";
import * as errors from "../errors";
import type { ForgeComment } from "../forge-comments";
import { expiredLogError, forgeResponseError } from "../forge-responses";
import { RateLimiter } from "../rate-limiter";
import type { GitLabSettings } from "../settings";
import { GitLabDiscussion, type GitLabIssuable, GitLabMember, type GitLabUser } from "./schemas";

export const GITLAB_PAGING = { perPage: 100 };
const DEVELOPER_ACCESS_LEVEL = 30;
/** GitLab's lists do not mark bots, so they are recognised by the names that the users of access tokens have. */
const BOT_USERNAME = /^((project|group)_\d+_bot|service_account_)|(^|[-_])bot$/;
/** The start of the system note that GitLab adds when a title or a description is edited. */
const EDIT_NOTE = /^(<\w+>)?changed (the description|title)/;

/** GitLab writes `#` before the number of an issue, and `!` before the number of a merge request. */
export type GitLabSign = "#" | "!";

/** "Note" is GitLab's word for a comment. */
export interface GitLabNote extends ForgeComment {
  user: GitLabUser;
  discussionId?: string;
  isInternal?: boolean;
  /** The file and line that the note is on. */
  location?: string;
  /** Whether the note is in a discussion that a reviewer can resolve. */
  isResolvable?: boolean;
}

export async function parseGitLab<T>(schema: z.ZodType<T>, response: Promise<unknown>): Promise<T> {
  return errors.parseServiceResponse("GitLab", schema, await response);
}

export function descriptionAsNote({ author: user, title, description, created_at }: GitLabIssuable): GitLabNote {
  const body = joinParagraphs(title, description ?? "");
  return { id: 0, author: user.username, user, body, at: Date.parse(created_at) };
}

/** The watched project: its API, its threads, and who may write to it. */
export class GitLabProject {
  /** The username of the token's owner, known once the connection has been tested. */
  ownUsername = "";
  /** The time by the server's clock, from its latest response. */
  serverTime = 0;
  readonly api: Gitlab;
  readonly path: string;
  readonly place: string;

  constructor(
    readonly settings: GitLabSettings,
    private readonly deps: ChannelDeps,
  ) {
    this.path = settings.project;
    this.place = `gitlab:${settings.project}`;
    const limiter = new RateLimiter(deps, (error) => errors.serviceUnreachableError("GitLab", error, settings.url));
    // gitbeaker's own requester repeats a POST after a 502, which can post a note twice.
    const requesterFn = createRequesterFn(
      (_resource, options) => Promise.resolve(options),
      (endpoint, options: RequestOptions = {}) =>
        limiter.run(() => this.request(endpoint, options), { isWrite: options.method !== "GET" }),
    );
    const host = settings.url.replace(/\/+$/, "");
    // Unlike PRIVATE-TOKEN, the header of `oauthToken` is not sent on to the storage that a job's log redirects to.
    this.api = new Gitlab({ host, oauthToken: settings.token, queryTimeout: null, requesterFn });
  }

  threadId(sign: GitLabSign, iid: number): string {
    return `${this.place}${sign}${iid}`;
  }

  discussionsApi(sign: GitLabSign): Gitlab["IssueDiscussions"] | Gitlab["MergeRequestDiscussions"] {
    return sign === "#" ? this.api.IssueDiscussions : this.api.MergeRequestDiscussions;
  }

  /** Returns the notes that people have written, oldest first, and who last edited the title or the description. */
  async listNotes(sign: GitLabSign, iid: number): Promise<{ notes: GitLabNote[]; editor: string | undefined }> {
    const response = this.discussionsApi(sign).all(this.path, iid, GITLAB_PAGING);
    const all = (await parseGitLab(GitLabDiscussion.array(), response))
      .flatMap(({ id, notes }) => notes.map((note) => ({ ...note, discussionId: id })))
      .sort((a, b) => a.id - b.id);
    const notes = all
      .filter(({ system }) => !system)
      .map(({ author, created_at, internal, resolvable, position, ...note }) => ({
        ...note,
        user: author,
        author: author.username,
        at: Date.parse(created_at),
        isInternal: internal ?? false,
        isResolvable: resolvable ?? false,
        location: position?.new_path ? [position.new_path, position.new_line].filter(Boolean).join(":") : undefined,
      }));
    return { notes, editor: all.findLast(({ system, body }) => system && EDIT_NOTE.test(body))?.author.username };
  }

  async mayWrite({ id, username }: GitLabUser): Promise<boolean> {
    if (username === this.ownUsername) return true;
    const response = this.api.ProjectMembers.show(this.path, id, { includeInherited: true });
    const member = await parseGitLab(GitLabMember, response).catch(errors.ignoreFinalError);
    return (member?.access_level ?? 0) >= DEVELOPER_ACCESS_LEVEL;
  }

  async identifySender(user: GitLabUser): Promise<Pick<IncomingMessage, "sender" | "trust" | "bot">> {
    const sender = `gitlab:${user.username}`;
    if (user.username === this.ownUsername) return { sender, trust: "owner" };
    if (BOT_USERNAME.test(user.username)) return { sender, bot: true };
    return { sender, trust: this.settings.allowWriters && (await this.mayWrite(user)) ? "writer" : undefined };
  }

  private async request(endpoint: string, options: RequestOptions): Promise<FormattedResponse> {
    const { prefixUrl = "", searchParams, method, headers, body } = options;
    const url = `${prefixUrl.replace(/\/$/, "")}/${endpoint}${searchParams ? `?${searchParams}` : ""}`;
    const response = await fetch(url, { method, headers, body, signal: AbortSignal.timeout(CHANNEL_TIMEOUT_MS) });
    const { ok, status } = response;
    const text = await response.text();
    this.serverTime = Date.parse(response.headers.get("date") ?? "") || this.deps.clock.now();
    if (status === 429) throw errors.rateLimitedError("GitLab", response.headers.get("retry-after"));
    const isJson = text !== "" && response.headers.get("content-type")?.includes("json");
    const content = isJson ? (JSON.parse(text) as FormattedResponse["body"]) : text;
    const isLog = endpoint.endsWith("/trace");
    const logError = isLog ? expiredLogError("GitLab", status) : undefined;
    if (!ok) throw logError ?? forgeResponseError("GitLab", status, content);
    const isObject = typeof content === "object" && content !== null;
    if (!isLog && status !== 204 && !isObject) throw errors.unexpectedResponseError("GitLab");
    return { status, headers: Object.fromEntries(response.headers), body: content };
  }
}
