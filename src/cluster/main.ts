#!/usr/bin/env node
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
import { runDeviceService } from "./device/daemon";
import { runHubService } from "./hub/hub";
import { runLocalCluster } from "./local/local-cluster";
import { runLoopService } from "./loop/loop";
import { copyStoreToDatabase } from "./move-up";
import type { HubClientContext, ServiceContext } from "./service";
import { PostgresDatabase } from "./store/database";
import { describeStrandedTickets, findStrandedTickets } from "./stranded-tickets";
import { HubTokens, MemberName, TokenRole } from "./tokens";

const program = createProgram().description("Superagent for a team.").addHelpText("after", CLUSTER_HELP);

const options = (): GlobalOptions => program.opts();
const databaseUrl = (): string => readVariable(process.env, DATABASE_URL_VARIABLE) ?? "";
const here = (): Promise<RepositoryPaths> => findRepositoryPaths(options().repo ?? ".", superagentHome(process.env));

function say(json: unknown, text: string): void {
  if (options().json) printJson(json);
  else print(text);
}

async function service(): Promise<ServiceContext> {
  // An editor that runs a device holds this channel, which closes when its window does.
  const orphaned = new AbortController();
  process.once("disconnect", () => orphaned.abort()).channel?.unref();
  const [signal, site] = [AbortSignal.any([createInterruptSignal(), orphaned.signal]), await here()];
  return { signal, site, configuration: await loadConfiguration(options(), site.checkout.root) };
}

async function attached(): Promise<HubClientContext> {
  const started = await service();
  const hub = findConfiguredHub(started.site, started.configuration);
  if (!hub) throw new UserError("Set SUPERAGENT_HUB to the hub's address.");
  return { ...started, hub };
}

async function withDatabase(use: (database: PostgresDatabase) => Promise<void>): Promise<void> {
  const database = await PostgresDatabase.open(databaseUrl());
  await use(database).finally(() => database.close());
}

const ready = { status: "ready", pid: process.pid };

withHubOptions(program.command("serve").description("be a hub, or its standby")).action(
  async (given: HubListenOptions) =>
    runHubService(await service(), {
      ...given,
      databaseUrl: databaseUrl(),
      onState: (state, address) =>
        say(
          { ...ready, state, address },
          `The hub is ready at ${address}, and ${state === "active" ? "is active" : "stands by"}.`,
        ),
    }),
);

const commands = declareClusterCommands(program);

commands.loop.action(async () => {
  const started = await attached();
  const problem = started.configuration.model.findSetupProblem();
  if (problem) throw new UserError(`${problem} A loop needs SUPERAGENT_API_KEY or SUPERAGENT_BASE_URL.`);
  await runLoopService(started, () => say(ready, "The loop is ready."));
});

commands.device.action(async ({ name }: { name?: string }) =>
  runDeviceService(await attached(), {
    name: parseOrThrow(MemberName.optional(), name),
    loadCloneConfiguration: ({ checkout }) => loadConfiguration(options(), checkout.root),
    onReady: (device, { checkout: { root } }) =>
      say({ ...ready, device, repo: root }, `The device ${device} is ready, in ${root}.`),
  }),
);

commands.tokenAdd.action((name: string, { role }: { role: string }) =>
  withDatabase(async (database) => {
    const added = await (await HubTokens.openForEditing(database)).add(name, parseOrThrow(TokenRole, role));
    say({ name, role, token: added }, added);
  }),
);
commands.tokenList.action(() =>
  withDatabase(async (database) => {
    const rows = (await HubTokens.read(database)).grants.map(({ name, role, at }) => ({
      name,
      role,
      at: new Date(at).toISOString(),
    }));
    say(rows, rows.map(({ name, role, at }) => `${at}  ${role.padEnd(6)}  ${name}`).join("\n") || "There are none.");
  }),
);
commands.tokenRevoke.action((name: string) =>
  withDatabase(async (database) => {
    await (await HubTokens.openForEditing(database)).revoke(name);
    const stranded = await findStrandedTickets(database, name).catch((error: unknown) => {
      printToStderr(`The tickets on the devices of ${name} could not be listed. ${getErrorMessage(error)}`);
      return [];
    });
    const tickets = stranded.map(({ id, title, status, device }) => ({ id, title, status, device }));
    say({ revoked: name, tickets }, `The tokens of ${name} are revoked.`);
    if (stranded.length > 0) printToStderr(describeStrandedTickets(name, stranded));
  }),
);

commands.moveUp.action(() =>
  withDatabase(async (database) => {
    const moved = await copyStoreToDatabase(await here(), database);
    const what = [
      formatCount(moved.records, "record"),
      formatCount(moved.sessions, "session"),
      formatCount(moved.attachments, "attachment"),
    ];
    say(
      moved,
      `Copied ${what.join(", ")}. Start the hub, and then \`superagent device\` here, where the worktrees are.`,
    );
  }),
);

commands.trial.action(async (given: HubListenOptions) =>
  runLocalCluster(await service(), given, (trial) =>
    say(
      { ...ready, ...trial },
      [
        `The trial cluster is ready. Ctrl+C ends it. In VS Code, run "Superagent: Attach to a Hub"; in a shell:`,
        `  export SUPERAGENT_HUB=${trial.hub} SUPERAGENT_HUB_TOKEN=${trial.token}`,
        "For more tokens or a standby:",
        `  export ${DATABASE_URL_VARIABLE}=${trial.database} SUPERAGENT_TEMPORAL_ADDRESS=${trial.temporal}`,
      ].join("\n"),
    ),
  ),
);

runProgram(program);
