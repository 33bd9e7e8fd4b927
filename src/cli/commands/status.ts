import { readMachineStatus } from "../../client/all-repositories";
import { findBackgroundHost, listBackgroundHosts, stopBackgroundHost } from "../../client/background/stop";
import type { GlobalOptions } from "../../client/command-line/terminal";
import { superagentHome } from "../../config/repository-paths";
import type { HostKind } from "../../domain/host-kind";
import { hasWorkOrNeeds, type RepositoryStatus } from "../../domain/repository-summary";
import { formatCost } from "../../lib/format";
import { toOneLine } from "../../lib/text";
import type { CliHandler } from "../command";
import { findPathsFromFlags, WORK_CONTINUES_LATER, withConnection } from "../connect";
import { formatTable, printOutput } from "../output";

const HOST_NAMES: Record<HostKind | "hub" | "unknown", string> = {
  window: "A VS Code window",
  background: "A background process",
  command: "A superagent command",
  hub: "The team's hub",
  unknown: "Another version of Superagent",
};

export const handleStatus: CliHandler<{ all?: boolean }> = (flags) =>
  flags.all ? printAllRepositories(flags) : printThisRepository(flags);

async function printAllRepositories(flags: GlobalOptions): Promise<void> {
  const { repositories, today } = await readMachineStatus(superagentHome(process.env));
  const shown = repositories.filter((status) => hasWorkOrNeeds(status) || status.host !== null || status.costUsd > 0);
  const toCells = (status: RepositoryStatus): string[] => [
    ...[status.needs, status.running, status.queued].map(String),
    formatCost(status),
    status.host?.kind ?? "none",
    toOneLine(status.workspace, 500),
  ];
  const [header, ...rows] = formatTable(
    ["NEEDS", "RUNNING", "QUEUED", "TODAY", "HOST", "WORKSPACE"],
    shown.map(toCells),
  ).split("\n");
  const lines = shown.flatMap(({ isHeldUp, titles }, index) => [
    rows[index],
    ...(isHeldUp ? ["All work waits for you.", ...titles] : titles).map((line) => `  ${line}`),
  ]);
  const table = shown.length > 0 ? [header, ...lines].join("\n") : "Nothing runs or waits in any repository.";
  printOutput(flags, {
    json: { repositories, costUsd: today.costUsd, estimatedUsd: today.estimatedUsd },
    text: `${table}\n\nToday's cost on this machine: ${formatCost(today)}`,
  });
}

function printThisRepository(flags: GlobalOptions): Promise<void> {
  return withConnection(flags, "record", async (connection) => {
    const {
      host: pid,
      hostKind = "unknown",
      team,
      paused,
      running,
      queued,
      needs,
    } = await connection.call("status", {});
    const repo = connection.paths.checkout.root;
    const kind: keyof typeof HOST_NAMES = team ? "hub" : hostKind;
    const host = pid === null ? null : { kind, pid };
    const lines = [
      host ? `${HOST_NAMES[kind]} (pid ${pid}) hosts ${repo}.` : `Nothing hosts ${repo} now.`,
      host?.kind === "background" && "It ends when the work is done, or with `superagent stop-background`.",
      `${running} running, ${queued} queued, ${needs} waiting for you.${paused ? " Routing is paused." : ""}`,
    ];
    printOutput(flags, {
      json: { repo, host, paused, running, queued, needs },
      text: lines.filter(Boolean).join("\n"),
    });
  });
}

export const handleStopBackground: CliHandler<{ all?: boolean }> = async (flags) => {
  const found = flags.all
    ? await listBackgroundHosts(superagentHome(process.env))
    : [await findBackgroundHost((await findPathsFromFlags(flags)).store)];
  const hosts = found.filter((host) => host !== undefined);
  await Promise.all(hosts.map(stopBackgroundHost));
  const lines = hosts.map(({ pid, repo }) => `Stopped the background process (pid ${pid}) of ${repo}.`);
  const ifNone = `No background process hosts ${flags.all ? "any" : "this"} repository.`;
  const text = hosts.length > 0 ? [...lines, WORK_CONTINUES_LATER].join("\n") : ifNone;
  printOutput(flags, { json: hosts.map(({ pid, repo }) => ({ pid, repo })), text });
};
