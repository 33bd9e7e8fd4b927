import type { PullRequest } from "../../../domain/merging/pull-request";
import type { FailedForgeCheck, Forge, ForgeReview, NewPullRequest, PullRequestState } from "../../../ports/forge";
import { ignoreFinalError } from "../errors";
import { formatPullRequest } from "../forge-comments";
import { ForgeEntity } from "../forge-responses";
import { GITLAB_PAGING, type GitLabProject, parseGitLab } from "./project";
import { postGitLabReview } from "./review";
import { GitLabCommit, GitLabJob, GitLabMergeRequest, GitLabProjectInfo, GitLabUser } from "./schemas";

export class GitLabForge implements Forge {
  readonly channel = "gitlab";

  constructor(private readonly project: GitLabProject) {}

  async isUp(): Promise<boolean> {
    return Boolean(await parseGitLab(GitLabUser, this.project.api.Users.showCurrentUser()).catch(() => undefined));
  }

  async getPullRequest(number: number): Promise<PullRequestState> {
    const { api, path } = this.project;
    const pull = await parseGitLab(GitLabMergeRequest, api.MergeRequests.show(path, number));
    return {
      ...this.toPullRequest(pull),
      // A merge request in the state "locked" is being merged, and counts as open until then.
      state: pull.state === "merged" || pull.state === "closed" ? pull.state : "open",
      branch: pull.source_project_id === pull.target_project_id ? pull.source_branch : undefined,
      target: pull.target_branch,
      head: pull.sha ?? "",
      ref: `refs/merge-requests/${number}/head`,
    };
  }

  async openPullRequest(request: NewPullRequest): Promise<PullRequest> {
    const { api, path } = this.project;
    const { title: subject, body } = formatPullRequest(request);
    const title = request.draft ? `Draft: ${subject}` : subject;
    const fork = await this.findFork(request.source);
    const query = { projectId: path, sourceBranch: request.branch };
    const candidates = await parseGitLab(GitLabMergeRequest.array(), api.MergeRequests.all(query));
    const existing = candidates.find((pull) => pull.source_project_id === (fork?.id ?? pull.target_project_id));
    if (existing) return this.toPullRequest(existing);
    const options = { description: body, ...(fork && { targetProjectId: fork.targetId }) };
    const created = api.MergeRequests.create(fork?.id ?? path, request.branch, request.target, title, options);
    return this.toPullRequest(await parseGitLab(GitLabMergeRequest, created));
  }

  async listFailedChecks({ number, head }: PullRequestState): Promise<FailedForgeCheck[]> {
    const { api, path } = this.project;
    const pull = await parseGitLab(GitLabMergeRequest, api.MergeRequests.show(path, number));
    const { head_pipeline: pipeline, source_project_id: sourceId, target_project_id: targetId } = pull;
    if (pipeline?.status !== "failed") return [];
    if (pipeline.sha !== head) {
      // A pipeline for the merged result runs on a child of the head. Any other pipeline belongs to an older head.
      const { parent_ids } = await parseGitLab(GitLabCommit, api.Commits.show(path, pipeline.sha));
      if (!parent_ids?.includes(head)) return [];
    }
    // A fork's pipeline runs in the fork.
    const projectId = pipeline.project_id === sourceId && sourceId !== targetId ? sourceId : path;
    const jobs = api.Jobs.all(projectId, { pipelineId: pipeline.id, scope: "failed", ...GITLAB_PAGING });
    return (await parseGitLab(GitLabJob.array(), jobs))
      .filter(({ allow_failure }) => !allow_failure)
      .map(({ id, name, web_url }) => ({
        name,
        url: web_url,
        readLog: async () => (await api.Jobs.showLog(projectId, id).catch(ignoreFinalError)) ?? "",
      }));
  }

  postReview(pull: PullRequestState, review: ForgeReview): Promise<boolean> {
    return postGitLabReview(this.project, pull, review);
  }

  /** Returns undefined unless `source` is a fork. A remote may also be a mirror, or use the project's former name. */
  private async findFork(source: string | undefined): Promise<{ id: number; targetId: number } | undefined> {
    const { api, path, settings } = this.project;
    // GitLab may be installed under a path, which its git URLs then start with too.
    const prefix = new URL(settings.url).pathname.replace(/^\/+|\/*$/g, "");
    const name = prefix && source?.startsWith(`${prefix}/`) ? source.slice(prefix.length + 1) : source;
    if (!name || name.toLowerCase() === path.toLowerCase()) return undefined;
    const found = await parseGitLab(GitLabProjectInfo, api.Projects.show(name)).catch(ignoreFinalError);
    if (!found?.forked_from_project) return undefined;
    const { id: targetId } = await parseGitLab(ForgeEntity, api.Projects.show(path));
    return found.id === targetId ? undefined : { id: found.id, targetId };
  }

  private toPullRequest({ iid, web_url }: GitLabMergeRequest): PullRequest {
    return { channel: "gitlab", number: iid, url: web_url, thread: this.project.threadId("!", iid) };
  }
}
