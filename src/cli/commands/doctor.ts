import which from "which";
import { findCheckout, readGitVersion } from "../../adapters/git/checkout";
import { GitRemote } from "../../adapters/git/remote";
import { McpToolbox } from "../../adapters/mcp/toolbox";
import { readProjectCommands } from "../../adapters/project/saved-commands";
import { readSpecialistCatalog } from "../../adapters/project/specialists";
import { findBrowser } from "../../adapters/sandbox/find-browser";
import { probeSandbox } from "../../adapters/sandbox/probe";
import { loadConfiguration } from "../../client/command-line/load-configuration";
import { EXIT_CODES, type GlobalOptions } from "../../client/command-line/terminal";
import type { Connection } from "../../client/connection";
import { findConfiguredHub } from "../../client/hub";
import { MIN_USEFUL_WINDOW_TOKENS } from "../../client/model-set-up/choices";
import { testModelConnection } from "../../client/model-set-up/test-call";
import { createModelSetUpWording } from "../../client/text/model-set-up";
import { formatInEnglish } from "../../client/text/translate";
import type { AgentStatus } from "../../config/agents";
import type { Configuration } from "../../config/configuration";
import type { ChannelHealth } from "../../domain/messages/channel";
import { RemoteChannel } from "../../domain/messages/trigger";
import { ESTIMATED_COST_NOTE } from "../../domain/tickets/need";
import { createConfiguredChannels, testChannelConnection } from "../../host/channels";
import { getErrorMessage } from "../../lib/errors";
import { formatCount } from "../../lib/text";
import type { ChannelIdentity } from "../../ports/channel";
import type { Model } from "../../ports/model";
import type { CliHandler } from "../command";
import { findPathsFromFlags, withConnection } from "../connect";
import { printOutput } from "../output";
import { describeUnusedChannelSettings } from "./serve";

/** Each call has this long, since the test makes at least four and a local model can be slow. */
const MODEL_TIMEOUT_MS = 120_000;
const REMOTE_TIMEOUT_MS = 60_000;
/** Superagent still works if one of these tests fails, so the failure is only a warning. */
const OPTIONAL_TESTS = ["sandbox", "verify", "language", "browser", "mcp", "roles", "channels"];

/** Each test, under the name that is printed. A test returns what it found, or throws what is wrong. */
type DoctorTests = Record<string, () => Promise<string> | string>;

type Diagnosis = { name: string; ok: boolean; detail: string; warning?: true };

export const handleDoctor: CliHandler = async (flags) => {
  const loading = loadValidConfiguration(flags);
  const configuration = await loading.catch(() => undefined);
  const estimatedModels = new Set<string>();
  const diagnoses = await runTests({
    git: testGit,
    settings: async () => `up to ${formatCount((await loading).maxWorkers, "Worker")} at once`,
    ...(configuration && {
      store: () => withConnection(flags, "record", testStore),
      sandbox: () => testSandbox(flags, configuration),
      verify: () => testVerifyCommands(flags, configuration),
      language: () => testLanguageServers(configuration),
      browser: () => testBrowser(configuration),
      mcp: () => testMcpServers(configuration),
      roles: () => testSpecialists(flags),
      model: () => testModel(flags, configuration, estimatedModels),
    }),
  });
  if (estimatedModels.size > 0) {
    const detail = `${[...estimatedModels].join(", ")}: ${ESTIMATED_COST_NOTE}`;
    diagnoses.push({ name: "prices", ok: true, detail, warning: true });
  }
  if (configuration) {
    diagnoses.push(...(await diagnoseWindow(configuration)), ...configuration.listAgents().map(diagnoseAgent));
    const channelTests = withConnection(flags, "record", (connection) => listChannelTests(connection, configuration));
    // If the store cannot be opened, the store's own test has reported that.
    diagnoses.push(...(await channelTests.then(runTests, () => [])));
  }
  printOutput(flags, { json: diagnoses, text: diagnoses.map(formatDiagnosis).join("\n") });
  return diagnoses.every(({ ok }) => ok) ? EXIT_CODES.success : EXIT_CODES.usage;
};

