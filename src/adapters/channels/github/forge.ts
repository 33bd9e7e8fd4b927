import type * as z from "zod";
import type { Failure, Forge, Opening, Pull, PullState } from "../../../domain/forge";
import { paragraphs } from "../../../domain/report";
import { pullText } from "../forge-text";
import { ifFinal } from "../pace";
import { CheckRun, PullRequest, type Repository, Status, WithId } from "./schemas";
import type { Threads } from "./threads";

const ACTIONS = "github-actions";

export class GitHubForge implements Forge {
  readonly channel = "github";

  constructor(private readonly threads: Threads) {}

  isUp(): Promise<boolean> {
    return this.threads.api.me().then(
      () => true,
      () => false,
    );
  }

  async pull(number: number): Promise<PullState> {
    const found = await this.threads.api.get(PullRequest, `/pulls/${number}`);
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

  async open(opening: Opening): Promise<Pull> {
    const { api, settings } = this.threads;
    const { branch, target } = opening;
    const fork = await this.forkAt(opening.source);
    const head = `${fork?.owner.login ?? settings.repository.split("/")[0]}:${branch}`;
    const [known] = await api.list(PullRequest, "/pulls", { state: "all", head });
    // Two repositories of one organisation are told apart only by `head_repo`.
    const from = fork ? { head, head_repo: `${fork.owner.login}/${fork.name}` } : { head: branch };
    return this.named(
      known ?? (await api.post(PullRequest, "/pulls", { ...pullText(opening), ...from, base: target })),
    );
  }

  /** The remote's address may also be a mirror's, or have the repository's former name. */
  private async forkAt(source: string | undefined): Promise<z.infer<typeof Repository> | undefined> {
    const { api, settings } = this.threads;
    const isWatched = (path: string): boolean => path.toLowerCase() === settings.repository.toLowerCase();
    if (!source || !/^[\w.-]+\/[\w.-]+$/.test(source) || isWatched(source)) return undefined;
    const found = await api.repository(source).catch(ifFinal);
    return found?.fork && !isWatched(`${found.owner.login}/${found.name}`) ? found : undefined;
  }

  async failures({ head }: PullState): Promise<Failure[]> {
    const { api } = this.threads;
    const runs =
      (await api
        .list(CheckRun, `/commits/${head}/check-runs`, { filter: "latest" }, { field: "check_runs" })
        .catch(ifFinal)) ?? (await this.jobs(head));
    const statuses =
      (await api.list(Status, `/commits/${head}/status`, {}, { field: "statuses" }).catch(ifFinal)) ?? [];
    return [
      ...runs
        .filter(({ conclusion }) => conclusion === "failure" || conclusion === "timed_out")
        .map((run) => ({ name: run.name, url: run.html_url ?? undefined, log: () => this.logOf(run) })),
      ...statuses
        .filter(({ state }) => state === "failure" || state === "error")
        .map(({ context, target_url, description }) => ({
          name: context,
          url: target_url ?? undefined,
          log: () => Promise.resolve(description ?? ""),
        })),
    ];
  }

  /** A fine-grained token cannot read check runs, but can read those of GitHub Actions as jobs. */
  private async jobs(head_sha: string): Promise<CheckRun[]> {
    const { api } = this.threads;
    const jobs: CheckRun[] = [];
    for (const { id } of await api.list(
      WithId,
      "/actions/runs",
      { head_sha, status: "failure" },
      { field: "workflow_runs" },
    ))
      jobs.push(...(await api.list(CheckRun, `/actions/runs/${id}/jobs`, {}, { field: "jobs" })));
    return jobs.map((job) => ({ ...job, app: { slug: ACTIONS } }));
  }

  /** A job of GitHub Actions has the id of its check run. */
  private async logOf({ id, app, output }: CheckRun): Promise<string> {
    const log =
      app?.slug === ACTIONS ? await this.threads.api.log(`/actions/jobs/${id}/logs`).catch(ifFinal) : undefined;
    return log ?? paragraphs(output?.title ?? "", output?.summary ?? "", output?.text ?? "");
  }

  private named({ number, html_url: url }: PullRequest): Pull {
    return { channel: "github", number, url, thread: this.threads.thread(number) };
  }
}
