#!/usr/bin/env node
// The `superagent-cluster` program. `superagent` hands its team commands to this one, which has Temporal's large SDK.

import {
  CLUSTER_HELP,
  declareClusterCommands,
  type HubListenOptions,
  withHubOptions,
} from "../client/command-line/cluster-commands";
import { loadConfiguration } from "../client/command-line/load-configuration";
import {
  createInterruptSignal,
  createProgram,
  type GlobalOptions,
  print,
  printJson,
  printToStderr,
  runProgram,
} from "../client/command-line/terminal";
import { findConfiguredHub } from "../client/hub";
import { DATABASE_URL_VARIABLE, readVariable } from "../config/environment";
import { findRepositoryPaths, type RepositoryPaths, superagentHome } from "../config/repository-paths";
import { getErrorMessage, parseOrThrow, UserError } from "../lib/errors";
import { formatCount } from "../lib/text";
import { runDeviceService } from "./device/device";
import { runHubService } from "./hub/hub";
import { runLocalCluster } from "./local/local-cluster";
import { runLoopService } from "./loop/loop";
import type { HubClientContext, ServiceContext } from "./service";
import { withDatabase } from "./store/database";
import { copyStoreToDatabase } from "./store/move-up";
import { describeStrandedTickets, findStrandedTickets } from "./stranded-tickets";
import { HubTokens, MemberName, TokenRole } from "./tokens";

const program = createProgram().description("Superagent for a team.").addHelpText("after", CLUSTER_HELP);

const databaseUrl = readVariable(process.env, DATABASE_URL_VARIABLE) ?? "";
const getFlags = (): GlobalOptions => program.opts();

function findPaths(): Promise<RepositoryPaths> {
  return findRepositoryPaths(getFlags().repo ?? ".", superagentHome(process.env));
}

function printAnswer(json: unknown, text: string): void {
  if (getFlags().json) printJson(json);
  else print(text);
}

function printReady(details: object, text: string): void {
  printAnswer({ status: "ready", pid: process.pid, ...details }, text);
}

async function loadContext(): Promise<ServiceContext> {
  // An editor that runs a device holds this process's IPC channel, which closes when the editor's window does.
  const parentGone = new AbortController();
  process.once("disconnect", () => parentGone.abort()).channel?.unref();
  const signal = AbortSignal.any([createInterruptSignal(), parentGone.signal]);
  const paths = await findPaths();
  return {
    signal,
    paths,
    configuration: await loadConfiguration(getFlags(), { ...paths.checkout, folder: undefined }),
  };
}

async function loadHubClientContext(): Promise<HubClientContext> {
  const context = await loadContext();
  const hub = findConfiguredHub(context.paths, context.configuration);
  if (!hub) throw new UserError("Set SUPERAGENT_HUB to the hub's address.");
  return { ...context, hub };
}

const serve = withHubOptions(program.command("serve").description("run a hub, or a standby for one"));
const commands = declareClusterCommands(program);

serve.action(async (flags: HubListenOptions) => {
  const onState = (state: string, address: string): void => {
    const role = state === "active" ? "is active" : "stands by";
    printReady({ state, address }, `The hub is ready at ${address}, and ${role}.`);
  };
  await runHubService(await loadContext(), { ...flags, databaseUrl, onState });
});

commands.loop.action(async () => {
  const context = await loadHubClientContext();
  const problem = context.configuration.model.findSetupProblem();
  if (problem) throw new UserError(`${problem} A loop needs SUPERAGENT_API_KEY or SUPERAGENT_BASE_URL.`);
  await runLoopService(context, () => printReady({}, "The loop is ready."));
});

commands.device.action(async ({ name }: { name?: string }) =>
  runDeviceService(await loadHubClientContext(), {
    name: parseOrThrow(MemberName.optional(), name),
    loadCloneConfiguration: ({ checkout }) => loadConfiguration(getFlags(), { ...checkout, folder: undefined }),
    onReady: (device, repo) => printReady({ device, repo }, `The device ${device} is ready, in ${repo}.`),
  }),
);

commands.tokenAdd.action((name: string, { role }: { role: string }) =>
  withDatabase(databaseUrl, async (database) => {
    const tokens = await HubTokens.openForEditing(database);
    const token = await tokens.add(name, parseOrThrow(TokenRole, role));
    printAnswer({ name, role, token }, token);
  }),
);

commands.tokenList.action(async () => {
  const { grants } = await withDatabase(databaseUrl, (database) => HubTokens.read(database));
  const rows = grants.map(({ name, role, at }) => ({ name, role, at: new Date(at).toISOString() }));
  const lines = rows.map(({ name, role, at }) => `${at}  ${role.padEnd(6)}  ${name}`);
  printAnswer(rows, lines.join("\n") || "There are no tokens. `superagent token add NAME` makes one.");
});

commands.tokenRevoke.action((name: string) =>
  withDatabase(databaseUrl, async (database) => {
    await (await HubTokens.openForEditing(database)).revoke(name);
    const stranded = await findStrandedTickets(database, name).catch((error: unknown) => {
      printToStderr(`The tickets on the devices of ${name} could not be listed. ${getErrorMessage(error)}`);
      return [];
    });
    const tickets = stranded.map(({ id, title, status, device }) => ({ id, title, status, device }));
    printAnswer({ revoked: name, tickets }, `The tokens of ${name} are revoked.`);
    if (stranded.length > 0) printToStderr(describeStrandedTickets(name, stranded));
  }),
);

commands.moveUp.action(async () => {
  const counts = await withDatabase(databaseUrl, async (database) => copyStoreToDatabase(await findPaths(), database));
  const copied = `${formatCount(counts.records, "record")}, ${formatCount(counts.sessions, "session")}, ${formatCount(counts.attachments, "attachment")}`;
  printAnswer(counts, `Copied ${copied}. Start the hub, and then \`superagent device\` here, where the worktrees are.`);
});

commands.trial.action(async (flags: HubListenOptions) =>
  runLocalCluster(await loadContext(), flags, (cluster) => {
    const lines = [
      `The trial cluster is ready. Ctrl+C ends it. In VS Code, run "Superagent: Attach to a Hub"; in a shell:`,
      `  export SUPERAGENT_HUB=${cluster.hub} SUPERAGENT_HUB_TOKEN=${cluster.token}`,
      "For more tokens or a standby:",
      `  export ${DATABASE_URL_VARIABLE}=${cluster.database} SUPERAGENT_TEMPORAL_ADDRESS=${cluster.temporal}`,
    ];
    printReady(cluster, lines.join("\n"));
  }),
);

runProgram(program);
