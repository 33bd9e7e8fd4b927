import type { IncomingMessage } from "../../../domain/messages/channel";
import { joinParagraphs } from "../../../lib/text";
import { ignoreFinalError } from "../errors";
import type { ForgeComment } from "../forge-comments";
import type { GitHubSettings } from "../settings";
import type { GitHubApi } from "./api";
import { GitHubIssue, GitHubMessage, GitHubPermission, type GitHubUser } from "./schemas";

export function toForgeComment({ id, user, body, created_at }: GitHubMessage): ForgeComment {
  return { id, author: user?.login ?? "ghost", body, at: Date.parse(created_at) };
}

/** The watched repository: its threads, and who may write to it. */
export class GitHubRepository {
  /** The login of the token's owner, known once the connection has been tested. */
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

  /** Returns the description of an issue or a pull request, and then its comments. */
  async listComments(number: number): Promise<ForgeComment[]> {
    const issue = await this.api.get(GitHubIssue, `/issues/${number}`);
    const comments = await this.api.list(GitHubMessage, `/issues/${number}/comments`);
    return [{ ...issue, body: joinParagraphs(issue.title, issue.body) }, ...comments].map(toForgeComment);
  }

  async mayWrite(login: string): Promise<boolean> {
    if (login === this.ownLogin) return true;
    const path = `/collaborators/${encodeURIComponent(login)}/permission`;
    const response = await this.api.get(GitHubPermission, path).catch(ignoreFinalError);
    return response?.permission === "admin" || response?.permission === "write";
  }

  /** Returns the login of someone other than `author` who has edited one of these messages. */
  async findOtherEditor(author: GitHubUser | null, messages: { node_id: string }[]): Promise<string | undefined> {
    const editors = await this.api.listEditors(messages.map(({ node_id }) => node_id)).catch(ignoreFinalError);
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
