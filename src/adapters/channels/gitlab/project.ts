import { Gitlab } from "@gitbeaker/core";
import { createRequesterFn, type FormattedResponse, type RequestOptions } from "@gitbeaker/requester-utils";
import type * as z from "zod";
import type { IncomingMessage } from "../../../domain/messages/channel";
import { joinParagraphs } from "../../../lib/text";
import { expiredLogError, forgeResponseError, parseServiceResponse, unexpectedResponseError } from "../errors";
import type { ForgeComment } from "../forge-comments";
import {
  CHANNEL_TIMEOUT_MS,
  type ChannelDeps,
  ignoreFinalError,
  rateLimitedError,
  RateLimiter,
  serviceUnreachableError,
} from "../rate-limiter";
import type { GitLabSettings } from "../settings";
import { GitLabDiscussion, type GitLabIssuable, GitLabMember, type GitLabUser } from "./schemas";

const DEVELOPER_ACCESS_LEVEL = 30;
/** The names of access tokens' users. Lists do not say otherwise who is a bot. */
const BOT_USERNAME = /^((project|group)_\d+_bot|service_account_)|(^|[-_])bot$/;
/** How GitLab's own note on such an edit begins. */
const EDIT_NOTE = /^(<\w+>)?changed (the description|title)/;

export const GITLAB_PAGING = { perPage: 100 };

/** Makes sure that an answer is what GitLab's API gives. */
export async function parseGitLabResponse<T>(schema: z.ZodType<T>, answer: Promise<unknown>): Promise<T> {
  return parseServiceResponse("GitLab", schema, await answer);
}

export interface GitLabNote extends ForgeComment {
  user: GitLabUser;
  discussion: string;
  internal: boolean;
  /** The file and line that it is on. */
  line?: string;
  /** It is part of a thread that a reviewer can resolve. */
  resolvable: boolean;
}

/** GitLab's own signs for an issue and a merge request. */
export type GitLabSign = "#" | "!";

/** One project's threads, and who may write to it. */
export class GitLabProject {
  /** The token's owner. */
  ownUsername = "";
  /** As the server last told it. */
  serverTime = 0;
  readonly api: Gitlab;
  readonly path: string;
  readonly place: string;
  private readonly pace: RateLimiter;

  constructor(
    readonly settings: GitLabSettings,
    private readonly lifetime: ChannelDeps,
  ) {
    this.path = settings.project;
    this.place = `gitlab:${settings.project}`;
    this.pace = new RateLimiter(lifetime, (error) => serviceUnreachableError("GitLab", error, settings.url));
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

  threadId(sign: GitLabSign, iid: number): string {
    return `${this.place}${sign}${iid}`;
  }

  discussionsApi(sign: GitLabSign): Gitlab["IssueDiscussions"] | Gitlab["MergeRequestDiscussions"] {
    return sign === "#" ? this.api.IssueDiscussions : this.api.MergeRequestDiscussions;
  }

  /** What people have written, oldest first, and who last edited the title or the description. */
  async listNotes(sign: GitLabSign, iid: number): Promise<{ notes: GitLabNote[]; editor: string | undefined }> {
    const discussions = await parseGitLabResponse(
      GitLabDiscussion.array(),
      this.discussionsApi(sign).all(this.path, iid, GITLAB_PAGING),
    );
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
    return { notes, editor: all.findLast(({ system, body }) => system && EDIT_NOTE.test(body))?.author.username };
  }

  async mayWrite({ id, username }: GitLabUser): Promise<boolean> {
    if (username === this.ownUsername) return true;
    const member = await parseGitLabResponse(
      GitLabMember,
      this.api.ProjectMembers.show(this.path, id, { includeInherited: true }),
    ).catch(ignoreFinalError);
    return (member?.access_level ?? 0) >= DEVELOPER_ACCESS_LEVEL;
  }

  async identifySender(user: GitLabUser): Promise<Pick<IncomingMessage, "sender" | "trust" | "bot">> {
    const sender = `gitlab:${user.username}`;
    if (user.username === this.ownUsername) return { sender, trust: "owner" };
    if (BOT_USERNAME.test(user.username)) return { sender, bot: true };
    return { sender, trust: this.settings.allowWriters && (await this.mayWrite(user)) ? "writer" : undefined };
  }

  private async request(
    endpoint: string,
    { prefixUrl = "", searchParams, method, headers, body }: RequestOptions,
  ): Promise<FormattedResponse> {
    const url = `${prefixUrl.replace(/\/$/, "")}/${endpoint}${searchParams ? `?${searchParams}` : ""}`;
    const response = await fetch(url, { method, headers, body, signal: AbortSignal.timeout(CHANNEL_TIMEOUT_MS) });
    const { status } = response;
    const text = await response.text();
    this.serverTime = Date.parse(response.headers.get("date") ?? "") || this.lifetime.clock.now();
    if (status === 429) throw rateLimitedError("GitLab", response.headers.get("retry-after"));
    const isJson = text !== "" && response.headers.get("content-type")?.includes("json");
    const answer = isJson ? (JSON.parse(text) as FormattedResponse["body"]) : text;
    const isLog = endpoint.endsWith("/trace");
    if (!response.ok)
      throw (isLog ? expiredLogError("GitLab", status) : undefined) ?? forgeResponseError("GitLab", status, answer);
    if (!isLog && status !== 204 && (typeof answer !== "object" || answer === null))
      throw unexpectedResponseError("GitLab");
    return { status, headers: Object.fromEntries(response.headers), body: answer };
  }
}

export function descriptionAsNote({ author: user, title, description, created_at }: GitLabIssuable): GitLabNote {
  const body = joinParagraphs(title, description ?? "");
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
