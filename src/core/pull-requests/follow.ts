import type { TriggerMetadata } from "../../domain/messages/trigger";
import { maskSecrets } from "../../lib/redaction";
import { toOneLine } from "../../lib/text";
import type { FailedForgeCheck, PullRequestState } from "../../ports/forge";
import type { SyncStep } from "./deps";
import { excerptCheckLog } from "./log-excerpt";
import { requestRebaseIfCurrent } from "./publish";
import { postFindings } from "./review";

/** For a pull request that has the ticket's latest result: takes in people's commits, or exchanges feedback. */
export async function followPullRequest(step: SyncStep, pull: PullRequestState): Promise<void> {
  const { ticket, result } = step;
  const tip = ticket.publishing?.tip;
  if (!tip || ticket.status !== "done") return;
  if (pull.head === tip.commit) {
    await reportFailedChecks(step, pull);
    return postFindings(step, pull);
  }
  // The forge may only be slow to show our own push, so the git remote decides.
  const remoteTip = await step.openRemote(ticket).fetch(`refs/heads/${tip.branch}`);
  if (remoteTip && remoteTip !== tip.commit)
    await requestRebaseIfCurrent(step, { onto: result.base, absorb: { from: tip.commit, to: remoteTip } });
}

/** Stores each newly failed check of the forge as a trigger for the ticket. */
async function reportFailedChecks(
  { journal, forge, ticket, secrets }: SyncStep,
  pull: PullRequestState,
): Promise<void> {
  const keyOf = ({ name }: FailedForgeCheck): string => `check ${pull.head} ${name}`;
  const failed = await forge.listFailedChecks(pull);
  const unreported = failed.filter((check) => !journal.view.findTriggerId(pull.channel, keyOf(check)));
  const reports: { check: FailedForgeCheck; log: string }[] = [];
  for (const check of new Map(unreported.map((check) => [check.name, check])).values())
    reports.push({ check, log: maskSecrets(excerptCheckLog(await check.readLog()), secrets()) });

  const from = `${pull.channel}:checks`;
  // The triggers are stored in one record, so that they count as one round of feedback.
  await journal.commit((transaction) => {
    for (const { check, log } of reports) {
      const envelope: TriggerMetadata = {
        id: transaction.view.nextTriggerId,
        channel: pull.channel,
        thread: pull.thread,
        place: pull.thread.replace(/[#!]\d+$/, ""),
        pull: pull.number,
        from,
        sender: { id: from, standing: "allowed", bot: true },
        directive: { action: "attach", ticket: ticket.id },
        feedback: true,
        key: keyOf(check),
        url: check.url,
      };
      const text = `The check "${toOneLine(check.name, 200)}" has failed on your pull request. If the cause is something that you did or left out, mend it. If it is not, change nothing and say why.`;
      transaction.emit({ type: "trigger.stored", envelope, text, background: log || undefined });
    }
  });
}
