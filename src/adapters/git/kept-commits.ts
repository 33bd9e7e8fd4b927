import { UNDO_PERIOD_MS } from "../../domain/merging/undo";
import type { GitObjects } from "./objects";

const REF_PREFIX = "refs/superagent/kept";

/** A ticket's `branch` when it was closed, or a change to the `checkout` together with what that replaced. */
type KeptCommitKind = "branch" | "checkout";

/** The commits that undo needs. Each has a ref `refs/superagent/kept/TICKET/TIME-KIND`, which keeps git from pruning it. */
export class KeptCommits {
  constructor(private readonly objects: GitObjects) {}

  /** `alsoDelete` is a ref that goes in the same step. */
  async add(ticket: string, kind: KeptCommitKind, commit: string, alsoDelete?: string): Promise<void> {
    const ref = `${REF_PREFIX}/${ticket}/${Date.now()}-${kind}`;
    await this.update([`update ${ref} ${commit}`, ...(alsoDelete ? [`delete ${alsoDelete} ${commit}`] : [])]);
  }

  async findLatestBranchTip(ticket: string): Promise<string | undefined> {
    return (await this.list(ticket)).findLast(({ ref }) => ref.endsWith("-branch"))?.commit;
  }

  async delete(ticket: string): Promise<void> {
    await this.update((await this.list(ticket)).map(({ ref }) => `delete ${ref}`));
  }

  /** Deletes the refs that have been kept long enough, and returns the tickets that have none left. */
  async deleteExpired(): Promise<string[]> {
    const all = await this.list();
    const old = all.filter(({ at }) => at < Date.now() - UNDO_PERIOD_MS);
    await this.update(old.map(({ ref }) => `delete ${ref}`));
    const staying = new Set(all.filter((one) => !old.includes(one)).map(({ ticket }) => ticket));
    return [...new Set(old.map(({ ticket }) => ticket))].filter((ticket) => !staying.has(ticket));
  }

  /** Each ticket's oldest first. */
  private async list(only = ""): Promise<{ ref: string; commit: string; ticket: string; at: number }[]> {
    const lines = await this.objects.runGit([
      "for-each-ref",
      "--format=%(objectname) %(refname)",
      `${REF_PREFIX}/${only}`,
    ]);
    return [...lines.matchAll(/^(\w+) (.*\/(\w+)\/(\d+)-\w+)$/gm)].map(
      ([, commit = "", ref = "", ticket = "", at]) => ({
        ref,
        commit,
        ticket,
        at: Number(at),
      }),
    );
  }

  private async update(commands: string[]): Promise<void> {
    if (commands.length > 0)
      await this.objects.runGit(["update-ref", "--stdin"], ["start", ...commands, "commit", ""].join("\n"));
  }
}
