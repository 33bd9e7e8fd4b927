import type { IncomingMessage } from "../../../domain/messages/channel";
import { joinParagraphs } from "../../../lib/text";
import type { ForgeComment } from "../forge-comments";
import { ignoreFinalError } from "../rate-limiter";
import type { GitHubSettings } from "../settings";
import type { GitHubApi } from "./api";
import { GitHubIssue, GitHubMessage, GitHubPermission, type GitHubUser } from "./schemas";

/** GitHub looks up this many in one query. */
const MAX_NODES_PER_QUERY = 100;

export function toForgeComment({ id, user, body, created_at }: GitHubMessage): ForgeComment {
  return { id, author: user?.login ?? "ghost", body: body ?? "", at: Date.parse(created_at) };
}

/** One repository's issues, and who may write to it. */
export class GitHubRepository {
  /** The token's owner. */
  ownLogin = "";
  readonly place: string;

  constructor(
    readonly api: GitHubApi,
    readonly settings: GitHubSettings,
  ) {
    this.place = `github:${settings.repository}`;
  }

  threadId(number: number): string {
    return `${this.place}#${number}`;
  }

  /** The description, and then the comments. */
  async listComments(number: number): Promise<ForgeComment[]> {
    const issue = await this.api.get(GitHubIssue, `/issues/${number}`);
    const comments = await this.api.list(GitHubMessage, `/issues/${number}/comments`);
    return [
      { ...toForgeComment(issue), body: joinParagraphs(issue.title, issue.body ?? "") },
      ...comments.map(toForgeComment),
    ];
  }

  async mayWrite(login: string): Promise<boolean> {
    if (login === this.ownLogin) return true;
    const path = `/collaborators/${encodeURIComponent(login)}/permission`;
    const answer = await this.api.get(GitHubPermission, path).catch(ignoreFinalError);
    return answer?.permission === "admin" || answer?.permission === "write";
  }

  /** Someone other than its author who has edited a message, which consists of these parts. */
  async findOtherEditor(
    author: GitHubUser | null,
    parts: Pick<GitHubMessage, "node_id">[],
  ): Promise<string | undefined> {
    const editors = await this.api
      .listEditors(parts.slice(0, MAX_NODES_PER_QUERY).map(({ node_id }) => node_id))
      .catch(ignoreFinalError);
    return editors?.find((login) => login !== author?.login);
  }

  async identifySender(user: GitHubUser | null): Promise<Pick<IncomingMessage, "sender" | "trust" | "bot">> {
    const { login = "ghost", type } = user ?? {};
    const sender = `github:${login}`;
    if (type === "Bot") return { sender, bot: true };
    if (login === this.ownLogin) return { sender, trust: "owner" };
    return { sender, trust: this.settings.allowWriters && (await this.mayWrite(login)) ? "writer" : undefined };
  }
}
