import type { ApiClient } from "../../api/methods";
import { printToStderr } from "../../client/command-line/terminal";
import type { QueueObserver } from "../../client/merge-queue";
import { shortId } from "../../domain/tickets/ticket";
import { formatCount } from "../../lib/text";
import type { CliApiHandler } from "../command";
import { QUEUE_CONTINUES_LATER } from "../connect";
import { withIsoTime } from "../json";
import { printLandingProgress, toTableOutput } from "../output";

export const handleQueue: CliApiHandler<{ remove?: string[] }> = async ({ client, flags }) => {
  if (flags.remove) await client.call("dequeue", { tickets: flags.remove });
  const { entries } = await client.call("mergeQueue", {});
  await warnIfQueueIsUnhosted(client);
  const table = toTableOutput(
    entries,
    withIsoTime,
    {
      ID: ({ ticket }) => shortId(ticket),
      STATE: ({ state }) => state,
      BRANCH: ({ branch }) => branch,
      BY: ({ by, rule }) => (rule === undefined ? by : `rule ${rule}`),
      TITLE: ({ title }) => title,
    },
    ({ blocker }) => blocker?.text ?? null,
  );
  return entries.length > 0 ? table : { ...table, text: "The merge queue is empty." };
};

export async function warnIfQueueIsUnhosted(client: ApiClient): Promise<void> {
  if ((await client.call("status", {})).host !== null) return;
  const { length } = (await client.call("mergeQueue", {})).entries;
  if (length > 0) printToStderr(`The merge queue holds ${formatCount(length, "ticket")}. ${QUEUE_CONTINUES_LATER}`);
}

export const queuePrinter: QueueObserver = {
  report: printLandingProgress,
  onProblem: printToStderr,
  onBatch: ({ steps, branch }) => printToStderr(`Landing ${formatCount(steps.length, "ticket")} on ${branch}…`),
};
