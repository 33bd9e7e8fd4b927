import * as z from "zod";
import { ChannelSettings } from "../adapters/channels/settings";
import { DEEPSEEK_URL } from "../adapters/model/endpoint";
import { AgentName } from "../domain/messages/trigger";
import { OWN_WORKER } from "../domain/tickets/agent-choice";
import { ALL_PATHS } from "../domain/verification/request";
import { Site } from "../domain/verification/site";
import { UserError } from "../lib/errors";
import { BaseUrl } from "../lib/base-url";
import { getLocalPort, normalizeHost } from "../lib/url";
import { readVariable } from "./environment";

const Dollars = z.number().min(0);
const StringMap = z.record(z.string(), z.string());
const NOT_A_HOST = "expected a host such as example.com or localhost:5432";
const ModelName = z.string().trim().min(1);
const ModelApi = z.enum(["auto", "chat", "responses", "anthropic", "gemini"]).default("auto");

const EndpointSetting = z.strictObject({
  baseUrl: BaseUrl,
  api: ModelApi,
  apiKey: z
    .string()
    .regex(/^\$\{(env:)?\w+\}$/, "expected the name of a secret, such as ${MY_KEY}, and not the key itself")
    .optional(),
});
export type EndpointSetting = z.infer<typeof EndpointSetting>;

const AgentSetting = z.strictObject({
  command: z.array(z.string().min(1)).min(1).optional(),
  model: ModelName.optional(),
  api: ModelApi.unwrap().exclude(["auto"]).optional(),
  env: StringMap.optional(),
});

/** Unknown fields, such as the `type` in other programs' examples, are accepted and ignored. */
const McpServerSetting = z.union(
  [
    z.object({
      command: z.string().min(1),
      args: z.array(z.string()).optional(),
      env: StringMap.optional(),
      tools: z.array(z.string()).optional(),
    }),
    z.object({ url: BaseUrl, headers: StringMap.optional(), tools: z.array(z.string()).optional() }),
  ],
  "expected a `command` with optional `args` and `env`, or a `url` with optional `headers`",
);

export const HubAddresses = z
  .array(
    BaseUrl.refine(
      (address) => /^https:/i.test(address) || getLocalPort(normalizeHost(address) ?? "") !== undefined,
      "expected https://, since the token must not leave this machine in the clear",
    ),
  )
  .min(1);

const REPOSITORY_KEY = /^(\.$|[/~\\]|[A-Za-z]:)/;

/**
 * Every setting, under its key in VS Code's settings.json. To add a setting:
 * 1. Add its key, schema and default here.
 * 2. Read it in `buildConfiguration` (configuration.ts), and pass it to its feature in src/host.
 * 3. Declare it in package.json, and describe it in each package.nls*.json. Tests fail until you have.
 */
