import { join } from "node:path";
import { Objects } from "../../adapters/device/objects";
import { Worktrees } from "../../adapters/device/worktrees";
import type { Branches } from "../../domain/device";
import { Refusal } from "../../domain/refusal";
import type { Site } from "../../host/site";
import type { Answers } from "../methods";
import type { toDevice } from "../protocol";

export type MoveAnswers = Pick<Answers<typeof toDevice>, "recent" | "branchOf" | "adopt">;

export interface MoveParts {
  site: Site;
  branches: Branches;
  /** Rejects unless this device takes that person's tickets. */
  checkRequester: (requester: string) => Promise<void>;
}

/** What a hub asks of two devices to move a ticket from one to the other. */
export function moveAnswers({ site: { checkout, store }, branches, checkRequester }: MoveParts): MoveAnswers {
  const objects = Objects.of(checkout);
  const worktrees = new Worktrees(checkout, join(store, "worktrees"));
  return {
    recent: () => objects.recent(),
    async branchOf({ ticket }) {
      const tip = await branches.save(ticket);
      if (tip === undefined) return undefined;
      // This refuses if the worktree has changes that the branch cannot hold, and it keeps later edits from being lost.
      await branches.remove(ticket, "keep");
      return { tip, base: await worktrees.baseOf(ticket) };
    },
    async adopt({ ticket, requester, base, tip }) {
      await checkRequester(requester);
      const earlier = await branches.save(ticket);
      // A clone that has come back under another device's name may have later work than the hub's copy.
      if (earlier !== undefined && earlier !== tip && (await objects.contains(earlier, [tip])))
        return worktrees.adopt(ticket, await worktrees.baseOf(ticket), earlier);
      if (earlier !== undefined && !(await objects.contains(tip, [earlier])))
        throw new Refusal(
          "That device has other work of this ticket from earlier, which would be lost. Choose another.",
        );
      await branches.remove(ticket, "keep");
      return worktrees.adopt(ticket, base, tip);
    },
  };
}
