import { type Channel, ChannelError, type Cursor, type Identity, type Inbox, type Post } from "../../../domain/channel";
import type { Forge } from "../../../domain/forge";
import { type Comment, type Conversation, numberOf, postOnce } from "../forge-text";
import type { Lifetime } from "../pace";
import type { GitHubSettings } from "../settings";
import { GitHubApi } from "./api";
import { GitHubForge } from "./forge";
import { Reader } from "./reader";
import { Issue, LineComment, WithId } from "./schemas";
import { commentOf, Threads } from "./threads";

export class GitHubChannel implements Channel {
  readonly forge: Forge;
  private readonly threads: Threads;

  constructor(settings: GitHubSettings, lifetime: Lifetime) {
    this.threads = new Threads(new GitHubApi(settings, lifetime), settings);
    this.forge = new GitHubForge(this.threads);
  }

  async check(): Promise<Identity> {
    const { api, settings, place } = this.threads;
    const { login, now } = await api.me();
    await api.get(Issue.array(), "/issues", { per_page: "1" });
    this.threads.me = login;
    return { source: `${settings.url} ${place}`, account: `${settings.repository} · ${login}`, places: [], now };
  }

  catchUp(cursor: Cursor, inbox: Inbox): Promise<Cursor> {
    return new Reader(this.threads, inbox).poll(cursor);
  }

  async send(post: Post): Promise<"sent" | "taken"> {
    const { threads } = this;
    const number = numberOf(post.thread);
    if (post.thread !== threads.thread(number))
      throw new ChannelError("That repository is no longer connected.", { final: true });
    // A claim goes where every install looks for it.
    const conversation = post.spot && !post.claim ? this.onLine(number, post.spot) : this.conversation(number);
    return postOnce(conversation, threads.me, post);
  }

  private conversation(number: number): Conversation<Comment> {
    const { threads } = this;
    return {
      read: () => threads.read(number),
      write: (body) => threads.api.post(WithId, `/issues/${number}/comments`, { body }),
      remove: ({ id }) => threads.api.delete(`/issues/comments/${id}`),
      counts: ({ author }) => threads.mayWrite(author),
    };
  }

  private onLine(number: number, first: string): Conversation<Comment> {
    const { api } = this.threads;
    return {
      ...this.conversation(number),
      read: async () => (await api.list(LineComment, `/pulls/${number}/comments`)).map(commentOf),
      write: (body) => api.post(WithId, `/pulls/${number}/comments/${first}/replies`, { body }),
    };
  }
}
