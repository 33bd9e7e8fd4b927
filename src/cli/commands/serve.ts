import type { HubListenOptions } from "../../client/command-line/cluster-commands";
import {
  createInterruptSignal,
  type GlobalOptions,
  print,
  printJson,
  printToStderr,
} from "../../client/command-line/terminal";
import { DATABASE_URL_VARIABLE } from "../../config/environment";
import { describePublishingProblem } from "../../domain/merging/pull-request";
import { isOutcomeNeed } from "../../domain/tickets/need";
import { shortId } from "../../domain/tickets/ticket";
import { UserError } from "../../lib/errors";
import { WakeSignal } from "../../lib/wake-signal";
import { withConnection } from "../connect";
import { describeUnusedChannelSettings, formatChannelHealth } from "./channels";

/** Hosts until signalled. Beside another owner it stands by, and takes over when that one goes. */
export function handleServe(options: GlobalOptions & HubListenOptions): Promise<void> {
  if (options.listen ?? options.tlsCert ?? options.tlsKey)
    throw new UserError(`Only a hub listens. Set ${DATABASE_URL_VARIABLE} to start one.`);
  const signal = createInterruptSignal();
  return withConnection(options, { working: true, listening: true }, async (connection, configuration) => {
    if (connection.hub)
      throw new UserError("A hub hosts this repository. To run its tickets here, use `superagent device`.");
    const bell = new WakeSignal();
    connection.onChange(({ session }) => session ?? bell.notify());
    const { host } = await connection.call("status", {});
    let { revision } = await connection.call("tickets", { limit: 1 });
    const { root } = connection.paths.checkout;
    if (options.json) printJson({ status: "ready", pid: process.pid, host, repo: root });
    else
      print(
        host === process.pid
          ? `Superagent is ready, and hosts ${root}.`
          : `Superagent is ready, and stands by while process ${host} hosts ${root}.`,
      );

    const stray = describeUnusedChannelSettings(connection.paths, configuration);
    if (stray) printToStderr(stray);
    const lines = new Map<string, string>();
    let told: string[] = [];
    while (!signal.aborted) {
      const { alerts, channels } = await connection.call("status", {});
      const needs = (await connection.call("needs", { limit: 20 })).rows.filter((need) => !isOutcomeNeed(need));
      const changed = await connection.call("tickets", { since: revision });
      for (const { id, status, title, publishing } of changed.rows) {
        const line = `${shortId(id)}  ${status.padEnd(7)}  ${title}${publishing?.problem ? ` (${describePublishingProblem(publishing)}: ${publishing.problem})` : ""}`;
        if (lines.get(id) !== line) printToStderr(line);
        lines.set(id, line);
      }
      const troubles = [
        ...alerts,
        ...channels.filter(({ detail }) => detail).map(formatChannelHealth),
        ...needs.map(({ text }) => `Waiting for you: ${text}`),
      ];
      for (const trouble of troubles) if (!told.includes(trouble)) printToStderr(trouble);
      told = troubles;
      revision = changed.revision;
      await bell.wait(signal);
    }
  });
}
