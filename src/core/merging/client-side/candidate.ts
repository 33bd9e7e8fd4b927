import { buildCommitMessage } from "../../../domain/merging/commit-message";
import type { LandingPreview } from "../../../domain/merging/landing";
import { shortId, type Ticket } from "../../../domain/tickets/ticket";
import type { Base } from "../../../domain/tickets/worktree";
import type { TicketResult } from "../../../domain/verification/evidence";
import { UserError } from "../../../lib/errors";
import type { LandingDeps } from "./deps";
import { diffPaths } from "./paths";
import { requireLandable } from "./preconditions";

/** A ticket that is ready to land. `tip` is its result's commit, or a later commit with edits made by hand. */
export interface LandingCandidate {
  ticket: Ticket;
  results: TicketResult[];
  result: TicketResult;
  base: Extract<Base, { kind: "commit" }>;
  tip: string;
}

/** Throws unless the ticket can land. Afterwards the person's clone has the ticket's commits. */
export async function loadCandidate({ owner }: LandingDeps, id: string): Promise<LandingCandidate> {
  const [ticket, results] = [await owner.getTicket(id), await owner.listResults(id)];
  const result = await requireLandable(owner, ticket, results.at(-1));
  const { base, evidence } = result;
  const name = `Ticket ${shortId(id)}`;
  if (base.kind === "empty")
    throw new UserError(`${name} has no repository to land in. Copy what you need from ${ticket.worktree}.`);
  const tip = (await owner.commitWorktree(id)) ?? evidence.commit;
  if (tip === evidence.commit && results.every(({ files }) => files.length === 0))
    throw new UserError(`${name} has changed no file. Discard it to close it.`);
  await owner.fetchCommits(id, tip);
  return { ticket, results, result, base, tip };
}

/** Lists the results' summaries. Going back repeats a summary, and then the summaries between the two are dropped. */
export function defaultCommitMessage({ ticket, results }: Pick<LandingCandidate, "ticket" | "results">): string {
  const summaries: string[] = [];
  for (const { summary, files } of results) {
    if (!summary || files.length === 0) continue;
    if (summaries.includes(summary)) summaries.splice(summaries.indexOf(summary));
    summaries.push(summary);
  }
  return buildCommitMessage(ticket, summaries);
}

/** Gathers what the person is shown before they land a ticket. */
export async function buildLandingPreview(deps: LandingDeps, idPrefix: string): Promise<LandingPreview> {
  const { owner, checkout } = deps;
  const { commits } = checkout;
  const candidate = await loadCandidate(deps, (await owner.getTicket(idPrefix)).id);
  const { result, base, tip } = candidate;
  const { branch, head } = await checkout.readState();
  const files = await commits.listChanges(base.commit, tip);
  return {
    message: defaultCommitMessage(candidate),
    target: base.branch,
    current: branch,
    commit: tip,
    byHand: await diffPaths(commits, result.evidence.commit, tip),
    conflicts: head === base.head ? [] : (await commits.merge(base.commit, tip, head)).conflicts,
    hooks: await checkout.findChangedHooks(base.commit, tip, files),
    settings: await checkout.findChangedSettings(base.commit, tip, files),
  };
}
