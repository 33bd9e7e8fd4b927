import * as z from "zod";
import { type LanguageClient, plainLanguageClient } from "../adapters/device/language/client";
import type { DeviceSettings } from "../adapters/device/settings";
import type { McpServer } from "../adapters/mcp/toolbox";
import { openAiModel } from "../adapters/model/openai-model";
import type { Budgets } from "../domain/budget";
import { type Model, ModelError, type ModelRequest } from "../domain/model";
import { messageOf } from "../domain/refusal";
import { toolSpec } from "../domain/tool";
import { fillSecrets, literalSecrets, secretNames } from "./secrets";
import type { Settings } from "./settings";

/** What the runtime takes from the settings. It asks again whenever it needs one, so changes apply at once. */
export interface Configuration {
  /** Why work waits, whatever the model would say. */
  problem: string | undefined;
  maxWorkers: number;
  passThrough: boolean;
  model: Model;
  seesPictures: (request: ModelRequest) => boolean;
  windowTokens: number;
  budgets: Budgets;
  device: DeviceSettings;
  mcpServers: Record<string, McpServer>;
  /** Values that must never be stored or shown. */
  secrets: string[];
  languageClient: LanguageClient;
  telemetry: string;
}

/** `secrets` has the values of those that the settings name, and any others to mask, such as the model's key. */
export function configure(
  settings: Settings,
  model: Model,
  secrets: Partial<Record<string, string>> = {},
): Configuration {
  const missing = secretNames(settings).find((name) => !secrets[name]);
  const filled = fillSecrets(settings, secrets);
  const verify = settings["superagent.verify"];
  const problem =
    missing &&
    `The settings use the secret ${missing}, which has no value. Run "Superagent: Set Secret", or set that environment variable.`;
  return {
    problem,
    maxWorkers: settings["superagent.maxWorkers"],
    passThrough: settings["superagent.passThrough"],
    model: problem ? unavailableModel(problem) : model,
    seesPictures: ({ role, model: name = settings[`superagent.model.${role}`] }) =>
      settings["superagent.model.seesPictures"].includes(name),
    windowTokens: settings["superagent.model.contextWindow"],
    budgets: {
      ticket: {
        usd: settings["superagent.budget.ticketUsd"],
        tokens: settings["superagent.budget.ticketTokens"],
        steps: settings["superagent.budget.ticketSteps"],
      },
      day: { usd: settings["superagent.budget.dayUsd"], tokens: settings["superagent.budget.dayTokens"] },
    },
    device: {
      sandbox: {
        mode: settings["superagent.sandbox.mode"],
        hosts: settings["superagent.sandbox.hosts"],
        readable: settings["superagent.sandbox.readable"],
      },
      include: settings["superagent.worktree.include"],
      setUp: settings["superagent.worktree.setUp"],
      verify: Object.fromEntries(
        Object.entries(typeof verify === "string" ? { "**": verify } : verify).filter(([, command]) => command.trim()),
      ),
      credentials: filled["superagent.credentials"],
      languageServers: settings["superagent.languageServers"],
    },
    mcpServers: missing ? {} : filled["superagent.mcpServers"],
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
