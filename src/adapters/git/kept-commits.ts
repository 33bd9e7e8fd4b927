import { UNDO_PERIOD_MS } from "../../domain/merging/undo";
import type { GitObjects } from "./objects";

const REF_PREFIX = "refs/superagent/kept";

/** The commits that undo needs. Each has a ref `refs/superagent/kept/TICKET/TIME-KIND`, so git does not prune it. */
export class KeptCommits {
  constructor(private readonly objects: GitObjects) {}

  /**
   * The kind `branch` keeps the tip of a closed ticket, and `checkout` keeps a change to the checkout with what it
   * replaced. `replacedRef` is deleted in the same transaction.
   */
  async add(ticket: string, kind: "branch" | "checkout", commit: string, replacedRef?: string): Promise<void> {
    const ref = `${REF_PREFIX}/${ticket}/${Date.now()}-${kind}`;
    await this.updateRefs([`update ${ref} ${commit}`, ...(replacedRef ? [`delete ${replacedRef} ${commit}`] : [])]);
  }

  async findLatestBranchTip(ticket: string): Promise<string | undefined> {
    return (await this.listRefs(ticket)).findLast(({ ref }) => ref.endsWith("-branch"))?.commit;
  }

  /** A batch's commit has the changes of several tickets, so the other tickets' refs to it are deleted too. */
  async delete(ticket: string): Promise<void> {
    const all = await this.listRefs();
    const own = all.filter((kept) => kept.ticket === ticket);
    const shared = all.filter(
      ({ ref, commit }) => ref.endsWith("-checkout") && own.some((kept) => kept.commit === commit),
    );
    await this.updateRefs([...new Set([...own, ...shared])].map(({ ref }) => `delete ${ref}`));
  }

  /** Deletes the refs that are older than the undo period, and returns the tickets that have none left. */
  async deleteExpired(): Promise<string[]> {
    const all = await this.listRefs();
    const expired = all.filter(({ timeMs }) => timeMs < Date.now() - UNDO_PERIOD_MS);
    await this.updateRefs(expired.map(({ ref }) => `delete ${ref}`));
    const stillKept = new Set(all.filter((kept) => !expired.includes(kept)).map(({ ticket }) => ticket));
    return [...new Set(expired.map(({ ticket }) => ticket))].filter((ticket) => !stillKept.has(ticket));
  }

  /** Lists the refs of one ticket, or of all. Each ticket's oldest ref comes first. */
  private async listRefs(ticket = ""): Promise<{ ref: string; commit: string; ticket: string; timeMs: number }[]> {
    const args = ["for-each-ref", "--format=%(objectname) %(refname)", `${REF_PREFIX}/${ticket}`];
    const lines = [...(await this.objects.runGit(args)).matchAll(/^(\w+) (.*\/(\w+)\/(\d+)-\w+)$/gm)];
    return lines.map(([, commit = "", ref = "", ticket = "", time]) => ({ ref, commit, ticket, timeMs: Number(time) }));
  }

  private async updateRefs(commands: string[]): Promise<void> {
    const input = ["start", ...commands, "commit", ""].join("\n");
    if (commands.length > 0) await this.objects.runGit(["update-ref", "--stdin"], { input });
  }
}
