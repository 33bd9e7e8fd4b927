import which from "which";
import { findCheckout, readGitVersion } from "../../adapters/git/checkout";
import { McpToolbox } from "../../adapters/mcp/toolbox";
import { readProjectCommands } from "../../adapters/project/saved-commands";
import { readSpecialistCatalog } from "../../adapters/project/specialists";
import { probeSandbox } from "../../adapters/sandbox/probe";
import { loadConfiguration } from "../../client/command-line/load-configuration";
import { EXIT_CODES, type GlobalOptions, print, printJson } from "../../client/command-line/terminal";
import { findConfiguredHub } from "../../client/hub";
import type { Configuration } from "../../config/configuration";
import { testModelConnection } from "../../config/model";
import { findRepositoryPaths, superagentHome } from "../../config/repository-paths";
import { getErrorMessage } from "../../lib/errors";
import { formatCount } from "../../lib/text";
import { withConnection } from "../connect";
import { channelTests } from "./channels";

const MODEL_TIMEOUT_MS = 120_000;

interface Diagnosis {
  name: string;
  ok: boolean;
  /** Superagent works without it, but less well. */
  warning?: true;
  detail: string;
}

export async function handleDoctor(options: GlobalOptions): Promise<number> {
  const loading = findCheckout(options.repo ?? ".")
    .catch(() => undefined)
    .then((checkout) => loadConfiguration(options, checkout?.root, checkout?.folder))
    .then((loaded) => (loaded.problem ? Promise.reject(new Error(loaded.problem)) : loaded));
  const configuration = await loading.catch(() => undefined);
  const checks = await Promise.all([
    check("git", describeGit),
    check("settings", async () => `up to ${formatCount((await loading).maxWorkers, "Worker")} at once`),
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
  return checks.every(({ ok }) => ok) ? EXIT_CODES.success : EXIT_CODES.usage;
}

/** If the store cannot be opened, its own check has said so. */
async function checkChannels(options: GlobalOptions, configuration: Configuration): Promise<Diagnosis[]> {
  const tests = await withConnection(options, { working: false }, async (connection) =>
    channelTests(connection.paths, configuration, (await connection.call("status", {})).channels),
  ).catch(() => []);
  const checks = await Promise.all(tests.map(([name, test]) => check(name, test)));
  return checks.map((one) => (one.name === "channels" ? asWarning(one) : one));
}

async function describeGit(): Promise<string> {
  const version = await readGitVersion();
  const [major = 0, minor = 0] = version.match(/\d+/g)?.map(Number) ?? [];
  if (major > 2 || (major === 2 && minor >= 38)) return version;
  throw new Error(`This is ${version}, and merging needs 2.38 or later. Install a newer one from https://git-scm.com.`);
}

async function describeRoster({ repo = "." }: GlobalOptions): Promise<string> {
  const { specialists, problems } = await readSpecialistCatalog((await findCheckout(repo)).root);
  if (problems.length > 0) throw new Error(problems.join(" "));
  return formatCount(specialists.length, "specialist");
}

function describeStore(options: GlobalOptions): Promise<string> {
  return withConnection(options, { working: false }, async (connection) => {
    const { host, paused, accepted, needs, holdUp, alerts, team } = await connection.call("status", {});
    if (alerts.length > 0) throw new Error(alerts.join(" "));
    const facts = [
      formatCount(accepted, "ticket"),
      ...(team
        ? [`you are ${team.person}`, formatCount(team.loops, "loop"), `devices: ${team.devices.join(", ") || "none"}`]
        : [host === null ? "not hosted now" : `hosted by process ${host}`]),
      ...(paused ? ["routing is paused"] : []),
      ...(connection.paths.checkout.git ? [] : ["not a git repository, so tickets get empty folders"]),
      ...(needs > 0 ? [`${needs} waiting for you`] : []),
      ...(holdUp ? [holdUp.text] : []),
    ];
    return `${connection.hub?.addresses.join(", ") ?? connection.paths.store} (${facts.join("; ")})`;
  });
}

async function describeModel({ repo = "." }: GlobalOptions, configuration: Configuration): Promise<string> {
  const { model } = configuration;
  if (
    model.findSetupProblem() &&
    findConfiguredHub(await findRepositoryPaths(repo, superagentHome(process.env)), configuration)
  )
    return "none is needed here, since the hub and its loops have theirs";
  const problem = await testModelConnection(model, AbortSignal.timeout(MODEL_TIMEOUT_MS));
  if (problem) throw new Error(`${problem} (See SUPERAGENT_API_KEY and SUPERAGENT_BASE_URL in \`superagent --help\`.)`);
  return "the Router's and the Worker's models both answer";
}

async function describeVerify({ repo = "." }: GlobalOptions, { device }: Configuration): Promise<string> {
  const { verify } = await readProjectCommands(
    device,
    (await findRepositoryPaths(repo, superagentHome(process.env))).store,
  );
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

async function describeSandbox({ repo }: GlobalOptions, { device }: Configuration): Promise<string> {
  const { mode } = device.sandbox;
  if (mode === "off") throw new Error("It is turned off: commands run with all your rights, and do not ask.");
  if (mode === "ask") throw new Error("It is turned off, so commands ask for your approval.");
  const hosts = await probeSandbox(__dirname, repo).catch((error: unknown) => {
    throw new Error(`${getErrorMessage(error)} Until then, commands ask for your approval.`);
  });
  return `it works; your tools' registries are ${hosts.join(", ") || "unknown"}`;
}

async function describeMcp({ mcpServers }: Configuration): Promise<string> {
  const toolbox = new McpToolbox(() => mcpServers);
  const { tools, warnings } = await toolbox.list().finally(() => toolbox.close());
  if (warnings.length > 0) throw new Error(warnings.join(" "));
  return `${formatCount(tools.length, "tool")} from ${formatCount(Object.keys(mcpServers).length, "server")}`;
}

function asWarning(result: Diagnosis): Diagnosis {
  return result.ok ? result : { ...result, ok: true, warning: true };
}

async function check(name: string, examine: () => Promise<string>): Promise<Diagnosis> {
  try {
    return { name, ok: true, detail: await examine() };
  } catch (error) {
    return { name, ok: false, detail: getErrorMessage(error) };
  }
}