export const Settings = z.object({
  "superagent.model.provider": z.enum(["endpoint", "vscode"]).default("endpoint"),
  "superagent.model.baseUrl": BaseUrl.default(DEEPSEEK_URL),
  "superagent.model.api": ModelApi,
  "superagent.model.router": ModelName.default("deepseek-flash"),
  "superagent.model.worker": ModelName.default("deepseek-v4-pro"),
  "superagent.model.reviewer": z.string().trim().default(""),
  "superagent.model.endpoints": z.record(z.string(), EndpointSetting).default({}),
  "superagent.model.fallback": z.string().trim().default(""),
  "superagent.model.fallbackAfterSeconds": z.number().min(0).max(86_400).default(120),
  "superagent.model.idleTimeoutSeconds": z.number().min(1).max(86_400).default(180),
  "superagent.model.contextWindow": z.int().min(8000).max(10_000_000).nullable().default(null),
  "superagent.model.prices": z
    .record(z.string(), z.object({ input: Dollars, cachedInput: Dollars, output: Dollars }))
    .default({}),
  "superagent.model.seesPictures": z.array(ModelName).nullable().default(null),
  "superagent.defaultAgent": AgentName.default(OWN_WORKER),
  "superagent.maxWorkers": z.int().min(1).max(200).default(24),
  "superagent.machine.maxBuilds": z.int().min(1).max(200).nullable().default(null),
  "superagent.machine.commandMemoryGb": z.number().positive().nullable().default(null),
  "superagent.machine.commandProcesses": z.int().min(10).max(1_000_000).default(1000),
  "superagent.machine.commandDiskGb": z.number().positive().default(20),
  "superagent.machine.maxRestingWorktrees": z.int().min(0).max(10_000).default(20),
  "superagent.maxUnreadResults": z.int().min(0).max(10_000).default(0),
  "superagent.background": z.enum(["ask", "on", "off"]).default("ask"),
  "superagent.passThrough": z.boolean().default(true),
  "superagent.review.enabled": z.boolean().default(true),
  "superagent.keepIgnoredDays": z.number().min(7).default(365),
  "superagent.watchdog.applyDrafts": z.boolean().default(false),
  "superagent.budget.ticketUsd": z.number().positive().default(10),
  "superagent.budget.ticketTokens": z.number().min(1).default(100_000_000),
  "superagent.budget.ticketSteps": z.number().min(1).default(2500),
  "superagent.budget.investigationUsd": z.number().positive().default(1),
  "superagent.budget.watchdogUsd": Dollars.default(1),
  "superagent.budget.dayUsd": z.number().positive().default(50),
  "superagent.budget.dayTokens": z.number().min(1).default(500_000_000),
  "superagent.budget.machineDayUsd": z.number().positive().nullable().default(null),
  "superagent.budget.editorTicketCalls": z.number().min(1).default(100),
  "superagent.budget.editorDayCalls": z.number().min(1).default(300),
  "superagent.sandbox.mode": z.enum(["on", "ask", "off"]).default("on"),
  "superagent.sandbox.hosts": z
    .array(z.string().refine((entry) => normalizeHost(entry.replace(/^\*\./, "")), NOT_A_HOST))
    .default([]),
  "superagent.sandbox.readable": z
    .array(z.string().regex(/^[/~]/, "expected a path that starts with / or ~"))
    .default([]),
  "superagent.browser.path": z
    .string()
    .regex(/^($|[/~]|[A-Za-z]:[\\/])/, "expected a program's full path")
    .default(""),
  "superagent.worktree.include": z.array(z.string().min(1)).default([]),
  "superagent.worktree.setUp": z.string().nullable().default(null),
  "superagent.verify": z
    .union(
      [z.string(), z.record(z.string().min(1), z.string())],
      "expected a command, or patterns of paths with a command each",
    )
    .default(""),
  "superagent.site": Site.nullable().default(null),
  "superagent.credentials": z
    .record(z.string(), StringMap)
    .refine((hosts) => Object.keys(hosts).every(normalizeHost), NOT_A_HOST)
    .default({}),
  "superagent.languageServers": z
    .record(
      z.string(),
      z.strictObject({
        command: z.array(z.string()),
        extensions: z.array(z.string().regex(/^\./, "expected a dot first, as in .py")),
      }),
    )
    .default({}),
  "superagent.agents": z.record(AgentName, AgentSetting).default({}),
  "superagent.mcpServers": z.record(z.string().regex(/^[\w-]{1,30}$/), McpServerSetting).default({}),
  "superagent.channels": z
    .record(z.string().regex(REPOSITORY_KEY), ChannelSettings, {
      error: ({ code }) =>
        code === "invalid_key" ? 'expected the full path of a repository, or ".", with its channels inside' : undefined,
    })
    .default({}),
  "superagent.hubs": z.record(z.string().regex(REPOSITORY_KEY), HubAddresses).default({}),
  "superagent.device.enabled": z.boolean().default(false),
  "superagent.device.repositories": z
    .array(z.string().regex(REPOSITORY_KEY, "expected a clone's full path"))
    .default([]),
  "superagent.device.people": z.array(z.string().min(1)).default([]),
  "superagent.device.trustApprovals": z.boolean().default(false),
  "superagent.loop.maxSteps": z.int().min(2).max(1000).default(32),
  "superagent.temporal.address": z
    .string()
    .regex(/^$|^[^\s/]+:\d+$/, "expected a host and a port, such as localhost:7233")
    .default(""),
  "superagent.temporal.namespace": z.string().min(1).default("default"),
  "superagent.temporal.tls": z
    .union(
      [z.boolean(), z.partialRecord(z.enum(["ca", "cert", "key", "serverName"]), z.string())],
      "expected true, false, or any of the files `ca`, `cert` and `key` and a `serverName`",
    )
    .default(false),
  "superagent.telemetry.connectionString": z
    .string()
    .regex(/^$|^InstrumentationKey=/, "expected a text that starts with InstrumentationKey=")
    .default(""),
});
export type Settings = z.infer<typeof Settings>;

