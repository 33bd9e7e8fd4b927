import type { Failure, Forge, Opening, Pull, PullState } from "../../../domain/forge";
import { pullText } from "../forge-text";
import { ifFinal } from "../pace";
import { EVERY_PAGE, type Project } from "./project";

export class GitLabForge implements Forge {
  readonly channel = "gitlab";

  constructor(private readonly project: Project) {}

  async pull(number: number): Promise<PullState> {
    const found = await this.project.api.MergeRequests.show(this.project.path, number);
    const { state, source_project_id, target_project_id, source_branch, target_branch, sha } = found;
    return {
      ...this.named(found),
      // One that is "locked" is being merged.
      state: state === "merged" || state === "closed" ? state : "open",
      branch: source_project_id === target_project_id ? source_branch : undefined,
      target: target_branch,
      head: sha,
      ref: `refs/merge-requests/${number}/head`,
    };
  }

  async open(opening: Opening): Promise<Pull> {
    const { api, path } = this.project;
    const { title, body: description } = pullText(opening);
    const all = await api.MergeRequests.all({ projectId: path, sourceBranch: opening.branch });
    const known = all.find((one) => one.source_project_id === one.target_project_id);
    return this.named(
      known ?? (await api.MergeRequests.create(path, opening.branch, opening.target, title, { description })),
    );
  }

  async failures({ number, head }: PullState): Promise<Failure[]> {
    const { api, path } = this.project;
    const pipeline = (await api.MergeRequests.show(path, number)).head_pipeline as {
      id: number;
      sha: string;
      status: string;
    } | null;
    if (pipeline?.status !== "failed") return [];
    // A pipeline of the merged result runs on a child of the head. Any other is of an older head.
    if (pipeline.sha !== head && !(await api.Commits.show(path, pipeline.sha)).parent_ids?.includes(head)) return [];
    const jobs = await api.Jobs.all(path, { pipelineId: pipeline.id, scope: "failed", ...EVERY_PAGE });
    return jobs
      .filter(({ allow_failure }) => !allow_failure)
      .map(({ id, name, web_url: url }) => ({
        name,
        url,
        log: async () => (await api.Jobs.showLog(path, id).catch(ifFinal)) ?? "",
      }));
  }

  private named({ iid: number, web_url: url }: { iid: number; web_url: string }): Pull {
    return { channel: "gitlab", number, url, thread: this.project.thread("!", number) };
  }
}
