#!/usr/bin/env node
import { messageOf, parseOrRefuse, Refusal } from "../domain/refusal";
import { count } from "../domain/text";
import { CLUSTER_HELP, DATABASE_URL, declareClusterCommands, type HubOptions, withHubOptions } from "../host/cluster";
import { hubOf } from "../host/hub";
import { variable } from "../host/settings";
import { loadConfiguration } from "../host/settings-file";
import { findSite, homeFolder, type Site } from "../host/site";
import { type CommonOptions, interruption, newProgram, print, printJson, remark, runProgram } from "../host/terminal";
import { runDevice } from "./device/daemon";
import { runHub } from "./hub/hub";
import { runLoop } from "./loop/loop";
import { moveUp } from "./move-up";
import { Database } from "./postgres/database";
import type { Attached, Service } from "./service";
import { strandedWarning, ticketsOnDevicesOf } from "./stranded";
import { Name, Role, Tokens } from "./tokens";
import { runTrial } from "./trial/trial";

const program = newProgram().description("Superagent for a team.").addHelpText("after", CLUSTER_HELP);

const options = (): CommonOptions => program.opts();
const databaseUrl = (): string => variable(process.env, DATABASE_URL) ?? "";
const here = (): Promise<Site> => findSite(options().repo ?? ".", homeFolder(process.env));

function say(json: unknown, text: string): void {
  if (options().json) printJson(json);
  else print(text);
}

async function service(): Promise<Service> {
  // An editor that runs a device holds this channel, which closes when its window does.
  const orphaned = new AbortController();
  process.once("disconnect", () => orphaned.abort()).channel?.unref();
  const [signal, site] = [AbortSignal.any([interruption(), orphaned.signal]), await here()];
  return { signal, site, configuration: await loadConfiguration(options(), site.checkout.root) };
}

async function attached(): Promise<Attached> {
  const started = await service();
  const hub = hubOf(started.site, started.configuration);
  if (!hub) throw new Refusal("Set SUPERAGENT_HUB to the hub's address.");
  return { ...started, hub };
}

async function withDatabase(use: (database: Database) => Promise<void>): Promise<void> {
  const database = await Database.open(databaseUrl());
  await use(database).finally(() => database.close());
}

const ready = { status: "ready", pid: process.pid };

withHubOptions(program.command("serve").description("be a hub, or its standby")).action(async (given: HubOptions) =>
  runHub(await service(), {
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
  const problem = started.configuration.model.problem();
  if (problem) throw new Refusal(`${problem} A loop needs SUPERAGENT_API_KEY or SUPERAGENT_BASE_URL.`);
  await runLoop(started, () => say(ready, "The loop is ready."));
});

commands.device.action(async ({ name }: { name?: string }) =>
  runDevice(await attached(), {
    name: parseOrRefuse(Name.optional(), name),
    configurationOf: ({ checkout }) => loadConfiguration(options(), checkout.root),
    onReady: (device, { checkout: { root } }) =>
      say({ ...ready, device, repo: root }, `The device ${device} is ready, in ${root}.`),
  }),
);

commands.tokenAdd.action((name: string, { role }: { role: string }) =>
  withDatabase(async (database) => {
    const added = await (await Tokens.edit(database)).add(name, parseOrRefuse(Role, role));
    say({ name, role, token: added }, added);
  }),
);
commands.tokenList.action(() =>
  withDatabase(async (database) => {
    const rows = (await Tokens.read(database)).grants.map(({ name, role, at }) => ({
      name,
      role,
      at: new Date(at).toISOString(),
    }));
    say(rows, rows.map(({ name, role, at }) => `${at}  ${role.padEnd(6)}  ${name}`).join("\n") || "There are none.");
  }),
);
commands.tokenRevoke.action((name: string) =>
  withDatabase(async (database) => {
    await (await Tokens.edit(database)).revoke(name);
    const stranded = await ticketsOnDevicesOf(database, name).catch((error: unknown) => {
      remark(`The tickets on the devices of ${name} could not be listed. ${messageOf(error)}`);
      return [];
    });
    const tickets = stranded.map(({ id, title, status, device }) => ({ id, title, status, device }));
    say({ revoked: name, tickets }, `The tokens of ${name} are revoked.`);
    if (stranded.length > 0) remark(strandedWarning(name, stranded));
  }),
);

commands.moveUp.action(() =>
  withDatabase(async (database) => {
    const moved = await moveUp(await here(), database);
    const what = [
      count(moved.records, "record"),
      count(moved.sessions, "session"),
      count(moved.attachments, "attachment"),
    ];
    say(
      moved,
      `Copied ${what.join(", ")}. Start the hub, and then \`superagent device\` here, where the worktrees are.`,
    );
  }),
);

commands.trial.action(async (given: HubOptions) =>
  runTrial(await service(), given, (trial) =>
    say(
      { ...ready, ...trial },
      [
        `The trial cluster is ready. Ctrl+C ends it. In VS Code, run "Superagent: Attach to a Hub"; in a shell:`,
        `  export SUPERAGENT_HUB=${trial.hub} SUPERAGENT_HUB_TOKEN=${trial.token}`,
        "For more tokens or a standby:",
        `  export ${DATABASE_URL}=${trial.database} SUPERAGENT_TEMPORAL_ADDRESS=${trial.temporal}`,
      ].join("\n"),
    ),
  ),
);

runProgram(program);
