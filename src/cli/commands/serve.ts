import { useGitHelper } from "../../adapters/git/run-git";
import { runClusterProgram } from "../../client/cluster-program";
import type { HubListenOptions } from "../../client/command-line/cluster-commands";
import { createInterruptSignal, printToStderr } from "../../client/command-line/terminal";
import type { Connection } from "../../client/connection";
import { landQueuedBatches } from "../../client/merge-queue";
import type { Configuration } from "../../config/configuration";
import { DATABASE_URL_VARIABLE, readVariable } from "../../config/environment";
import { findRepositoryKey, type RepositoryPaths } from "../../config/repository-paths";
import { describePublishingProblem } from "../../domain/merging/pull-request";
import type { ChannelHealth } from "../../domain/messages/channel";
import { isOutcomeNeed } from "../../domain/tickets/need";
import { shortId } from "../../domain/tickets/ticket";
import { UserError } from "../../lib/errors";
import { WakeSignal } from "../../lib/wake-signal";
import type { CliApiHandler, CliHandler } from "../command";
import { withConnection } from "../connect";
import { printOutput } from "../output";
import { queuePrinter } from "./merge-queue";

/** Hosts the repository until interrupted. If another process is the host, waits to take over when that one ends. */
export const handleServe: CliHandler<HubListenOptions> = (flags) => {
  if (readVariable(process.env, DATABASE_URL_VARIABLE)) return runClusterProgram();
  if (flags.listen ?? flags.tlsCert ?? flags.tlsKey)
    throw new UserError(`--listen and the TLS options are only for a hub. Set ${DATABASE_URL_VARIABLE} to start one.`);
  const signal = createInterruptSignal();
  return withConnection(flags, "serve", async (connection) => {
    if (connection.hub)
      throw new UserError("A hub hosts this repository. To run its tickets here, use `superagent device`.");
    useGitHelper(connection.paths.programs);
    const { host } = await connection.call("status", {});
    const { revision } = await connection.call("tickets", { limit: 1 });
    const repo = connection.paths.checkout.root;
    const role = host === process.pid ? `hosts ${repo}` : `stands by while process ${host} hosts ${repo}`;
    const json = { status: "ready", pid: process.pid, host, repo };
    printOutput(flags, { json, text: `Superagent is ready, and ${role}.` });
    const unusedSettings = describeUnusedChannelSettings(connection.paths, connection.configuration());
    if (unusedSettings) printToStderr(unusedSettings);
    const ended = new AbortController();
    const landing = landQueuedBatches(connection, queuePrinter, ended.signal);
    await printChanges(connection, revision, signal).finally(() => {
      ended.abort();
      return landing;
    });
  });
};

/** Prints a line whenever a ticket's status changes or a new problem appears, until the signal is aborted. */
async function printChanges(connection: Connection, revision: number, signal: AbortSignal): Promise<void> {
  const wakeSignal = new WakeSignal();
  connection.onChange(({ session }) => session ?? wakeSignal.notify());
  const lastLineByTicket = new Map<string, string>();
  let printedProblems: string[] = [];
  while (!signal.aborted) {
    const { alerts, channels } = await connection.call("status", {});
    const needs = (await connection.call("needs", { limit: 20 })).rows.filter((need) => !isOutcomeNeed(need));
    const changed = await connection.call("tickets", { since: revision });
    for (const { id, status, title, publishing } of changed.rows) {
      const problem = publishing?.problem ? ` (${describePublishingProblem(publishing)}: ${publishing.problem})` : "";
      const line = `${shortId(id)}  ${status.padEnd(7)}  ${title}${problem}`;
      if (lastLineByTicket.get(id) !== line) printToStderr(line);
      lastLineByTicket.set(id, line);
    }
    const problems = [
      ...alerts,
      ...channels.filter(({ detail }) => detail).map(formatChannelHealth),
      ...needs.map(({ text }) => `Waiting for you: ${text}`),
    ];
    for (const problem of problems) if (!printedProblems.includes(problem)) printToStderr(problem);
    printedProblems = problems;
    revision = changed.revision;
    await wakeSignal.wait(signal);
  }
}

export const handleChannels: CliApiHandler = async ({ client }) => {
  const { channels, host } = await client.call("status", {});
  const unhosted = "Channels are open only while VS Code or `superagent serve` hosts the repository.";
  const ifEmpty = host === null ? unhosted : "There are no channels.";
  return { json: channels, text: channels.map(formatChannelHealth).join("\n") || ifEmpty };
};

function formatChannelHealth({ channel, state, detail }: ChannelHealth): string {
  return `${channel} is ${state}${detail && `: ${detail}`}`;
}

/** Returns a warning if the settings have channels, and none of them are for this repository. */
export function describeUnusedChannelSettings(paths: RepositoryPaths, { channels }: Configuration): string | undefined {
  const settings = channels?.settings ?? {};
  const repositories = Object.keys(settings);
  if (repositories.length === 0 || findRepositoryKey(paths, settings) !== undefined) return undefined;
  return `The settings have channels for ${repositories.join(", ")}, and none for ${paths.checkout.root}.`;
}
