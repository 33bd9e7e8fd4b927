import { type Channel, ChannelError, type Cursor, type Identity, type Inbox, type Post } from "../../../domain/channel";
import type { Forge } from "../../../domain/forge";
import { type Conversation, numberOf, postOnce } from "../forge-text";
import type { Lifetime } from "../pace";
import type { GitLabSettings } from "../settings";
import { GitLabForge } from "./forge";
import { descriptionOf, type Note, Project, read } from "./project";
import { poll } from "./reader";
import { Subject, User, WithId } from "./schemas";

export class GitLabChannel implements Channel {
  readonly forge: Forge;
  private readonly project: Project;

  constructor(settings: GitLabSettings, lifetime: Lifetime) {
    this.project = new Project(settings, lifetime);
    this.forge = new GitLabForge(this.project);
  }

  async check(): Promise<Identity> {
    const { project } = this;
    const { api, path, place, settings } = project;
    project.me = (await read(User, api.Users.showCurrentUser())).username;
    await read(WithId, api.Projects.show(path));
    return { source: `${settings.url} ${place}`, account: `${path} · ${project.me}`, places: [], now: project.now };
  }

  catchUp(cursor: Cursor, inbox: Inbox): Promise<Cursor> {
    return poll(this.project, cursor, inbox);
  }

  async send(post: Post): Promise<"sent" | "taken"> {
    const { project } = this;
    const { api, path } = project;
    const { thread, spot } = post;
    const [sign, iid] = [/!\d+$/.test(thread) ? ("!" as const) : ("#" as const), numberOf(thread)];
    if (thread !== project.thread(sign, iid))
      throw new ChannelError("That project is no longer connected.", { final: true });
    const discussions = project.discussions(sign);
    const subject = (): Promise<unknown> =>
      sign === "#" ? api.Issues.show(iid, { projectId: path }) : api.MergeRequests.show(path, iid);
    // A new discussion would have to be resolved before a merge, and a plain note need not.
    const notes = sign === "#" ? api.IssueNotes : api.MergeRequestNotes;
    const conversation: Conversation<Note> = {
      read: async () => [descriptionOf(await read(Subject, subject())), ...(await project.notes(sign, iid)).notes],
      write: (body) => read(WithId, spot ? discussions.addNote(path, iid, spot, body) : notes.create(path, iid, body)),
      remove: ({ id }) => notes.remove(path, iid, id),
      counts: ({ user }) => project.mayWrite(user),
    };
    return postOnce(conversation, project.me, post);
  }
}
