import type { ChannelCursor } from "../../../domain/messages/channel";
import type { Channel, ChannelIdentity, ChannelInbox, OutgoingMessage } from "../../../ports/channel";
import type { Forge } from "../../../ports/forge";
import type { ChannelDeps } from "../connection";
import { type ForgeComment, type ForgeThread, parseIssueNumber, postCommentOnce } from "../forge-comments";
import { disconnectedPlaceError, ForgeEntity } from "../forge-responses";
import type { GitHubSettings } from "../settings";
import { GitHubApi } from "./api";
import { GitHubForge } from "./forge";
import { GitHubPoll } from "./poll";
import { GitHubRepository, toForgeComment } from "./repository";
import { GitHubIssue, GitHubLineComment } from "./schemas";

export class GitHubChannel implements Channel {
  readonly forge: Forge;
  private readonly repository: GitHubRepository;

  constructor(settings: GitHubSettings, deps: ChannelDeps) {
    this.repository = new GitHubRepository(new GitHubApi(settings, deps), settings);
    this.forge = new GitHubForge(this.repository);
  }

  async testConnection(): Promise<ChannelIdentity> {
    const { api, settings, place } = this.repository;
    const { login, now } = await api.getAccount();
    await api.get(GitHubIssue.array(), "/issues?per_page=1");
    this.repository.ownLogin = login;
    return { source: `${settings.url} ${place}`, account: `${settings.repository} · ${login}`, places: [], now };
  }

  catchUp(cursor: ChannelCursor, inbox: ChannelInbox): Promise<ChannelCursor> {
    return new GitHubPoll(this.repository, inbox).run(cursor);
  }

  async send(message: OutgoingMessage): Promise<"sent" | "taken"> {
    const { repository } = this;
    const { api } = repository;
    const number = parseIssueNumber(message.thread);
    if (message.thread !== repository.threadId(number)) throw disconnectedPlaceError("repository");
    const mainThread: ForgeThread<ForgeComment> = {
      listComments: () => repository.listComments(number),
      addComment: (body) => api.post(ForgeEntity, `/issues/${number}/comments`, { body }),
      deleteComment: ({ id }) => api.delete(`/issues/comments/${id}`),
      mayClaim: ({ author }) => repository.mayWrite(author),
    };
    const lineThread: ForgeThread<ForgeComment> = {
      ...mainThread,
      listComments: async () => (await api.list(GitHubLineComment, `/pulls/${number}/comments`)).map(toForgeComment),
      addComment: (body) => api.post(ForgeEntity, `/pulls/${number}/comments/${message.spot}/replies`, { body }),
    };
    // A claim always goes to the main thread, because that is where other installs look for it.
    return postCommentOnce(message.spot && !message.claim ? lineThread : mainThread, repository.ownLogin, message);
  }
}
