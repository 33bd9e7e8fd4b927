import type { FindAgent } from "../adapters/agents/program";
import { type StartLanguageClient, startPlainLanguageClient } from "../adapters/lsp/client";
import type { McpServerSettings } from "../adapters/mcp/toolbox";
import { isKnownToSeePictures } from "../adapters/model/pictures";
import type { ReviewSettings } from "../domain/review/review";
import type { HubAccess } from "../domain/team";
import { type AgentOptions, OWN_WORKER } from "../domain/tickets/agent-choice";
import type { Budgets } from "../domain/tickets/budget";
import type { DeviceSettings } from "../ports/device-settings";
import type { Model, ModelRequest } from "../ports/model";
import { type AgentStatus, createAgentFinder, listAgentStatuses } from "./agents";
import { HUB_TOKEN_VARIABLE } from "./environment";
import { createUnavailableModel, getModelName } from "./model";
import { findEndpoint } from "./model-endpoints";
import {
  describeMissingSecret,
  fillSecrets,
  hubTokenSecretName,
  listLiteralSecrets,
  listSecretValues,
  type SecretValues,
  toolSecretNames,
} from "./secrets";
import { listVerifyCommands, type Settings } from "./settings";

const DEFAULT_WINDOW_TOKENS = 200_000;
const INVESTIGATION_LIMITS = { tokens: 5_000_000, steps: 100 };

/** The settings in the form that the runtime uses. A value is read at each use, so a change applies at once. */
export interface Configuration {
  /** Set if a secret of a credential or an MCP server has no value. All work waits until it has one. */
  problem: string | undefined;
  maxWorkers: number;
  maxUnreadResults: number;
  passThrough: boolean;
  model: Model;
  workerModel: string;
  defaultAgent: string;
  /** Returns the host that a request goes to. Requests to one host share its outages and its limits. */
  providerOf: (request: Pick<ModelRequest, "role" | "model">) => string;
  /** The model that takes over once a provider has been down for `afterMs`. */
  fallback: { model: string; afterMs: number } | undefined;
  seesPictures: (request: Pick<ModelRequest, "role" | "model">) => Promise<boolean>;
  /** With no name, this gives the window of the Worker's model. */
  windowTokens: (name?: string) => Promise<number>;
  review: ReviewSettings;
  budgets: Budgets;
  /** What all of the machine's repositories may spend together in a day, if that is limited. */
  machineDayUsd: number | null;
  watchdog: { usd: number; appliesDrafts: boolean };
  keepIgnoredDays: number;
  device: DeviceSettings;
  mcpServers: Record<string, McpServerSettings>;
  /** The channel settings are keyed by repository path. Absent in a process that opens no channel. */
  channels?: { settings: Settings["superagent.channels"]; secrets: SecretValues };
  /** The hubs are keyed by repository path, or by "." for every repository. */
  hubs: Record<string, HubAccess>;
  /** Values that must never be stored or shown. */
  secrets: string[];
  languageClient: StartLanguageClient;
  findAgent: FindAgent;
  listAgents: () => AgentStatus[];
  telemetryConnectionString: string;
}

