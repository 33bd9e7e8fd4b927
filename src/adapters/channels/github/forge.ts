import type { PullRequest } from "../../../domain/merging/pull-request";
import { joinParagraphs } from "../../../lib/text";
import type { FailedForgeCheck, Forge, NewPullRequest, PullRequestState } from "../../../ports/forge";
import { ignoreFinalError } from "../errors";
import { formatPullRequest } from "../forge-comments";
import { ForgeEntity } from "../forge-responses";
import type { GitHubRepository } from "./repository";
import { GitHubCheckRun, GitHubCommitStatus, GitHubPull } from "./schemas";

const ACTIONS_APP = "github-actions";

export class GitHubForge implements Forge {
  readonly channel = "github";

  constructor(private readonly repository: GitHubRepository) {}

  async isUp(): Promise<boolean> {
    return Boolean(await this.repository.api.getAccount().catch(() => undefined));
  }

  async getPullRequest(number: number): Promise<PullRequestState> {
    const pull = await this.repository.api.get(GitHubPull, `/pulls/${number}`);
    const { head, base } = pull;
    const unmergedState = pull.state === "open" ? "open" : "closed";
    return {
      ...this.toPullRequest(pull),
      state: pull.merged_at ? "merged" : unmergedState,
      branch: head.repo?.id === base.repo?.id ? head.ref : undefined,
      target: base.ref,
      head: head.sha,
      ref: `refs/pull/${number}/head`,
    };
  }

  async openPullRequest(request: NewPullRequest): Promise<PullRequest> {
    const { api, settings } = this.repository;
    const fork = await this.findFork(request.source);
    const head = `${(fork ?? settings.repository).split("/")[0]}:${request.branch}`;
    const [existing] = await api.list(GitHubPull, "/pulls", { query: { state: "all", head } });
    // Only `head_repo` tells two repositories of one organisation apart.
    const source = fork ? { head, head_repo: fork } : { head: request.branch };
    const fields = { ...formatPullRequest(request), ...source, base: request.target };
    return this.toPullRequest(existing ?? (await api.post(GitHubPull, "/pulls", fields)));
  }

  async listFailedChecks({ head }: PullRequestState): Promise<FailedForgeCheck[]> {
    const { api } = this.repository;
    const checkRuns = await api
      .list(GitHubCheckRun, `/commits/${head}/check-runs`, { query: { filter: "latest" }, field: "check_runs" })
      .catch(ignoreFinalError);
    const failedRuns = (checkRuns ?? (await this.listActionsJobs(head)))
      .filter(({ conclusion }) => conclusion === "failure" || conclusion === "timed_out")
      .map((run) => ({ name: run.name, url: run.html_url ?? undefined, readLog: () => this.readLog(run) }));
    const statuses = api.list(GitHubCommitStatus, `/commits/${head}/status`, { field: "statuses" });
    const failedStatuses = ((await statuses.catch(ignoreFinalError)) ?? [])
      .filter(({ state }) => state === "failure" || state === "error")
      .map(({ context, target_url, description }) => ({
        name: context,
        url: target_url ?? undefined,
        readLog: () => Promise.resolve(description ?? ""),
      }));
    return [...failedRuns, ...failedStatuses];
  }

  /** Returns `owner/name` if `source` is a fork. A remote may also be a mirror, or use the repository's former name. */
  private async findFork(source: string | undefined): Promise<string | undefined> {
    const { api, settings } = this.repository;
    const isWatched = (fullName: string): boolean => fullName.toLowerCase() === settings.repository.toLowerCase();
    if (!source || !/^[\w.-]+\/[\w.-]+$/.test(source) || isWatched(source)) return undefined;
    const found = await api.getRepository(source).catch(ignoreFinalError);
    if (!found?.fork) return undefined;
    const fullName = `${found.owner.login}/${found.name}`;
    return isWatched(fullName) ? undefined : fullName;
  }

  /** A fine-grained token cannot read check runs, but it can read the check runs of GitHub Actions as jobs. */
  private async listActionsJobs(head: string): Promise<GitHubCheckRun[]> {
    const { api } = this.repository;
    const query = { head_sha: head, status: "failure" };
    const jobs: GitHubCheckRun[] = [];
    for (const { id } of await api.list(ForgeEntity, "/actions/runs", { query, field: "workflow_runs" }))
      jobs.push(...(await api.list(GitHubCheckRun, `/actions/runs/${id}/jobs`, { field: "jobs" })));
    return jobs.map((job) => ({ ...job, app: { slug: ACTIONS_APP } }));
  }

  /** A job of GitHub Actions has the same id as its check run. Other apps give only a summary. */
  private async readLog({ id, app, output }: GitHubCheckRun): Promise<string> {
    const log = app?.slug === ACTIONS_APP ? await this.repository.api.getJobLog(id).catch(ignoreFinalError) : undefined;
    return log ?? joinParagraphs(output?.title ?? "", output?.summary ?? "", output?.text ?? "");
  }

  private toPullRequest({ number, html_url }: GitHubPull): PullRequest {
    return { channel: "github", number, url: html_url, thread: this.repository.threadId(number) };
  }
}