function runTests(tests: DoctorTests): Promise<Diagnosis[]> {
  const diagnoses = Object.entries(tests).map(async ([name, test]): Promise<Diagnosis> => {
    try {
      return { name, ok: true, detail: await test() };
    } catch (error) {
      const failure = { name, ok: false, detail: getErrorMessage(error) };
      return OPTIONAL_TESTS.includes(name) ? { ...failure, ok: true, warning: true } : failure;
    }
  });
  return Promise.all(diagnoses);
}

function formatDiagnosis({ name, ok, warning, detail }: Diagnosis): string {
  const verdict = ok ? "ok  " : "FAIL";
  return `${warning ? "warn" : verdict}  ${name.padEnd(8)}  ${detail}`;
}

async function loadValidConfiguration(flags: GlobalOptions): Promise<Configuration> {
  const checkout = await findCheckout(flags.repo ?? ".").catch(() => undefined);
  const configuration = await loadConfiguration(flags, checkout);
  if (configuration.problem) throw new Error(configuration.problem);
  return configuration;
}

async function testGit(): Promise<string> {
  const version = await readGitVersion();
  const [major = 0, minor = 0] = version.match(/\d+/g)?.map(Number) ?? [];
  if (major > 2 || (major === 2 && minor >= 38)) return version;
  throw new Error(`This is ${version}, and merging needs 2.38 or later. Install a newer one from https://git-scm.com.`);
}

async function testStore(connection: Connection): Promise<string> {
  const { host, paused, accepted, needs, holdUp, alerts, team } = await connection.call("status", {});
  if (alerts.length > 0) throw new Error(alerts.join(" "));
  const facts = [
    formatCount(accepted, "ticket"),
    team
      ? `you are ${team.person}; ${formatCount(team.loops, "loop")}; devices: ${team.devices.join(", ") || "none"}`
      : describeHost(host),
    paused && "routing is paused",
    !connection.paths.checkout.git && "not a git repository, so tickets get empty folders",
    needs > 0 && `${needs} waiting for you`,
    holdUp?.text,
  ];
  return `${connection.hub?.addresses.join(", ") ?? connection.paths.store} (${facts.filter(Boolean).join("; ")})`;
}

const describeHost = (pid: number | null): string => (pid === null ? "not hosted now" : `hosted by process ${pid}`);

async function testSandbox({ repo }: GlobalOptions, { device }: Configuration): Promise<string> {
  const { mode } = device.sandbox;
  if (mode === "off") throw new Error("It is turned off: commands run with all your rights, and do not ask.");
  if (mode === "ask") throw new Error("It is turned off, so commands ask for your approval.");
  const hosts = await probeSandbox(__dirname, repo).catch((error: unknown) => {
    throw new Error(`${getErrorMessage(error)} Until then, commands ask for your approval.`);
  });
  return `it works; your tools' registries are ${hosts.join(", ") || "unknown"}`;
}

async function testVerifyCommands(flags: GlobalOptions, { device }: Configuration): Promise<string> {
  const { verify } = await readProjectCommands(device, (await findPathsFromFlags(flags)).store);
  const commands = [...new Set(Object.values(verify))];
  if (commands.length > 0) return commands.join("; ");
  throw new Error('No result can be verified until `superagent init` finds a command, or "superagent.verify" is set.');
}

async function testLanguageServers({ device }: Configuration): Promise<string> {
  const names = ["TypeScript", "JavaScript"];
  for (const [name, { command }] of Object.entries(device.languageServers)) {
    const [program] = command;
    if (!program) continue;
    if (!(await which(program, { nothrow: true })))
      throw new Error(`The ${name} server's program, ${program}, is not on the PATH.`);
    names.push(name);
  }
  return `servers for ${names.join(", ")}`;
}

function testBrowser({ device }: Configuration): string {
  const browser = findBrowser(device.browserPath);
  if ("path" in browser) return browser.path;
  throw new Error(`${browser.whyNone} Until then, Workers have no browser, and results have no pictures.`);
}

async function testMcpServers({ mcpServers }: Configuration): Promise<string> {
  const toolbox = new McpToolbox(() => mcpServers);
  const { tools, warnings } = await toolbox.list().finally(() => toolbox.close());
  if (warnings.length > 0) throw new Error(warnings.join(" "));
  return `${formatCount(tools.length, "tool")} from ${formatCount(Object.keys(mcpServers).length, "server")}`;
}

