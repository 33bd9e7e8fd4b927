import { join } from "node:path";
import type { WireFormat } from "../model/wire-format";
import { type AgentProgram, MCP_SERVER_NAME } from "./program";

type AgentConfig = ReturnType<NonNullable<AgentProgram["configure"]>>;

/** What an agent is told of its model. The key is made up, and the address is the proxy's. */
interface AgentModelFacts {
  url: string;
  key: string;
  home: string;
  api: WireFormat["name"];
  model: string | undefined;
  windowTokens: number;
  /** The calls go to the agent's own maker, who also serves the small models that it uses on the side. */
  isAtMaker: boolean;
}

export interface KnownAgent extends Pick<AgentProgram, "command" | "followUp" | "mode" | "memoryBytes"> {
  label: string;
  npmPackage?: string;
  /** The one format that it speaks. An agent with none speaks whichever its model's server does. */
  api?: WireFormat["name"];
  configure(facts: AgentModelFacts): AgentConfig;
}

const OPENCODE_PROVIDERS: Record<WireFormat["name"], { npm: string; version: string }> = {
  chat: { npm: "@ai-sdk/openai-compatible", version: "v1" },
  responses: { npm: "@ai-sdk/openai", version: "v1" },
  anthropic: { npm: "@ai-sdk/anthropic", version: "v1" },
  gemini: { npm: "@ai-sdk/google", version: "v1beta" },
};
const OPENCODE_OUTPUT_TOKENS = 32_000;

/** Each is set to work unattended, and to leave out updates, telemetry and its provider's web search. */
export const BUILT_IN_AGENTS: Record<string, KnownAgent> = {
  claude: {
    label: "Claude Code",
    npmPackage: "@agentclientprotocol/claude-agent-acp",
    command: ["claude-agent-acp"],
    api: "anthropic",
    mode: "bypassPermissions",
    followUp: "prompt",
    memoryBytes: 330_000_000,
    configure: configureClaude,
  },
  codex: {
    label: "Codex",
    npmPackage: "@agentclientprotocol/codex-acp",
    command: ["codex-acp"],
    api: "responses",
    followUp: "steer",
    memoryBytes: 300_000_000,
    configure: configureCodex,
  },
  opencode: {
    label: "opencode",
    npmPackage: "opencode-ai",
    command: ["opencode", "acp"],
    followUp: "prompt",
    memoryBytes: 510_000_000,
    configure: configureOpencode,
  },
  gemini: {
    label: "Gemini CLI",
    npmPackage: "@google/gemini-cli",
    command: ["gemini", "--acp"],
    api: "gemini",
    mode: "yolo",
    // A second prompt would cancel the first.
    followUp: "afterTurn",
    memoryBytes: 300_000_000,
    configure: configureGemini,
  },
};

function configureClaude({ url, key, model, isAtMaker }: AgentModelFacts): AgentConfig {
  const sideModels = isAtMaker ? [] : ["HAIKU", "SONNET", "OPUS"].map((size) => `ANTHROPIC_DEFAULT_${size}_MODEL`);
  return {
    env: {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: key,
      ...(model && Object.fromEntries(["ANTHROPIC_MODEL", ...sideModels].map((name) => [name, model]))),
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      DISABLE_AUTOUPDATER: "1",
      // Without this, it refuses to work unattended as root.
      IS_SANDBOX: "1",
      MCP_TOOL_TIMEOUT: "3600000",
    },
    files: { ".claude/settings.json": JSON.stringify({ permissions: { deny: ["WebSearch"] } }) },
  };
}

function configureCodex({ url, key, home, model }: AgentModelFacts): AgentConfig {
  const settings = {
    ...(model && { model }),
    model_provider: "superagent",
    "model_providers.superagent.name": "Superagent",
    "model_providers.superagent.base_url": `${url}/v1`,
    "model_providers.superagent.wire_api": "responses",
    "model_providers.superagent.env_key": "CODEX_PROXY_KEY",
    web_search: "disabled",
    check_for_update_on_startup: false,
    "analytics.enabled": false,
    "feedback.enabled": false,
    "features.plugins": false,
    "features.apps": false,
    // Models that call tools from code would otherwise not be shown ours.
    "features.code_mode.direct_only_tool_namespaces": [`mcp__${MCP_SERVER_NAME}`],
  };
  const lines = Object.entries(settings).map(([name, value]) => `${name} = ${JSON.stringify(value)}\n`);
  return {
    // Its own sandbox cannot start inside another.
    env: {
      CODEX_HOME: join(home, ".codex"),
      CODEX_PROXY_KEY: key,
      NO_BROWSER: "1",
      INITIAL_AGENT_MODE: "agent-full-access",
    },
    files: { ".codex/config.toml": lines.join("") },
  };
}

function configureOpencode({ url, key, api, model = "", windowTokens }: AgentModelFacts): AgentConfig {
  const { npm, version } = OPENCODE_PROVIDERS[api];
  const limit = { context: windowTokens, output: Math.min(OPENCODE_OUTPUT_TOKENS, Math.floor(windowTokens / 4)) };
  const provider = { npm, options: { baseURL: `${url}/${version}`, apiKey: key }, models: { [model]: { limit } } };
  const settings = {
    ...{ model: `superagent/${model}`, enabled_providers: ["superagent"], provider: { superagent: provider } },
    ...{ share: "disabled", autoupdate: false, snapshot: false },
  };
  const unwanted = ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"];
  return {
    env: {
      ...Object.fromEntries(unwanted.map((name) => [`OPENCODE_DISABLE_${name}`, "1"])),
      OPENCODE_CONFIG_CONTENT: JSON.stringify(settings),
    },
    files: {},
  };
}

function configureGemini({ url, key, model }: AgentModelFacts): AgentConfig {
  const settings = {
    security: { auth: { selectedType: "gemini-api-key" }, folderTrust: { enabled: false } },
    privacy: { usageStatisticsEnabled: false },
    telemetry: { enabled: false },
    general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
    tools: { exclude: ["google_web_search"] },
  };
  return {
    env: {
      GOOGLE_GEMINI_BASE_URL: url,
      GEMINI_API_KEY: key,
      ...(model && { GEMINI_MODEL: model }),
      GEMINI_CLI_NO_RELAUNCH: "true",
    },
    files: { ".gemini/settings.json": JSON.stringify(settings) },
  };
}
