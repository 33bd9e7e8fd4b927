import { Gitlab } from "@gitbeaker/core";
import { createRequesterFn, type FormattedResponse, type RequestOptions } from "@gitbeaker/requester-utils";
import type { Arrival } from "../../../domain/channel";
import { paragraphs } from "../../../domain/report";
import type { Comment } from "../forge-text";
import { ifFinal, type Lifetime, limited, Pace, refused, TIMEOUT_MS, unreachable } from "../pace";
import type { GitLabSettings } from "../settings";

const DEVELOPER = 30;
/** The names of access tokens' users. Lists do not say otherwise who is a bot. */
const BOT = /^((project|group)_\d+_bot|service_account_)|(^|[-_])bot$/;

export const EVERY_PAGE = { perPage: 100 };

export interface User {
  id: number;
  username: string;
}

/** An issue or a merge request. */
export interface Subject {
  iid: number;
  title: string;
  description: string | null;
  author: User;
  labels: unknown[];
  confidential?: boolean;
  web_url: string;
  created_at: string;
  updated_at: string;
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

interface RawNote {
  id: number;
  body: string;
  author: User;
  system: boolean;
  created_at: string;
  internal?: boolean;
  resolvable?: boolean;
  position?: { new_path?: string; new_line?: number | string | null } | null;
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
    lifetime: Lifetime,
  ) {
    this.path = settings.project;
    this.place = `gitlab:${settings.project}`;
    this.pace = new Pace(lifetime, (error) => unreachable("GitLab", error));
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

  /** What people have written, oldest first. */
  async notes(sign: Sign, iid: number): Promise<Note[]> {
    const all = (await this.discussions(sign).all(this.path, iid, EVERY_PAGE)) as { id: string; notes?: RawNote[] }[];
    const notes = all.flatMap(({ id: discussion, notes: raw = [] }) =>
      raw
        .filter(({ system }) => !system)
        .map(({ id, body, author: user, created_at, internal = false, resolvable = false, position }) => ({
          ...{ id, body, user, discussion, internal, resolvable },
          author: user.username,
          at: Date.parse(created_at),
          line: position?.new_path && [position.new_path, position.new_line].filter(Boolean).join(":"),
        })),
    );
    return notes.sort((a, b) => a.id - b.id);
  }

  async mayWrite({ id, username }: User): Promise<boolean> {
    if (username === this.me) return true;
    const member = await this.api.ProjectMembers.show(this.path, id, { includeInherited: true }).catch(ifFinal);
    return ((member as { access_level: number } | undefined)?.access_level ?? 0) >= DEVELOPER;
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
    this.now = Date.parse(response.headers.get("date") ?? "");
    if (status === 429) throw limited("GitLab", response.headers.get("retry-after"));
    if (!response.ok) throw refused("GitLab", status, text.slice(0, 300));
    const isJson = text !== "" && response.headers.get("content-type")?.includes("json");
    return {
      status,
      headers: Object.fromEntries(response.headers),
      body: isJson ? (JSON.parse(text) as FormattedResponse["body"]) : text,
    };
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
