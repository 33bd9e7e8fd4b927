import which from "which";
import { findCheckout, gitVersion } from "../adapters/device/checkout";
import { readRoster } from "../adapters/device/roster";
import { trySandbox } from "../adapters/device/sandbox/trial";
import { projectCommands } from "../adapters/device/saved-commands";
import { McpToolbox } from "../adapters/mcp/toolbox";
import { messageOf } from "../domain/refusal";
import { count } from "../domain/text";
import { type Configuration, tryModel } from "../host/configuration";
import { hubOf } from "../host/hub";
import { loadConfiguration } from "../host/settings-file";
import { findSite, homeFolder } from "../host/site";
import { type CommonOptions, EXIT, print, printJson } from "../host/terminal";
import { channelTests } from "./channels";
import { withConnection } from "./context";

const MODEL_TIMEOUT_MS = 120_000;

interface Check {
  name: string;
  ok: boolean;
  /** Superagent works without it, but less well. */
  warning?: true;
  detail: string;
}

export async function doctor(options: CommonOptions): Promise<number> {
  const loading = findCheckout(options.repo ?? ".")
    .catch(() => undefined)
    .then((checkout) => loadConfiguration(options, checkout?.root, checkout?.folder))
    .then((loaded) => (loaded.problem ? Promise.reject(new Error(loaded.problem)) : loaded));
  const configuration = await loading.catch(() => undefined);
  const checks = await Promise.all([
    check("git", describeGit),
    check("settings", async () => `up to ${count((await loading).maxWorkers, "Worker")} at once`),
    ...(configuration
      ? [
          check("store", () => describeStore(options)),
          check("sandbox", () => describeSandbox(options, configuration)).then(asWarning),
          check("verify", () => describeVerify(options, configuration)).then(asWarning),
          check("language", () => describeLanguages(configuration)).then(asWarning),
          check("mcp", () => describeMcp(configuration)).then(asWarning),
          check("roles", () => describeRoster(options)).then(asWarning),
          check("model", () => describeModel(options, configuration)),
        ]
      : []),
  ]);
  if (configuration) checks.push(...(await checkChannels(options, configuration)));
  if (options.json) printJson(checks);
  else
    for (const { name, ok, warning, detail } of checks)
      print(`${warning ? "warn" : ok ? "ok  " : "FAIL"}  ${name.padEnd(8)}  ${detail}`);
  return checks.every(({ ok }) => ok) ? EXIT.success : EXIT.usage;
}

/** If the store cannot be opened, its own check has said so. */
async function checkChannels(options: CommonOptions, configuration: Configuration): Promise<Check[]> {
  const tests = await withConnection(options, { working: false }, async (connection) =>
    channelTests(connection.site, configuration, (await connection.call("status", {})).channels),
  ).catch(() => []);
  const checks = await Promise.all(tests.map(([name, test]) => check(name, test)));
  return checks.map((one) => (one.name === "channels" ? asWarning(one) : one));
}

async function describeGit(): Promise<string> {
  const version = await gitVersion();
  const [major = 0, minor = 0] = version.match(/\d+/g)?.map(Number) ?? [];
  if (major > 2 || (major === 2 && minor >= 38)) return version;
  throw new Error(`This is ${version}, and merging needs 2.38 or later. Install a newer one from https://git-scm.com.`);
}

async function describeRoster({ repo = "." }: CommonOptions): Promise<string> {
  const { specialists, problems } = await readRoster((await findCheckout(repo)).root);
  if (problems.length > 0) throw new Error(problems.join(" "));
  return count(specialists.length, "specialist");
}

function describeStore(options: CommonOptions): Promise<string> {
  return withConnection(options, { working: false }, async (connection) => {
    const { host, paused, accepted, needs, holdUp, alerts, team } = await connection.call("status", {});
    if (alerts.length > 0) throw new Error(alerts.join(" "));
    const facts = [
      count(accepted, "ticket"),
      ...(team
        ? [`you are ${team.person}`, count(team.loops, "loop"), `devices: ${team.devices.join(", ") || "none"}`]
        : [host === null ? "not hosted now" : `hosted by process ${host}`]),
      ...(paused ? ["routing is paused"] : []),
      ...(connection.site.checkout.git ? [] : ["not a git repository, so tickets get empty folders"]),
      ...(needs > 0 ? [`${needs} waiting for you`] : []),
      ...(holdUp ? [holdUp.text] : []),
    ];
    return `${connection.hub?.addresses.join(", ") ?? connection.site.store} (${facts.join("; ")})`;
  });
}

async function describeModel({ repo = "." }: CommonOptions, configuration: Configuration): Promise<string> {
  const { model } = configuration;
  if (model.problem() && hubOf(await findSite(repo, homeFolder(process.env)), configuration))
    return "none is needed here, since the hub and its loops have theirs";
  const problem = await tryModel(model, AbortSignal.timeout(MODEL_TIMEOUT_MS));
  if (problem) throw new Error(`${problem} (See SUPERAGENT_API_KEY and SUPERAGENT_BASE_URL in \`superagent --help\`.)`);
  return "the Router's and the Worker's models both answer";
}

async function describeVerify({ repo = "." }: CommonOptions, { device }: Configuration): Promise<string> {
  const { verify } = await projectCommands(device, (await findSite(repo, homeFolder(process.env))).store);
  const commands = [...new Set(Object.values(verify))];
  if (commands.length > 0) return commands.join("; ");
  throw new Error(
    'No result can be verified until `superagent init` has found a command, or "superagent.verify" is set.',
  );
}

async function describeLanguages({ device }: Configuration): Promise<string> {
  const servers = Object.entries(device.languageServers).flatMap(
    ([
      name,
      {
        command: [program],
      },
    ]) => (program ? { name, program } : []),
  );
  for (const { name, program } of servers) {
    if (!(await which(program, { nothrow: true })))
      throw new Error(`The ${name} server's program, ${program}, is not on the PATH.`);
  }
  return `servers for ${["TypeScript", "JavaScript", ...servers.map(({ name }) => name)].join(", ")}`;
}

async function describeSandbox({ repo }: CommonOptions, { device }: Configuration): Promise<string> {
  const { mode } = device.sandbox;
  if (mode === "off") throw new Error("It is turned off: commands run with all your rights, and do not ask.");
  if (mode === "ask") throw new Error("It is turned off, so commands ask for your approval.");
  const hosts = await trySandbox(__dirname, repo).catch((error: unknown) => {
    throw new Error(`${messageOf(error)} Until then, commands ask for your approval.`);
  });
  return `it works; your tools' registries are ${hosts.join(", ") || "unknown"}`;
}

async function describeMcp({ mcpServers }: Configuration): Promise<string> {
  const toolbox = new McpToolbox(() => mcpServers);
  const { tools, warnings } = await toolbox.list().finally(() => toolbox.close());
  if (warnings.length > 0) throw new Error(warnings.join(" "));
  return `${count(tools.length, "tool")} from ${count(Object.keys(mcpServers).length, "server")}`;
}

function asWarning(result: Check): Check {
  return result.ok ? result : { ...result, ok: true, warning: true };
}

async function check(name: string, examine: () => Promise<string>): Promise<Check> {
  try {
    return { name, ok: true, detail: await examine() };
  } catch (error) {
    return { name, ok: false, detail: messageOf(error) };
  }
}
