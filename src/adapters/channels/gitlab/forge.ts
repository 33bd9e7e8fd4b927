import type { Failure, Forge, Opening, Pull, PullState } from "../../../domain/forge";
import { pullText } from "../forge-text";
import { ifFinal } from "../pace";
import { EVERY_PAGE, type Project, read } from "./project";
import { Commit, Job, MergeRequest, ProjectInfo, User, WithId } from "./schemas";

export class GitLabForge implements Forge {
  readonly channel = "gitlab";

  constructor(private readonly project: Project) {}

  isUp(): Promise<boolean> {
    return read(User, this.project.api.Users.showCurrentUser()).then(
      () => true,
      () => false,
    );
  }

  async pull(number: number): Promise<PullState> {
    const found = await read(MergeRequest, this.project.api.MergeRequests.show(this.project.path, number));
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

  async open(opening: Opening): Promise<Pull> {
    const { api, path } = this.project;
    const { title, body: description } = pullText(opening);
    const { branch, target } = opening;
    const fork = await this.forkAt(opening.source);
    const all = await read(MergeRequest.array(), api.MergeRequests.all({ projectId: path, sourceBranch: branch }));
    const known = all.find((one) => one.source_project_id === (fork?.id ?? one.target_project_id));
    const options = { description, ...(fork && { targetProjectId: fork.targetId }) };
    return this.named(
      known ?? (await read(MergeRequest, api.MergeRequests.create(fork?.id ?? path, branch, target, title, options))),
    );
  }

  /** The remote's address may also be a mirror's, or have the project's former name. */
  private async forkAt(source: string | undefined): Promise<{ id: number; targetId: number } | undefined> {
    const { api, path, settings } = this.project;
    // A GitLab may be installed under a path, which its addresses for git have too.
    const prefix = new URL(settings.url).pathname.replace(/^\/+|\/*$/g, "");
    const name = prefix && source?.startsWith(`${prefix}/`) ? source.slice(prefix.length + 1) : source;
    if (!name || name.toLowerCase() === path.toLowerCase()) return undefined;
    const found = await read(ProjectInfo, api.Projects.show(name)).catch(ifFinal);
    if (!found?.forked_from_project) return undefined;
    const { id: targetId } = await read(WithId, api.Projects.show(path));
    return found.id === targetId ? undefined : { id: found.id, targetId };
  }

  async failures({ number, head }: PullState): Promise<Failure[]> {
    const { api, path } = this.project;
    const {
      head_pipeline: pipeline,
      source_project_id,
      target_project_id,
    } = await read(MergeRequest, api.MergeRequests.show(path, number));
    if (pipeline?.status !== "failed") return [];
    // A pipeline of the merged result runs on a child of the head. Any other is of an older head.
    if (pipeline.sha !== head && !(await read(Commit, api.Commits.show(path, pipeline.sha))).parent_ids?.includes(head))
      return [];
    // A fork's pipeline runs in the fork.
    const where =
      pipeline.project_id === source_project_id && source_project_id !== target_project_id ? source_project_id : path;
    const jobs = await read(
      Job.array(),
      api.Jobs.all(where, { pipelineId: pipeline.id, scope: "failed", ...EVERY_PAGE }),
    );
    return jobs
      .filter(({ allow_failure }) => !allow_failure)
      .map(({ id, name, web_url: url }) => ({
        name,
        url,
        log: async () => (await api.Jobs.showLog(where, id).catch(ifFinal)) ?? "",
      }));
  }

  private named({ iid: number, web_url: url }: { iid: number; web_url: string }): Pull {
    return { channel: "gitlab", number, url, thread: this.project.thread("!", number) };
  }
}
