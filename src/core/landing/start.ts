import type { Event } from "../../domain/event";
import { type Publishing, Pull } from "../../domain/forge";
import { messageOf } from "../../domain/refusal";
import { mask } from "../../domain/secrets";
import { oneLine } from "../../domain/text";
import type { Ticket } from "../../domain/ticket";
import { confide, published } from "../../domain/ticket-events";
import { mayPublish, type Trigger } from "../../domain/trigger";
import type { Base } from "../../domain/worktree";
import { forgeOf, type PullParts } from "./parts";

interface Start {
  base: Base;
  /** Absent if its results stay on the board. */
  publishing?: Partial<Publishing>;
  warning?: string;
}

/** Gives a ticket from a remote channel its base, which is never the person's uncommitted work, and lets it run. */
export async function clear(parts: PullParts, ticket: Ticket): Promise<void> {
  const { journal } = parts;
  const origin = journal.view.triggers.get(ticket.trigger);
  const onForge = Pull.shape.channel.safeParse(origin.channel).data;
  // Its acknowledgement is also its claim to the thread.
  if (onForge && journal.view.replies.hasUndeliveredAck(ticket.id)) return;
  const { base, publishing, warning } =
    (onForge && (await fromPull(parts, ticket, onForge, origin))) ?? (await fromDefaultBranch(parts, ticket));
  const publishes = publishing && !ticket.silent && mayPublish(origin) && base.kind === "commit";
  await journal.commit((transaction) => {
    const now = transaction.view.tickets.get(ticket.id);
    if (now.closure) return;
    const events: Event[] = [
      { type: "ticket.cleared", ticket: ticket.id, base },
      ...(publishes ? [published(now, publishing)] : []),
      ...(warning ? confide(now, { kind: "notice", text: mask(warning, parts.secrets()) }) : []),
    ];
    transaction.emit(...events);
  });
}

async function fromPull(
  parts: PullParts,
  ticket: Ticket,
  channel: Pull["channel"],
  origin: Trigger,
): Promise<Start | undefined> {
  const pull = origin.pull === undefined ? undefined : await (await forgeOf(parts, channel)).pull(origin.pull);
  if (pull?.state !== "open") return undefined;
  const { branch, ref } = pull;
  const remote = parts.remote(ticket);
  const commit = await remote.fetch(branch === undefined ? ref : `refs/heads/${branch}`);
  if (!commit) throw new Error(`The git remote does not have ${pull.url}. Check that it is the same repository.`);
  const base = { kind: "commit", commit, head: commit, branch, foreign: branch === undefined } as const;
  // Pushing there would be a merge.
  if (branch === undefined || branch === (await remote.start()).branch) return { base };
  return { base, publishing: { pull: Pull.parse(pull), tip: { branch, commit }, base } };
}

/** While the remote cannot be reached, work goes on from what was last seen of it. */
async function fromDefaultBranch(parts: PullParts, ticket: Ticket): Promise<Start> {
  const remote = parts.remote(ticket);
  try {
    return { base: ticket.base ?? (await remote.start()), publishing: {} };
  } catch (error) {
    const warning = `This ticket starts from the last commit that is here. ${oneLine(messageOf(error), 600)}`;
    return { base: await remote.lastKnown(), publishing: {}, warning };
  }
}
