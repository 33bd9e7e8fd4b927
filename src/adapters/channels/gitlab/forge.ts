import type { PullRequest } from "../../../domain/merging/pull-request";
import type { FailedForgeCheck, Forge, NewPullRequest, PullRequestState } from "../../../ports/forge";
import { formatPullRequestText } from "../forge-comments";
import { ignoreFinalError } from "../rate-limiter";
import { GITLAB_PAGING, type GitLabProject, parseGitLabResponse } from "./project";
import { GitLabCommit, GitLabEntity, GitLabJob, GitLabMergeRequest, GitLabProjectInfo, GitLabUser } from "./schemas";

export class GitLabForge implements Forge {
  readonly channel = "gitlab";

  constructor(private readonly project: GitLabProject) {}

  isUp(): Promise<boolean> {
    return parseGitLabResponse(GitLabUser, this.project.api.Users.showCurrentUser()).then(
      () => true,
      () => false,
    );
  }

  async getPullRequest(number: number): Promise<PullRequestState> {
    const found = await parseGitLabResponse(
      GitLabMergeRequest,
      this.project.api.MergeRequests.show(this.project.path, number),
    );
    const { state, source_project_id, target_project_id, source_branch, target_branch, sha } = found;
    return {
      ...this.named(found),
      // One that is "locked" is being merged.
      state: state === "merged" || state === "closed" ? state : "open",
      branch: source_project_id === target_project_id ? source_branch : undefined,
      target: target_branch,
      head: sha ?? "",
      ref: `refs/merge-requests/${number}/head`,
    };
  }

  async openPullRequest(opening: NewPullRequest): Promise<PullRequest> {
    const { api, path } = this.project;
    const { title, body: description } = formatPullRequestText(opening);
    const { branch, target } = opening;
    const fork = await this.forkAt(opening.source);
    const all = await parseGitLabResponse(
      GitLabMergeRequest.array(),
      api.MergeRequests.all({ projectId: path, sourceBranch: branch }),
    );
    const known = all.find((one) => one.source_project_id === (fork?.id ?? one.target_project_id));
    const options = { description, ...(fork && { targetProjectId: fork.targetId }) };
    return this.named(
      known ??
        (await parseGitLabResponse(
          GitLabMergeRequest,
          api.MergeRequests.create(fork?.id ?? path, branch, target, title, options),
        )),
    );
  }

  /** The remote's address may also be a mirror's, or have the project's former name. */
  private async forkAt(source: string | undefined): Promise<{ id: number; targetId: number } | undefined> {
    const { api, path, settings } = this.project;
    // A GitLab may be installed under a path, which its addresses for git have too.
    const prefix = new URL(settings.url).pathname.replace(/^\/+|\/*$/g, "");
    const name = prefix && source?.startsWith(`${prefix}/`) ? source.slice(prefix.length + 1) : source;
    if (!name || name.toLowerCase() === path.toLowerCase()) return undefined;
    const found = await parseGitLabResponse(GitLabProjectInfo, api.Projects.show(name)).catch(ignoreFinalError);
    if (!found?.forked_from_project) return undefined;
    const { id: targetId } = await parseGitLabResponse(GitLabEntity, api.Projects.show(path));
    return found.id === targetId ? undefined : { id: found.id, targetId };
  }

  async listFailedChecks({ number, head }: PullRequestState): Promise<FailedForgeCheck[]> {
    const { api, path } = this.project;
    const {
      head_pipeline: pipeline,
      source_project_id,
      target_project_id,
    } = await parseGitLabResponse(GitLabMergeRequest, api.MergeRequests.show(path, number));
    if (pipeline?.status !== "failed") return [];
    // A pipeline of the merged result runs on a child of the head. Any other is of an older head.
    if (
      pipeline.sha !== head &&
      !(await parseGitLabResponse(GitLabCommit, api.Commits.show(path, pipeline.sha))).parent_ids?.includes(head)
    )
      return [];
    // A fork's pipeline runs in the fork.
    const where =
      pipeline.project_id === source_project_id && source_project_id !== target_project_id ? source_project_id : path;
    const jobs = await parseGitLabResponse(
      GitLabJob.array(),
      api.Jobs.all(where, { pipelineId: pipeline.id, scope: "failed", ...GITLAB_PAGING }),
    );
    return jobs
      .filter(({ allow_failure }) => !allow_failure)
      .map(({ id, name, web_url: url }) => ({
        name,
        url,
        readLog: async () => (await api.Jobs.showLog(where, id).catch(ignoreFinalError)) ?? "",
      }));
  }

  private named({ iid: number, web_url: url }: { iid: number; web_url: string }): PullRequest {
    return { channel: "gitlab", number, url, thread: this.project.threadId("!", number) };
  }
}
