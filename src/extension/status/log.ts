import type { ApiClient } from "../../api/methods";
import { shortId } from "../../domain/tickets/ticket";
import { outputLog } from "../ui/output-log";
import { type ChangeWatcher, watchChanges } from "../window/watch";

/** Writes what the runtime decides to the output log. The text of people's messages is never logged. */
export function logRuntimeActivity(client: ApiClient): ChangeWatcher {
  const statuses = new Map<string, string>();
  let since: number | undefined;
  let lastEvaluationId = 0;
  let loggedFacts: string[] = [];
  return watchChanges(client, async () => {
    const { host, alerts, holdUp } = await client.call("status", {});
    const facts = [`Process ${host} hosts this repository.`, ...alerts, ...(holdUp ? [holdUp.text] : [])];
    for (const fact of facts) if (!loggedFacts.includes(fact)) outputLog.info(fact);
    loggedFacts = facts;

    since ??= (await client.call("tickets", { limit: 1 })).revision;
    const evaluations = await client.call("evaluations", { since });
    for (const { id, trigger, action, by, ticket } of evaluations.rows) {
      if (id > lastEvaluationId)
        outputLog.info(`Trigger ${trigger}: ${action}${ticket ? ` ${shortId(ticket)}` : ""}, by ${by}.`);
      lastEvaluationId = Math.max(id, lastEvaluationId);
    }
    for (const { id, status, reason } of (await client.call("tickets", { since })).rows) {
      if (statuses.get(id) !== status)
        outputLog.info(`Ticket ${shortId(id)} is ${status}.${status === "failed" ? ` ${reason}` : ""}`);
      statuses.set(id, status);
    }
    since = evaluations.revision;
  });
}
