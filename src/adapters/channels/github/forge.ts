import type * as z from "zod";
import type { PullRequest } from "../../../domain/merging/pull-request";
import { joinParagraphs } from "../../../lib/text";
import type { FailedForgeCheck, Forge, NewPullRequest, PullRequestState } from "../../../ports/forge";
import { formatPullRequestText } from "../forge-comments";
import { ignoreFinalError } from "../rate-limiter";
import type { GitHubRepository } from "./repository";
import {
  GitHubCheckRun,
  GitHubCommitStatus,
  GitHubEntity,
  GitHubPullRequest,
  type GitHubRepositoryInfo,
} from "./schemas";

const ACTIONS_APP = "github-actions";

export class GitHubForge implements Forge {
  readonly channel = "github";

  constructor(private readonly threads: GitHubRepository) {}

  isUp(): Promise<boolean> {
    return this.threads.api.getAccount().then(
      () => true,
      () => false,
    );
  }

  async getPullRequest(number: number): Promise<PullRequestState> {
    const found = await this.threads.api.get(GitHubPullRequest, `/pulls/${number}`);
    const { state, merged_at, head, base } = found;
    return {
      ...this.named(found),
      state: merged_at ? "merged" : state === "open" ? "open" : "closed",
      branch: head.repo?.id === base.repo?.id ? head.ref : undefined,
      target: base.ref,
      head: head.sha,
      ref: `refs/pull/${number}/head`,
    };
  }

  async openPullRequest(opening: NewPullRequest): Promise<PullRequest> {
    const { api, settings } = this.threads;
    const { branch, target } = opening;
    const fork = await this.forkAt(opening.source);
    const head = `${fork?.owner.login ?? settings.repository.split("/")[0]}:${branch}`;
    const [known] = await api.list(GitHubPullRequest, "/pulls", { state: "all", head });
    // Two repositories of one organisation are told apart only by `head_repo`.
    const from = fork ? { head, head_repo: `${fork.owner.login}/${fork.name}` } : { head: branch };
    return this.named(
      known ??
        (await api.post(GitHubPullRequest, "/pulls", { ...formatPullRequestText(opening), ...from, base: target })),
    );
  }

  /** The remote's address may also be a mirror's, or have the repository's former name. */
  private async forkAt(source: string | undefined): Promise<z.infer<typeof GitHubRepositoryInfo> | undefined> {
    const { api, settings } = this.threads;
    const isWatched = (path: string): boolean => path.toLowerCase() === settings.repository.toLowerCase();
    if (!source || !/^[\w.-]+\/[\w.-]+$/.test(source) || isWatched(source)) return undefined;
    const found = await api.getRepository(source).catch(ignoreFinalError);
    return found?.fork && !isWatched(`${found.owner.login}/${found.name}`) ? found : undefined;
  }

  async listFailedChecks({ head }: PullRequestState): Promise<FailedForgeCheck[]> {
    const { api } = this.threads;
    const runs =
      (await api
        .list(GitHubCheckRun, `/commits/${head}/check-runs`, { filter: "latest" }, { field: "check_runs" })
        .catch(ignoreFinalError)) ?? (await this.jobs(head));
    const statuses =
      (await api
        .list(GitHubCommitStatus, `/commits/${head}/status`, {}, { field: "statuses" })
        .catch(ignoreFinalError)) ?? [];
    return [
      ...runs
        .filter(({ conclusion }) => conclusion === "failure" || conclusion === "timed_out")
        .map((run) => ({ name: run.name, url: run.html_url ?? undefined, readLog: () => this.logOf(run) })),
      ...statuses
        .filter(({ state }) => state === "failure" || state === "error")
        .map(({ context, target_url, description }) => ({
          name: context,
          url: target_url ?? undefined,
          readLog: () => Promise.resolve(description ?? ""),
        })),
    ];
  }

  /** A fine-grained token cannot read check runs, but can read those of GitHub Actions as jobs. */
  private async jobs(head_sha: string): Promise<GitHubCheckRun[]> {
    const { api } = this.threads;
    const jobs: GitHubCheckRun[] = [];
    for (const { id } of await api.list(
      GitHubEntity,
      "/actions/runs",
      { head_sha, status: "failure" },
      { field: "workflow_runs" },
    ))
      jobs.push(...(await api.list(GitHubCheckRun, `/actions/runs/${id}/jobs`, {}, { field: "jobs" })));
    return jobs.map((job) => ({ ...job, app: { slug: ACTIONS_APP } }));
  }

  /** A job of GitHub Actions has the id of its check run. */
  private async logOf({ id, app, output }: GitHubCheckRun): Promise<string> {
    const log =
      app?.slug === ACTIONS_APP
        ? await this.threads.api.getLog(`/actions/jobs/${id}/logs`).catch(ignoreFinalError)
        : undefined;
    return log ?? joinParagraphs(output?.title ?? "", output?.summary ?? "", output?.text ?? "");
  }

  private named({ number, html_url: url }: GitHubPullRequest): PullRequest {
    return { channel: "github", number, url, thread: this.threads.threadId(number) };
  }
}