async function testSpecialists({ repo = "." }: GlobalOptions): Promise<string> {
  const { specialists, problems } = await readSpecialistCatalog((await findCheckout(repo)).root);
  if (problems.length > 0) throw new Error(problems.join(" "));
  return formatCount(specialists.length, "specialist");
}

/** Adds to `estimatedModels` each model whose test call had an estimated cost. */
async function testModel(
  flags: GlobalOptions,
  configuration: Configuration,
  estimatedModels: Set<string>,
): Promise<string> {
  const { model } = configuration;
  if (model.findSetupProblem() && findConfiguredHub(await findPathsFromFlags(flags), configuration))
    return "none is needed here, since the hub and its loops have theirs";
  const complete: Model["complete"] = async (request) => {
    const completion = await model.complete(request, AbortSignal.timeout(MODEL_TIMEOUT_MS));
    if (completion.spend.estimatedUsd) estimatedModels.add(completion.model);
    return completion;
  };
  const problem = await testModelConnection({ ...model, complete }, new AbortController().signal);
  if (problem)
    throw new Error(
      `${problem} (Run \`superagent set-up-model\`, or see SUPERAGENT_API_KEY in \`superagent --help\`.)`,
    );
  return "the Router's and the Worker's models both call tools";
}

async function diagnoseWindow({ model, workerModel }: Configuration): Promise<Diagnosis[]> {
  const tokens = (await model.findWindowTokens?.(workerModel)) ?? Infinity;
  if (tokens >= MIN_USEFUL_WINDOW_TOKENS) return [];
  const detail = createModelSetUpWording(formatInEnglish).smallWindow(workerModel, tokens);
  return [{ name: "window", ok: true, detail, warning: true }];
}

/** Nobody needs every built-in agent, so one that is neither installed nor in the settings gets no warning. */
function diagnoseAgent({ name, problem, host, model, isInstalled, isInSettings }: AgentStatus): Diagnosis {
  const diagnosis = { name: "agent", ok: true };
  if (problem) return { ...diagnosis, detail: problem, ...((isInstalled || isInSettings) && { warning: true }) };
  const calls = host ? `uses ${model ?? "its default model"} at ${host}` : "gets no model from Superagent";
  return { ...diagnosis, detail: `${name} is installed, and ${calls}` };
}

/** The host reports on the channels that it has open. Any other channel in the settings gets a test call. */
async function listChannelTests(connection: Connection, configuration: Configuration): Promise<DoctorTests> {
  const { paths } = connection;
  const openChannels = (await connection.call("status", {})).channels;
  const settings = createConfiguredChannels(paths, () => configuration).settings();
  const secrets = configuration.channels?.secrets ?? {};
  const tests: DoctorTests = {};
  for (const name of RemoteChannel.options) {
    const health = openChannels.find(({ channel }) => channel === name);
    if (health) tests[name] = () => testChannelHealth(health);
    else if (settings?.[name])
      tests[name] = () => testChannelConnection(paths, name, settings, secrets).then(testChannelMembership);
  }
  const unusedSettings = describeUnusedChannelSettings(paths, configuration);
  if (unusedSettings) tests.channels = () => Promise.reject(new Error(unusedSettings));
  else if (settings?.github ?? settings?.gitlab) {
    const remote = new GitRemote(paths.checkout, settings.remote, AbortSignal.timeout(REMOTE_TIMEOUT_MS));
    tests.remote = async () =>
      `${settings.remote} can be read; work starts from ${(await remote.fetchDefaultBranch()).branch}`;
  }
  return tests;
}

function testChannelHealth({ state, detail }: ChannelHealth): string {
  if (state === "down") throw new Error(detail);
  return detail || state;
}

function testChannelMembership({ account, places, offered }: ChannelIdentity): string {
  const missing = offered && places.find((place) => !offered.some(({ id }) => place.endsWith(`:${id}`)));
  if (missing) throw new Error(`The app is not in ${missing}. Add it there, or correct the id.`);
  return account;
}
