import type { Arrival } from "../../../domain/channel";
import { paragraphs } from "../../../domain/report";
import type { Comment } from "../forge-text";
import { ifFinal } from "../pace";
import type { GitHubSettings } from "../settings";
import type { GitHubApi } from "./api";
import { Issue, Permission, type User, Written } from "./schemas";

/** GitHub looks up this many in one query. */
const MAX_NODES = 100;

export function commentOf({ id, user, body, created_at }: Written): Comment {
  return { id, author: user?.login ?? "ghost", body: body ?? "", at: Date.parse(created_at) };
}

/** One repository's issues, and who may write to it. */
export class Threads {
  /** The token's owner. */
  me = "";
  readonly place: string;

  constructor(
    readonly api: GitHubApi,
    readonly settings: GitHubSettings,
  ) {
    this.place = `github:${settings.repository}`;
  }

  thread(number: number): string {
    return `${this.place}#${number}`;
  }

  /** The description, and then the comments. */
  async read(number: number): Promise<Comment[]> {
    const issue = await this.api.get(Issue, `/issues/${number}`);
    const comments = await this.api.list(Written, `/issues/${number}/comments`);
    return [{ ...commentOf(issue), body: paragraphs(issue.title, issue.body ?? "") }, ...comments.map(commentOf)];
  }

  async mayWrite(login: string): Promise<boolean> {
    if (login === this.me) return true;
    const path = `/collaborators/${encodeURIComponent(login)}/permission`;
    const answer = await this.api.get(Permission, path).catch(ifFinal);
    return answer?.permission === "admin" || answer?.permission === "write";
  }

  /** Someone other than its author who has edited a message, which consists of these parts. */
  async otherEditor(author: User | null, parts: Pick<Written, "node_id">[]): Promise<string | undefined> {
    const editors = await this.api.editors(parts.slice(0, MAX_NODES).map(({ node_id }) => node_id)).catch(ifFinal);
    return editors?.find((login) => login !== author?.login);
  }

  async senderOf(user: User | null): Promise<Pick<Arrival, "sender" | "trust" | "bot">> {
    const { login = "ghost", type } = user ?? {};
    const sender = `github:${login}`;
    if (type === "Bot") return { sender, bot: true };
    if (login === this.me) return { sender, trust: "owner" };
    return { sender, trust: this.settings.allowWriters && (await this.mayWrite(login)) ? "writer" : undefined };
  }
}
