import type * as vscode from "vscode";
import type { ApiClient } from "../../api/methods";
import { shortId } from "../../domain/tickets/ticket";
import { alertToLog, type ChangeWatcher, watchChanges } from "../window/watch";

/** Writes what the runtime decides to the log channel. People's messages stay out of it. */
export function logRuntimeActivity(client: ApiClient, log: vscode.LogOutputChannel): ChangeWatcher {
  const statuses = new Map<string, string>();
  let since: number | undefined;
  let lastEvaluation = 0;
  let told: string[] = [];
  return watchChanges(client, { alert: alertToLog(log) }, async () => {
    const { host, alerts, holdUp } = await client.call("status", {});
    const facts = [`Process ${host} hosts this repository.`, ...alerts, ...(holdUp ? [holdUp.text] : [])];
    for (const fact of facts) if (!told.includes(fact)) log.info(fact);
    told = facts;

    since ??= (await client.call("tickets", { limit: 1 })).revision;
    const evaluations = await client.call("evaluations", { since });
    for (const { id, trigger, action, by, ticket } of evaluations.rows) {
      if (id > lastEvaluation)
        log.info(`Trigger ${trigger}: ${action}${ticket ? ` ${shortId(ticket)}` : ""}, by ${by}.`);
      lastEvaluation = Math.max(id, lastEvaluation);
    }
    for (const { id, status, reason } of (await client.call("tickets", { since })).rows) {
      if (statuses.get(id) !== status)
        log.info(`Ticket ${shortId(id)} is ${status}.${status === "failed" ? ` ${reason}` : ""}`);
      statuses.set(id, status);
    }
    since = evaluations.revision;
  });
}
