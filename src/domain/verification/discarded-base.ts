import { shortId, type Ticket } from "../tickets/ticket";
import type { Base } from "../tickets/worktree";
import type { FullEvidence } from "./evidence";

/** Returns true if `base` is the ticket's first base, and holds changes by the ticket `earlier`. */
export function isBasedOnTicket({ bases }: Ticket, base: Base | null, earlier: Ticket): boolean {
  return base?.kind === "commit" && base.commit === bases[0] && earlier.changedFiles > 0;
}

/** Checks that ran on top of discarded work say nothing about the commit that would land. */
export function withDiscardedBase(evidence: FullEvidence, discarded: string): FullEvidence {
  const { label, proven } = evidence;
  const discardedBase = { count: 1, names: [shortId(discarded)], label, proven };
  return { ...evidence, label: label === "failing" ? label : "unchecked", proven: false, discardedBase };
}

export function withoutDiscardedBase({ discardedBase, ...evidence }: FullEvidence): FullEvidence {
  return discardedBase ? { ...evidence, label: discardedBase.label, proven: discardedBase.proven } : evidence;
}
