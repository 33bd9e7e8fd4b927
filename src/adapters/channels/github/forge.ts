import type { PullRequest } from "../../../domain/merging/pull-request";
import { joinParagraphs } from "../../../lib/text";
import type { FailedForgeCheck, Forge, ForgeReview, NewPullRequest, PullRequestState } from "../../../ports/forge";
import { ignoreFinalError } from "../errors";
import { formatLineFinding, formatPullRequest, formatReviewBody, hasReviewComment } from "../forge-comments";
import { ForgeEntity } from "../forge-responses";
import type { GitHubRepository } from "./repository";
import { GitHubCheckRun, GitHubCommitStatus, GitHubPull, GitHubReview } from "./schemas";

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
    if (existing) return this.toPullRequest(existing);
    // Some of GitHub's plans have no drafts in private repositories.
    const draft = request.draft
      ? await api.post(GitHubPull, "/pulls", { ...fields, draft: true }).catch(ignoreFinalError)
      : undefined;
    return this.toPullRequest(draft ?? (await api.post(GitHubPull, "/pulls", fields)));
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

  /** One review holds all the findings, so it is posted whole or not at all, and notifies people once. */
  async postReview({ number, head }: PullRequestState, review: ForgeReview): Promise<boolean> {
    const { repository } = this;
    const { api, ownLogin } = repository;
    const reviews = await api.list(GitHubReview, `/pulls/${number}/reviews`);
    const posted = reviews.map(({ user, body }) => ({ author: user?.login ?? "", body }));
    if (hasReviewComment([...posted, ...(await repository.listComments(number))], ownLogin, review)) return true;
    const comments = review.findings.flatMap((finding) => {
      const { path, line } = finding.position ?? {};
      return path ? { path, line, side: "RIGHT", body: formatLineFinding(review, finding) } : [];
    });
    const body = formatReviewBody(
      review,
      review.findings.filter(({ position }) => !position),
    );
    const fields = { commit_id: head, event: "COMMENT", body, comments };
    const created = await api.post(ForgeEntity, `/pulls/${number}/reviews`, fields).catch(ignoreFinalError);
    // GitHub refuses the review if a line is not in its own diff, or if the token's owner has a review in progress.
    if (!created)
      await api.post(ForgeEntity, `/issues/${number}/comments`, { body: formatReviewBody(review, review.findings) });
    return true;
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