/** `secrets` has the values of the secrets that the settings name, and any others to mask, such as the model's key. */
export function buildConfiguration(settings: Settings, model: Model, secrets: SecretValues = {}): Configuration {
  const missing = toolSecretNames(settings).find((name) => !secrets[name]);
  const problem = missing && describeMissingSecret(missing);
  const withToken = (addresses: string[]): HubAccess => ({
    addresses,
    token: secrets[hubTokenSecretName(addresses)] ?? secrets[HUB_TOKEN_VARIABLE],
  });
  const windowTokens = async (name = settings["superagent.model.worker"]): Promise<number> =>
    settings["superagent.model.contextWindow"] ?? (await model.findWindowTokens?.(name)) ?? DEFAULT_WINDOW_TOKENS;
  const agentSources = { settings, secrets, env: process.env };
  return {
    problem,
    maxWorkers: settings["superagent.maxWorkers"],
    maxUnreadResults: settings["superagent.maxUnreadResults"],
    passThrough: settings["superagent.passThrough"],
    model: problem ? createUnavailableModel(problem) : model,
    workerModel: settings["superagent.model.worker"],
    defaultAgent: settings["superagent.defaultAgent"],
    providerOf(request): string {
      const endpoint = findEndpoint(settings, getModelName(settings, request));
      return endpoint ? new URL(endpoint.baseUrl).host : "VS Code";
    },
    fallback: settings["superagent.model.fallback"]
      ? {
          model: settings["superagent.model.fallback"],
          afterMs: settings["superagent.model.fallbackAfterSeconds"] * 1000,
        }
      : undefined,
    seesPictures: async ({ role, model: name = settings[`superagent.model.${role}`] }) =>
      settings["superagent.model.seesPictures"]?.includes(name) ??
      (await model.findSeesPictures?.(name)) ??
      isKnownToSeePictures(name),
    windowTokens,
    review: {
      enabled: settings["superagent.review.enabled"],
      model: settings["superagent.model.reviewer"] || undefined,
    },
    budgets: buildBudgets(settings),
    machineDayUsd: settings["superagent.budget.machineDayUsd"],
    watchdog: {
      usd: settings["superagent.budget.watchdogUsd"],
      appliesDrafts: settings["superagent.watchdog.applyDrafts"],
    },
    keepIgnoredDays: settings["superagent.keepIgnoredDays"],
    device: {
      sandbox: {
        mode: settings["superagent.sandbox.mode"],
        hosts: settings["superagent.sandbox.hosts"],
        readable: settings["superagent.sandbox.readable"],
      },
      browserPath: settings["superagent.browser.path"],
      include: settings["superagent.worktree.include"],
      setUp: settings["superagent.worktree.setUp"],
      verify: Object.fromEntries(listVerifyCommands(settings)),
      site: settings["superagent.site"] ?? undefined,
      credentials: missing ? {} : fillSecrets(settings["superagent.credentials"], secrets),
      languageServers: settings["superagent.languageServers"],
      machine: buildMachineLimits(settings),
    },
    mcpServers: missing ? {} : fillSecrets(settings["superagent.mcpServers"], secrets),
    channels: { settings: settings["superagent.channels"], secrets },
    hubs: Object.fromEntries(Object.entries(settings["superagent.hubs"]).map(([path, hub]) => [path, withToken(hub)])),
    secrets: [...listSecretValues(secrets), ...listLiteralSecrets(settings)],
    languageClient: startPlainLanguageClient,
    findAgent: createAgentFinder(agentSources, windowTokens),
    listAgents: () => listAgentStatuses(agentSources),
    telemetryConnectionString: settings["superagent.telemetry.connectionString"],
  };
}

function buildMachineLimits(settings: Settings): DeviceSettings["machine"] {
  const memoryGb = settings["superagent.machine.commandMemoryGb"];
  return {
    maxBuilds: settings["superagent.machine.maxBuilds"],
    commandMemoryBytes: memoryGb && memoryGb * 1e9,
    commandProcesses: settings["superagent.machine.commandProcesses"],
    commandDiskBytes: settings["superagent.machine.commandDiskGb"] * 1e9,
    maxRestingWorktrees: settings["superagent.machine.maxRestingWorktrees"],
  };
}

export function getAgentOptions({ listAgents, defaultAgent }: Configuration): AgentOptions {
  const agents = listAgents().filter(({ name }) => name !== OWN_WORKER);
  return { agents: agents.map(({ name, label, problem }) => ({ name, label, problem })), defaultAgent, isTeam: false };
}

/** VS Code's language models report no cost, and Copilot can bill each call, so their calls have limits of their own. */
function buildBudgets(settings: Settings): Budgets {
  const usesEditor = settings["superagent.model.provider"] === "vscode";
  const editorCalls = usesEditor ? settings["superagent.budget.editorTicketCalls"] : undefined;
  return {
    ticket: {
      usd: settings["superagent.budget.ticketUsd"],
      tokens: settings["superagent.budget.ticketTokens"],
      steps: settings["superagent.budget.ticketSteps"],
      editorCalls,
    },
    investigation: { usd: settings["superagent.budget.investigationUsd"], ...INVESTIGATION_LIMITS, editorCalls },
    day: {
      usd: settings["superagent.budget.dayUsd"],
      tokens: settings["superagent.budget.dayTokens"],
      editorCalls: usesEditor ? settings["superagent.budget.editorDayCalls"] : undefined,
    },
  };
}
