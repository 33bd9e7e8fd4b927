import type { ChannelCursor } from "../../../domain/messages/channel";
import {
  type Channel,
  ChannelError,
  type ChannelIdentity,
  type ChannelInbox,
  type OutgoingMessage,
} from "../../../ports/channel";
import type { Forge } from "../../../ports/forge";
import { type ForgeComment, type ForgeThread, parseTrailingNumber, postCommentOnce } from "../forge-comments";
import type { ChannelDeps } from "../rate-limiter";
import type { GitHubSettings } from "../settings";
import { GitHubApi } from "./api";
import { GitHubForge } from "./forge";
import { GitHubPoll } from "./poll";
import { GitHubRepository, toForgeComment } from "./repository";
import { GitHubEntity, GitHubIssue, GitHubLineComment } from "./schemas";

export class GitHubChannel implements Channel {
  readonly forge: Forge;
  private readonly threads: GitHubRepository;

  constructor(settings: GitHubSettings, lifetime: ChannelDeps) {
    this.threads = new GitHubRepository(new GitHubApi(settings, lifetime), settings);
    this.forge = new GitHubForge(this.threads);
  }

  async testConnection(): Promise<ChannelIdentity> {
    const { api, settings, place } = this.threads;
    const { login, now } = await api.getAccount();
    await api.get(GitHubIssue.array(), "/issues", { per_page: "1" });
    this.threads.ownLogin = login;
    return { source: `${settings.url} ${place}`, account: `${settings.repository} · ${login}`, places: [], now };
  }

  catchUp(cursor: ChannelCursor, inbox: ChannelInbox): Promise<ChannelCursor> {
    return new GitHubPoll(this.threads, inbox).run(cursor);
  }

  async send(post: OutgoingMessage): Promise<"sent" | "taken"> {
    const { threads } = this;
    const number = parseTrailingNumber(post.thread);
    if (post.thread !== threads.threadId(number))
      throw new ChannelError("That repository is no longer connected.", { final: true });
    // A claim goes where every install looks for it.
    const conversation = post.spot && !post.claim ? this.onLine(number, post.spot) : this.conversation(number);
    return postCommentOnce(conversation, threads.ownLogin, post);
  }

  private conversation(number: number): ForgeThread<ForgeComment> {
    const { threads } = this;
    return {
      listComments: () => threads.listComments(number),
      addComment: (body) => threads.api.post(GitHubEntity, `/issues/${number}/comments`, { body }),
      deleteComment: ({ id }) => threads.api.delete(`/issues/comments/${id}`),
      mayClaim: ({ author }) => threads.mayWrite(author),
    };
  }

  private onLine(number: number, first: string): ForgeThread<ForgeComment> {
    const { api } = this.threads;
    return {
      ...this.conversation(number),
      listComments: async () => (await api.list(GitHubLineComment, `/pulls/${number}/comments`)).map(toForgeComment),
      addComment: (body) => api.post(GitHubEntity, `/pulls/${number}/comments/${first}/replies`, { body }),
    };
  }
}
