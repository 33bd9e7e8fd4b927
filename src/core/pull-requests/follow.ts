import type { PullRequest } from "../../domain/merging/pull-request";
import type { TriggerMetadata } from "../../domain/messages/trigger";
import type { Ticket } from "../../domain/tickets/ticket";
import type { TicketResult } from "../../domain/verification/evidence";
import { maskSecrets } from "../../lib/redaction";
import { toOneLine } from "../../lib/text";
import type { FailedForgeCheck, Forge, PullRequestState } from "../../ports/forge";
import type { PullRequestDeps } from "./deps";
import { excerptCheckLog } from "./log-excerpt";
import { requestRebaseIfCurrent } from "./publish";

/** For a ticket whose latest result is on its pull request: takes in people's commits, or else hears of failed checks. */
export async function followPullRequest(
  parts: PullRequestDeps,
  forge: Forge,
  ticket: Ticket,
  result: TicketResult,
  pull: PullRequestState,
): Promise<void> {
  const tip = ticket.publishing?.tip;
  if (!tip || ticket.status !== "done") return;
  if (pull.head !== tip.commit) {
    // The forge may only be slow to show our own push.
    const there = await parts.remote(ticket).fetch(`refs/heads/${tip.branch}`);
    if (there && there !== tip.commit)
      await requestRebaseIfCurrent(parts, ticket, result, {
        onto: result.base,
        absorb: { from: tip.commit, to: there },
      });
    return;
  }
  const keyOf = ({ name }: FailedForgeCheck): string => `check ${pull.head} ${name}`;
  const fresh = (await forge.listFailedChecks(pull)).filter(
    (one) => !parts.journal.view.findTriggerId(pull.channel, keyOf(one)),
  );
  const heard: { key: string; text: string; url?: string; background: string }[] = [];
  for (const failure of new Map(fresh.map((one) => [one.name, one])).values()) {
    const text = `The check "${toOneLine(failure.name, 200)}" has failed on your pull request. If the cause is something that you did or left out, mend it. If it is not, change nothing and say why.`;
    heard.push({
      key: keyOf(failure),
      text,
      url: failure.url,
      background: maskSecrets(excerptCheckLog(await failure.readLog()), parts.secrets()),
    });
  }
  // They are stored together, so that they make one round.
  await parts.journal.commit((transaction) => {
    for (const { text, background, ...rest } of heard) {
      const envelope = { id: transaction.view.nextTriggerId, ...failedCheckMetadata(pull, ticket), ...rest };
      transaction.emit({ type: "trigger.stored", envelope, text, background: background || undefined });
    }
  });
}

function failedCheckMetadata(
  { channel, thread, number }: PullRequest,
  { id }: Ticket,
): Omit<TriggerMetadata, "id" | "key"> {
  const from = `${channel}:checks`;
  return {
    channel,
    thread,
    place: thread.replace(/[#!]\d+$/, ""),
    pull: number,
    from,
    sender: { id: from, standing: "allowed", bot: true },
    directive: { action: "attach", ticket: id },
    feedback: true,
  };
}
