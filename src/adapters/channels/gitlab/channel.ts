import type { ChannelCursor } from "../../../domain/messages/channel";
import type { Channel, ChannelIdentity, ChannelInbox, OutgoingMessage } from "../../../ports/channel";
import type { Forge } from "../../../ports/forge";
import type { ChannelDeps } from "../connection";
import { type ForgeThread, parseIssueNumber, postCommentOnce } from "../forge-comments";
import { disconnectedPlaceError, ForgeEntity } from "../forge-responses";
import type { GitLabSettings } from "../settings";
import { GitLabForge } from "./forge";
import { pollGitLab } from "./poll";
import { descriptionAsNote, type GitLabNote, GitLabProject, parseGitLab } from "./project";
import { GitLabIssuable, GitLabUser } from "./schemas";

export class GitLabChannel implements Channel {
  readonly forge: Forge;
  private readonly project: GitLabProject;

  constructor(settings: GitLabSettings, deps: ChannelDeps) {
    this.project = new GitLabProject(settings, deps);
    this.forge = new GitLabForge(this.project);
  }

  async testConnection(): Promise<ChannelIdentity> {
    const { project } = this;
    const { api, path, place, settings } = project;
    const { username } = await parseGitLab(GitLabUser, api.Users.showCurrentUser());
    project.ownUsername = username;
    await parseGitLab(ForgeEntity, api.Projects.show(path));
    return {
      source: `${settings.url} ${place}`,
      account: `${path} · ${username}`,
      places: [],
      now: project.serverTime,
    };
  }

  catchUp(cursor: ChannelCursor, inbox: ChannelInbox): Promise<ChannelCursor> {
    return pollGitLab(this.project, cursor, inbox);
  }

  async send(message: OutgoingMessage): Promise<"sent" | "taken"> {
    const { project } = this;
    const { api, path } = project;
    const sign = /!\d+$/.test(message.thread) ? "!" : "#";
    const iid = parseIssueNumber(message.thread);
    if (message.thread !== project.threadId(sign, iid)) throw disconnectedPlaceError("project");
    const notesApi = sign === "#" ? api.IssueNotes : api.MergeRequestNotes;
    const thread: ForgeThread<GitLabNote> = {
      async listComments() {
        const response = sign === "#" ? api.Issues.show(iid, { projectId: path }) : api.MergeRequests.show(path, iid);
        const description = descriptionAsNote(await parseGitLab(GitLabIssuable, response));
        return [description, ...(await project.listNotes(sign, iid)).notes];
      },
      addComment(body) {
        if (message.spot)
          return parseGitLab(ForgeEntity, project.discussionsApi(sign).addNote(path, iid, message.spot, body));
        // A plain note is used, because a new discussion would have to be resolved before a merge.
        return parseGitLab(ForgeEntity, notesApi.create(path, iid, body));
      },
      deleteComment: ({ id }) => notesApi.remove(path, iid, id),
      mayClaim: ({ user }) => project.mayWrite(user),
    };
    return postCommentOnce(thread, project.ownUsername, message);
  }
}