export const SETTING_KEYS = Settings.keyof().options;

/** Settings as a file has them: not checked yet, and perhaps mixed with other programs' settings. */
export type RawSettings = Record<string, unknown>;

/** The environment variables that override a setting. */
const SETTING_VARIABLES: Partial<Record<keyof Settings, string>> = {
  "superagent.hubs": "SUPERAGENT_HUB",
  "superagent.temporal.address": "SUPERAGENT_TEMPORAL_ADDRESS",
  "superagent.model.baseUrl": "SUPERAGENT_BASE_URL",
  "superagent.model.api": "SUPERAGENT_MODEL_API",
  "superagent.model.router": "SUPERAGENT_ROUTER_MODEL",
  "superagent.model.worker": "SUPERAGENT_WORKER_MODEL",
  "superagent.model.reviewer": "SUPERAGENT_REVIEWER_MODEL",
  "superagent.maxWorkers": "SUPERAGENT_MAX_WORKERS",
  "superagent.sandbox.mode": "SUPERAGENT_SANDBOX",
};

const VARIABLE_PARSERS: Partial<Record<string, (text: string) => unknown>> = {
  "superagent.maxWorkers": Number,
  "superagent.hubs": (text) => ({ ".": text.split(",") }),
};

/** Checks the values, and fills in the defaults. An environment variable wins over a value. */
export function resolveSettings(values: RawSettings, env: NodeJS.ProcessEnv): Settings {
  const unknownKey = Object.keys(values).find((key) => /^superagent(\.|$)/i.test(key) && !(key in Settings.shape));
  if (unknownKey)
    throw new UserError(`There is no setting "${unknownKey}". The settings are ${SETTING_KEYS.join(", ")}.`);
  const merged = { ...values };
  const variableByKey = new Map<PropertyKey | undefined, string>();
  for (const [key, name] of Object.entries(SETTING_VARIABLES)) {
    const text = readVariable(env, name);
    if (text === undefined) continue;
    merged[key] = VARIABLE_PARSERS[key]?.(text) ?? text;
    variableByKey.set(key, name);
  }
  if (variableByKey.has("superagent.model.baseUrl")) merged["superagent.model.provider"] = "endpoint";
  const parsed = Settings.safeParse(merged);
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.map(
    ({ path, message }) => `${variableByKey.get(path[0]) ?? path.join(" > ")} is wrong: ${message}.`,
  );
  throw new UserError(`${problems.join(" ")} Correct it, or remove it to use the default.`);
}

/** Returns the verify commands that are not blank, each with the pattern of the paths that it is for. */
export function listVerifyCommands({ "superagent.verify": verify }: Settings): [glob: string, command: string][] {
  const byGlob = typeof verify === "string" ? { [ALL_PATHS]: verify } : verify;
  return Object.entries(byGlob).filter(([, command]) => command.trim());
}
