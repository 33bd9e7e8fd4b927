import { join } from "node:path";
import { Worktrees } from "../../adapters/device/worktrees";
import { GitObjects } from "../../adapters/git/objects";
import type { RepositoryPaths } from "../../config/repository-paths";
import { UserError } from "../../lib/errors";
import type { TicketBranches } from "../../ports/worktree-host";
import type { hubToDevice } from "../protocol";
import type { RpcHandlers } from "../rpc";

export type MoveHandlers = Pick<RpcHandlers<typeof hubToDevice>, "recent" | "branchOf" | "adopt">;

export interface MoveHandlersDeps {
  site: RepositoryPaths;
  branches: TicketBranches;
  /** Rejects unless this device takes that person's tickets. */
  checkRequester: (requester: string) => Promise<void>;
}

/** What a hub asks of two devices to move a ticket from one to the other. */
export function createMoveHandlers({
  site: { checkout, store },
  branches,
  checkRequester,
}: MoveHandlersDeps): MoveHandlers {
  const objects = GitObjects.forCheckout(checkout);
  const worktrees = new Worktrees(checkout, join(store, "worktrees"));
  return {
    recent: () => objects.listRecentCommits(),
    async branchOf({ ticket }) {
      const tip = await branches.commitWorktree(ticket);
      if (tip === undefined) return undefined;
      // This refuses if the worktree has changes that the branch cannot hold, and it keeps later edits from being lost.
      await branches.remove(ticket, "keep");
      return { tip, base: await worktrees.readBase(ticket) };
    },
    async adopt({ ticket, requester, base, tip }) {
      await checkRequester(requester);
      const earlier = await branches.commitWorktree(ticket);
      // A clone that has come back under another device's name may have later work than the hub's copy.
      if (earlier !== undefined && earlier !== tip && (await objects.containsCommits(earlier, [tip])))
        return worktrees.adopt(ticket, await worktrees.readBase(ticket), earlier);
      if (earlier !== undefined && !(await objects.containsCommits(tip, [earlier])))
        throw new UserError(
          "That device has other work of this ticket from earlier, which would be lost. Choose another.",
        );
      await branches.remove(ticket, "keep");
      return worktrees.adopt(ticket, base, tip);
    },
  };
}
