import { type PublishingState, PullRequest } from "../../domain/merging/pull-request";
import { mayPublish } from "../../domain/messages/trigger";
import type { Ticket } from "../../domain/tickets/ticket";
import { notifyOwner, updatePublishing } from "../../domain/tickets/ticket-events";
import type { Base } from "../../domain/tickets/worktree";
import { getErrorMessage } from "../../lib/errors";
import { maskSecrets } from "../../lib/redaction";
import { toOneLine } from "../../lib/text";
import type { PullRequestState } from "../../ports/forge";
import type { RemoteRepository } from "../../ports/remote";
import { commitForTicket, type PullRequestDeps, requireForge } from "./deps";

interface ChosenBase {
  base: Base;
  /** Absent if the ticket's results must not be pushed. */
  publishing?: Partial<PublishingState>;
  warning?: string;
}

/** Gives a ticket from a remote channel its base, which is never the person's uncommitted work, and lets it run. */
export async function assignRemoteBase(deps: PullRequestDeps, ticket: Ticket): Promise<void> {
  const { journal } = deps;
  const origin = journal.view.triggers.get(ticket.trigger);
  const forgeName = PullRequest.shape.channel.safeParse(origin.channel).data;
  // On a forge, the acknowledgement also claims the thread against other installations, so the ticket waits for it.
  if (forgeName && journal.view.replies.hasUndeliveredAck(ticket.id)) return;
  let pull: PullRequestState | undefined;
  if (forgeName && origin.pull !== undefined)
    pull = await (await requireForge(deps, forgeName)).getPullRequest(origin.pull);
  const remote = deps.openRemote(ticket);
  const { base, publishing, warning } =
    pull?.state === "open" ? await startFromPullRequest(remote, pull) : await startFromDefaultBranch(remote, ticket);
  const publishes = publishing && !ticket.silent && mayPublish(origin) && base.kind === "commit";
  await commitForTicket(journal, ticket, (current) => {
    if (current.closure) return [];
    return [
      { type: "ticket.cleared", ticket: ticket.id, base },
      ...(publishes ? [updatePublishing(current, publishing)] : []),
      ...(warning ? notifyOwner(current, { kind: "notice", text: maskSecrets(warning, deps.secrets()) }) : []),
    ];
  });
}

async function startFromPullRequest(remote: RemoteRepository, pull: PullRequestState): Promise<ChosenBase> {
  const { branch, ref } = pull;
  const commit = await remote.fetch(branch === undefined ? ref : `refs/heads/${branch}`);
  if (!commit) throw new Error(`The git remote does not have ${pull.url}. Check that it is the same repository.`);
  const base = { kind: "commit", commit, head: commit, branch, foreign: branch === undefined } as const;
  // A fork's branch cannot be pushed to, and a push to the default branch would amount to a merge.
  if (branch === undefined || branch === (await remote.fetchDefaultBranch()).branch) return { base };
  return { base, publishing: { pull: PullRequest.parse(pull), tip: { branch, commit }, base } };
}

/** While the remote cannot be reached, a ticket starts from the commit that was last fetched. */
async function startFromDefaultBranch(remote: RemoteRepository, ticket: Ticket): Promise<ChosenBase> {
  try {
    return { base: ticket.base ?? (await remote.fetchDefaultBranch()), publishing: {} };
  } catch (error) {
    const warning = `This ticket starts from the last commit that is here. ${toOneLine(getErrorMessage(error), 600)}`;
    return { base: await remote.getLastKnownDefaultBranch(), publishing: {}, warning };
  }
}
