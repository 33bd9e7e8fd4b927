#!/usr/bin/env node
import { parseOrRefuse, Refusal } from "../domain/refusal";
import { count } from "../domain/text";
import { CLUSTER_COMMANDS, DATABASE_URL, type HubOptions, withHubOptions } from "../host/cluster";
import { hubOf } from "../host/hub";
import { variable } from "../host/settings";
import { loadConfiguration } from "../host/settings-file";
import { findSite, homeFolder, type Site } from "../host/site";
import { type CommonOptions, interruption, newProgram, print, printJson, runProgram } from "../host/terminal";
import { runDevice } from "./device/daemon";
import { runHub } from "./hub/hub";
import { runLoop } from "./loop/loop";
import { moveUp } from "./move-up";
import { Database } from "./postgres/database";
import type { Attached, Service } from "./service";
import { Name, Role, Tokens } from "./tokens";
import { runTrial } from "./trial/trial";

const HELP = `
Environment:
  ${DATABASE_URL}      PostgreSQL, for serve, token and move-up
  SUPERAGENT_TEMPORAL_ADDRESS  Temporal's host and port; a loop or a device can take it from the hub
  SUPERAGENT_TEMPORAL_API_KEY  its key, if it needs one
  SUPERAGENT_HUB               for a loop or a device: the hub, and after commas its standbys
  SUPERAGENT_HUB_TOKEN         their token`;

const program = newProgram().description("Superagent for a team.").addHelpText("afterAll", HELP);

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

program
  .command("loop")
  .description(CLUSTER_COMMANDS.loop)
  .action(async () => {
    const started = await attached();
    const problem = started.configuration.model.problem();
    if (problem) throw new Refusal(`${problem} A loop needs SUPERAGENT_API_KEY or SUPERAGENT_BASE_URL.`);
    await runLoop(started, () => say(ready, "The loop is ready."));
  });

program
  .command("device")
  .description(CLUSTER_COMMANDS.device)
  .option("--name <name>", "its tickets stay with this name (default: one for this machine and clone)")
  .action(async ({ name }: { name?: string }) =>
    runDevice(await attached(), {
      name: parseOrRefuse(Name.optional(), name),
      configurationOf: ({ checkout }) => loadConfiguration(options(), checkout.root),
      onReady: (device, { checkout: { root } }) =>
        say({ ...ready, device, repo: root }, `The device ${device} is ready, in ${root}.`),
    }),
  );

const token = program.command("token").description(CLUSTER_COMMANDS.token);
token
  .command("add <name>")
  .description("print a new token, this once")
  .option("--role <role>", "person (which also runs devices), device or loop", "person")
  .action((name: string, { role }: { role: string }) =>
    withDatabase(async (database) => {
      const added = await (await Tokens.edit(database)).add(name, parseOrRefuse(Role, role));
      say({ name, role, token: added }, added);
    }),
  );
token
  .command("list")
  .description("list who has one")
  .action(() =>
    withDatabase(async (database) => {
      const rows = (await Tokens.read(database)).grants.map(({ name, role, at }) => ({
        name,
        role,
        at: new Date(at).toISOString(),
      }));
      say(rows, rows.map(({ name, role, at }) => `${at}  ${role.padEnd(6)}  ${name}`).join("\n") || "There are none.");
    }),
  );
token
  .command("revoke <name>")
  .description("take back all of a name's tokens, and end their connections")
  .action((name: string) =>
    withDatabase(async (database) => {
      await (await Tokens.edit(database)).revoke(name);
      say({ revoked: name }, `The tokens of ${name} are revoked.`);
    }),
  );

program
  .command("move-up")
  .description(CLUSTER_COMMANDS["move-up"])
  .action(() =>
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

withHubOptions(program.command("trial").description(CLUSTER_COMMANDS.trial)).action(async (given: HubOptions) =>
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
