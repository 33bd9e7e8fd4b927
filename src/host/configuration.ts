import * as z from "zod";
import { type LanguageClient, plainLanguageClient } from "../adapters/device/language/client";
import type { DeviceSettings } from "../adapters/device/settings";
import type { McpServer } from "../adapters/mcp/toolbox";
import { openAiModel } from "../adapters/model/openai-model";
import type { Hub } from "../api/hub-socket";
import type { Budgets } from "../domain/budget";
import { type Model, ModelError, type ModelRequest } from "../domain/model";
import { messageOf } from "../domain/refusal";
import { toolSpec } from "../domain/tool";
import { ALL_PATHS } from "../domain/verification";
import { fill, HUB_TOKEN, hubTokenName, literalSecrets, missingSecret, type Secrets, toolSecretNames } from "./secrets";
import type { Settings } from "./settings";

const INVESTIGATION = { tokens: 5_000_000, steps: 100 };

/** What the runtime takes from the settings. It asks again whenever it needs one, so changes apply at once. */
export interface Configuration {
  /** Why work waits, whatever the model would say. */
  problem: string | undefined;
  maxWorkers: number;
  passThrough: boolean;
  model: Model;
  workerModel: string;
  seesPictures: (request: ModelRequest) => boolean;
  windowTokens: number;
  budgets: Budgets;
  watchdog: { usd: number; appliesDrafts: boolean };
  keepIgnoredDays: number;
  device: DeviceSettings;
  mcpServers: Record<string, McpServer>;
  /** By the path of each repository. Absent in a process that opens no channel. */
  channels?: { settings: Settings["superagent.channels"]; secrets: Secrets };
  /** By the path of each repository, or "." for any. */
  hubs: Record<string, Hub>;
  /** Values that must never be stored or shown. */
  secrets: string[];
  languageClient: LanguageClient;
  telemetry: string;
}

/** `secrets` has the values of those that the settings name, and any others to mask, such as the model's key. */
export function configure(settings: Settings, model: Model, secrets: Secrets = {}): Configuration {
  const missing = toolSecretNames(settings).find((name) => !secrets[name]);
  const verify = settings["superagent.verify"];
  const problem = missing && missingSecret(missing);
  return {
    problem,
    maxWorkers: settings["superagent.maxWorkers"],
    passThrough: settings["superagent.passThrough"],
    model: problem ? unavailableModel(problem) : model,
    workerModel: settings["superagent.model.worker"],
    seesPictures: ({ role, model: name = settings[`superagent.model.${role}`] }) =>
      settings["superagent.model.seesPictures"].includes(name),
    windowTokens: settings["superagent.model.contextWindow"],
    budgets: {
      ticket: {
        usd: settings["superagent.budget.ticketUsd"],
        tokens: settings["superagent.budget.ticketTokens"],
        steps: settings["superagent.budget.ticketSteps"],
      },
      investigation: { usd: settings["superagent.budget.investigationUsd"], ...INVESTIGATION },
      day: { usd: settings["superagent.budget.dayUsd"], tokens: settings["superagent.budget.dayTokens"] },
    },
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
      include: settings["superagent.worktree.include"],
      setUp: settings["superagent.worktree.setUp"],
      verify: Object.fromEntries(
        Object.entries(typeof verify === "string" ? { [ALL_PATHS]: verify } : verify).filter(([, command]) =>
          command.trim(),
        ),
      ),
      credentials: missing ? {} : fill(settings["superagent.credentials"], secrets),
      languageServers: settings["superagent.languageServers"],
    },
    mcpServers: missing ? {} : fill(settings["superagent.mcpServers"], secrets),
    channels: { settings: settings["superagent.channels"], secrets },
    hubs: Object.fromEntries(
      Object.entries(settings["superagent.hubs"]).map(([path, addresses]) => [
        path,
        { addresses, token: secrets[hubTokenName(addresses)] ?? secrets[HUB_TOKEN] },
      ]),
    ),
    secrets: [...Object.values(secrets).flatMap((value) => value ?? []), ...literalSecrets(settings)],
    languageClient: plainLanguageClient,
    telemetry: settings["superagent.telemetry.connectionString"],
  };
}

export function endpointModel(settings: Settings, apiKey: string | undefined): Model {
  return openAiModel({
    baseUrl: settings["superagent.model.baseUrl"],
    apiKey,
    models: { router: settings["superagent.model.router"], worker: settings["superagent.model.worker"] },
    prices: settings["superagent.model.prices"],
    idleTimeoutMs: settings["superagent.model.idleTimeoutSeconds"] * 1000,
  });
}

/** Makes work wait, with this notice. */
export function unavailableModel(problem: string): Model {
  return { problem: () => problem, complete: () => Promise.reject(new ModelError("setup", problem)) };
}

/** One small call for each role, with a tool, since some servers refuse tools. Returns what went wrong, if anything. */
export async function tryModel(model: Model, signal: AbortSignal): Promise<string | undefined> {
  const tools = [toolSpec("confirm", "Confirm that you can be reached.", z.object({}))];
  try {
    for (const role of ["router", "worker"] as const) {
      await model.complete({ role, tools, messages: [{ role: "user", text: "Call confirm." }] }, signal);
    }
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}
