import type { JournalEvent } from "../../domain/event";
import { type PublishingState, PullRequest } from "../../domain/merging/pull-request";
import { mayPublish, type Trigger } from "../../domain/messages/trigger";
import type { Ticket } from "../../domain/tickets/ticket";
import { notifyOwner, updatePublishing } from "../../domain/tickets/ticket-events";
import type { Base } from "../../domain/tickets/worktree";
import { getErrorMessage } from "../../lib/errors";
import { maskSecrets } from "../../lib/redaction";
import { toOneLine } from "../../lib/text";
import { type PullRequestDeps, requireForge } from "./deps";

interface StartingPoint {
  base: Base;
  /** Absent if its results stay on the board. */
  publishing?: Partial<PublishingState>;
  warning?: string;
}

/** Gives a ticket from a remote channel its base, which is never the person's uncommitted work, and lets it run. */
export async function assignRemoteBase(parts: PullRequestDeps, ticket: Ticket): Promise<void> {
  const { journal } = parts;
  const origin = journal.view.triggers.get(ticket.trigger);
  const onForge = PullRequest.shape.channel.safeParse(origin.channel).data;
  // Its acknowledgement is also its claim to the thread.
  if (onForge && journal.view.replies.hasUndeliveredAck(ticket.id)) return;
  const { base, publishing, warning } =
    (onForge && (await startFromPullRequest(parts, ticket, onForge, origin))) ??
    (await startFromDefaultBranch(parts, ticket));
  const publishes = publishing && !ticket.silent && mayPublish(origin) && base.kind === "commit";
  await journal.commit((transaction) => {
    const now = transaction.view.tickets.get(ticket.id);
    if (now.closure) return;
    const events: JournalEvent[] = [
      { type: "ticket.cleared", ticket: ticket.id, base },
      ...(publishes ? [updatePublishing(now, publishing)] : []),
      ...(warning ? notifyOwner(now, { kind: "notice", text: maskSecrets(warning, parts.secrets()) }) : []),
    ];
    transaction.emit(...events);
  });
}

async function startFromPullRequest(
  parts: PullRequestDeps,
  ticket: Ticket,
  channel: PullRequest["channel"],
  origin: Trigger,
): Promise<StartingPoint | undefined> {
  const pull =
    origin.pull === undefined ? undefined : await (await requireForge(parts, channel)).getPullRequest(origin.pull);
  if (pull?.state !== "open") return undefined;
  const { branch, ref } = pull;
  const remote = parts.remote(ticket);
  const commit = await remote.fetch(branch === undefined ? ref : `refs/heads/${branch}`);
  if (!commit) throw new Error(`The git remote does not have ${pull.url}. Check that it is the same repository.`);
  const base = { kind: "commit", commit, head: commit, branch, foreign: branch === undefined } as const;
  // Pushing there would be a merge.
  if (branch === undefined || branch === (await remote.fetchDefaultBranch()).branch) return { base };
  return { base, publishing: { pull: PullRequest.parse(pull), tip: { branch, commit }, base } };
}

/** While the remote cannot be reached, work goes on from what was last seen of it. */
async function startFromDefaultBranch(parts: PullRequestDeps, ticket: Ticket): Promise<StartingPoint> {
  const remote = parts.remote(ticket);
  try {
    return { base: ticket.base ?? (await remote.fetchDefaultBranch()), publishing: {} };
  } catch (error) {
    const warning = `This ticket starts from the last commit that is here. ${toOneLine(getErrorMessage(error), 600)}`;
    return { base: await remote.getLastKnownDefaultBranch(), publishing: {}, warning };
  }
}
