import { KEEP_MS } from "../../domain/undo";
import type { Objects } from "./objects";

const PREFIX = "refs/superagent/kept";

/** A ticket's `branch` when it was closed, or a change to the `checkout` together with what that replaced. */
type Kind = "branch" | "checkout";

/** The commits that undo needs. Each has a ref `refs/superagent/kept/TICKET/TIME-KIND`, which keeps git from pruning it. */
export class KeptCommits {
  constructor(private readonly objects: Objects) {}

  /** `alsoDelete` is a ref that goes in the same step. */
  async add(ticket: string, kind: Kind, commit: string, alsoDelete?: string): Promise<void> {
    const ref = `${PREFIX}/${ticket}/${Date.now()}-${kind}`;
    await this.update([`update ${ref} ${commit}`, ...(alsoDelete ? [`delete ${alsoDelete} ${commit}`] : [])]);
  }

  async latestBranch(ticket: string): Promise<string | undefined> {
    return (await this.list(ticket)).findLast(({ ref }) => ref.endsWith("-branch"))?.commit;
  }

  async delete(ticket: string): Promise<void> {
    await this.update((await this.list(ticket)).map(({ ref }) => `delete ${ref}`));
  }

  /** Deletes the refs that have been kept long enough, and returns the tickets that have none left. */
  async expire(): Promise<string[]> {
    const all = await this.list();
    const old = all.filter(({ at }) => at < Date.now() - KEEP_MS);
    await this.update(old.map(({ ref }) => `delete ${ref}`));
    const staying = new Set(all.filter((one) => !old.includes(one)).map(({ ticket }) => ticket));
    return [...new Set(old.map(({ ticket }) => ticket))].filter((ticket) => !staying.has(ticket));
  }

  /** Each ticket's oldest first. */
  private async list(only = ""): Promise<{ ref: string; commit: string; ticket: string; at: number }[]> {
    const lines = await this.objects.git(["for-each-ref", "--format=%(objectname) %(refname)", `${PREFIX}/${only}`]);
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
      await this.objects.git(["update-ref", "--stdin"], ["start", ...commands, "commit", ""].join("\n"));
  }
}
