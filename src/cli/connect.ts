import { systemClock } from "../adapters/clock";
import type { ApiClient } from "../api/methods";
import { loadConfiguration } from "../client/command-line/load-configuration";
import { createInterruptSignal, type GlobalOptions, printToStderr } from "../client/command-line/terminal";
import { Connection } from "../client/connection";
import type { LocalCheckOptions } from "../client/local-checks";
import { findRepositoryPaths, type RepositoryPaths, superagentHome } from "../config/repository-paths";
import { formatCount } from "../lib/text";
import { askYesOrNo, isInteractive } from "./input";

const HOSTING_POLL_MS = 200;

export const WORK_CONTINUES_LATER =
  "The work goes on whenever VS Code, `superagent serve` or `superagent run` hosts this repository.";
export const QUEUE_CONTINUES_LATER =
  "Queued tickets land while VS Code, `superagent serve` or `superagent merge --ready` runs in their checkout. `superagent queue --remove ID` takes one out.";

export function findPathsFromFlags({ repo = "." }: GlobalOptions): Promise<RepositoryPaths> {
  return findRepositoryPaths(repo, superagentHome(process.env));
}

/**
 * Connects to the repository's host. If there is none, `mode` says what this process does in its place: "record" only
 * reads and records, "work" also routes messages and runs tickets, and "serve" also opens the channels.
 */
export async function withConnection<T>(
  flags: GlobalOptions,
  mode: "record" | "work" | "serve",
  use: (connection: Connection) => Promise<T>,
): Promise<T> {
  const paths = await findPathsFromFlags(flags);
  const runsWork = mode !== "record";
  const loaded = await loadConfiguration(flags, runsWork ? paths.checkout : undefined);
  const configuration = mode === "serve" ? loaded : { ...loaded, channels: undefined };
  const connection = new Connection(paths, () => configuration, runsWork);
  return use(connection).finally(() => connection.close());
}

export async function warnIfUnhosted(client: ApiClient): Promise<void> {
  if ((await client.call("status", {})).host !== null) return;
  printToStderr("Nothing hosts this repository now. The work waits for VS Code or `superagent serve`.");
}

/** A host that exits ends the commands of all running tickets, so it stays while another process is watching them. */
export async function hostWhileOthersWatch(connection: Connection, signal: AbortSignal): Promise<void> {
  for (let isFirstCheck = true; ; isFirstCheck = false) {
    const otherClients = await connection.countOtherClients();
    if (otherClients === undefined) return;
    const { running } = await connection.call("status", {});
    if (running === 0) return;
    const tickets = formatCount(running, "other ticket");
    if (otherClients === 0 || signal.aborted)
      return printToStderr(`Leaving ${tickets} unfinished. ${WORK_CONTINUES_LATER}`);
    if (isFirstCheck)
      printToStderr(`Staying to host ${tickets}. Ctrl+C hands the work on, and interrupts its commands.`);
    await systemClock.sleep(HOSTING_POLL_MS, signal);
  }
}

/** Connects only long enough to read the approvals, so that the store is free while the checks run for minutes. */
export async function loadCheckOptions(flags: GlobalOptions & { yes?: boolean }): Promise<LocalCheckOptions> {
  const { paths, approvals } = await withConnection(flags, "record", async (connection) => ({
    paths: connection.paths,
    approvals: await connection.call("approvals", {}),
  }));
  return {
    paths,
    approvals,
    configuration: await loadConfiguration(flags, paths.checkout),
    signal: createInterruptSignal(),
    onWaitChange(isWaiting): void {
      if (isWaiting) printToStderr("Waiting for a turn to build, because this machine is busy.", "dim");
    },
    async allowUnsandboxed(command, why): Promise<boolean> {
      if (isInteractive() && !flags.yes) return askYesOrNo(`${why}\n  $ ${command}\nRun this with no sandbox?`);
      printToStderr("To run the project's commands with no sandbox, set SUPERAGENT_SANDBOX=off.");
      return false;
    },
  };
}
