import type { ChannelCursor } from "../../../domain/messages/channel";
import {
  type Channel,
  ChannelError,
  type ChannelIdentity,
  type ChannelInbox,
  type OutgoingMessage,
} from "../../../ports/channel";
import type { Forge } from "../../../ports/forge";
import { type ForgeThread, parseTrailingNumber, postCommentOnce } from "../forge-comments";
import type { ChannelDeps } from "../rate-limiter";
import type { GitLabSettings } from "../settings";
import { GitLabForge } from "./forge";
import { pollGitLab } from "./poll";
import { descriptionAsNote, type GitLabNote, GitLabProject, parseGitLabResponse } from "./project";
import { GitLabEntity, GitLabIssuable, GitLabUser } from "./schemas";

export class GitLabChannel implements Channel {
  readonly forge: Forge;
  private readonly project: GitLabProject;

  constructor(settings: GitLabSettings, lifetime: ChannelDeps) {
    this.project = new GitLabProject(settings, lifetime);
    this.forge = new GitLabForge(this.project);
  }

  async testConnection(): Promise<ChannelIdentity> {
    const { project } = this;
    const { api, path, place, settings } = project;
    project.ownUsername = (await parseGitLabResponse(GitLabUser, api.Users.showCurrentUser())).username;
    await parseGitLabResponse(GitLabEntity, api.Projects.show(path));
    return {
      source: `${settings.url} ${place}`,
      account: `${path} · ${project.ownUsername}`,
      places: [],
      now: project.serverTime,
    };
  }

  catchUp(cursor: ChannelCursor, inbox: ChannelInbox): Promise<ChannelCursor> {
    return pollGitLab(this.project, cursor, inbox);
  }

  async send(post: OutgoingMessage): Promise<"sent" | "taken"> {
    const { project } = this;
    const { api, path } = project;
    const { thread, spot } = post;
    const [sign, iid] = [/!\d+$/.test(thread) ? ("!" as const) : ("#" as const), parseTrailingNumber(thread)];
    if (thread !== project.threadId(sign, iid))
      throw new ChannelError("That project is no longer connected.", { final: true });
    const discussions = project.discussionsApi(sign);
    const subject = (): Promise<unknown> =>
      sign === "#" ? api.Issues.show(iid, { projectId: path }) : api.MergeRequests.show(path, iid);
    // A new discussion would have to be resolved before a merge, and a plain note need not.
    const notes = sign === "#" ? api.IssueNotes : api.MergeRequestNotes;
    const conversation: ForgeThread<GitLabNote> = {
      listComments: async () => [
        descriptionAsNote(await parseGitLabResponse(GitLabIssuable, subject())),
        ...(await project.listNotes(sign, iid)).notes,
      ],
      addComment: (body) =>
        parseGitLabResponse(
          GitLabEntity,
          spot ? discussions.addNote(path, iid, spot, body) : notes.create(path, iid, body),
        ),
      deleteComment: ({ id }) => notes.remove(path, iid, id),
      mayClaim: ({ user }) => project.mayWrite(user),
    };
    return postCommentOnce(conversation, project.ownUsername, post);
  }
}
