import { createHash } from "node:crypto";
import { homedir } from "node:os";
import type { Client } from "@modelcontextprotocol/client";
import type { McpCall } from "../../domain/sessions/device-call";
import type { ToolSpec } from "../../domain/sessions/model";
import { getErrorMessage, UserError } from "../../lib/errors";
import { toOneLine, truncate } from "../../lib/text";
import type { Toolbox } from "../../ports/toolbox";

const CONNECT_TIMEOUT_MS = 60_000;
/** Some older servers never answer when asked which version of the protocol they speak. */
const VERSION_PROBE_TIMEOUT_MS = 10_000;
const CALL_TIMEOUT_MS = 600_000;
const MAX_RESULT_CHARS = 1_000_000;
const MAX_DESCRIPTION_CHARS = 2000;
/** The longest name that OpenAI and DeepSeek accept for a tool. */
const MAX_NAME_CHARS = 64;
/** OpenAI, DeepSeek and Copilot refuse a request with more than 128 tools, and a Worker has up to 20 of its own. */
const MAX_TOOLS = 108;

/** `tools` names the server's tools that Workers get. Without it they get all. */
export type McpServerSettings = { tools?: string[] } & (
  { command: string; args?: string[]; env?: Record<string, string> } | { url: string; headers?: Record<string, string> }
);

interface McpConnection {
  client: Client;
  /** `spec.name` is `nameOnServer` with the server's name in front. */
  tools: { nameOnServer: string; spec: ToolSpec }[];
}

/** The user's MCP servers. All tickets share one connection to each server, made when it is first needed. */
export class McpToolbox implements Toolbox {
  private readonly connections = new Map<string, { settingsJson: string; connection: Promise<McpConnection> }>();

  constructor(private readonly getServers: () => Record<string, McpServerSettings>) {}

  async list(): Promise<{ tools: ToolSpec[]; warnings: string[] }> {
    const servers = this.getServers();
    for (const name of this.connections.keys()) if (!Object.hasOwn(servers, name)) void this.disconnect(name);
    const listings = Object.entries(servers).map(async ([name, server]) => {
      try {
        return { tools: (await this.connect(name, server)).tools.map(({ spec }) => spec) };
      } catch (error) {
        const reason = toOneLine(getErrorMessage(error), 300);
        return {
          tools: [],
          warning: `The MCP server ${name} could not be reached, so its tools are missing: ${reason}`,
        };
      }
    });
    const results = await Promise.all(listings);
    const tools = results.flatMap((result) => result.tools);
    const warnings = results.flatMap(({ warning }) => warning ?? []);
    const dropped = tools.splice(MAX_TOOLS).map(({ name }) => name);
    if (dropped.length > 0)
      warnings.push(
        `A Worker can have ${MAX_TOOLS} MCP tools, so it lacks the last ${dropped.length}: ${truncate(dropped.join(", "), 300)}. Choose each server's with "tools" in superagent.mcpServers.`,
      );
    return { tools, warnings };
  }

  async call({ tool, input }: McpCall, signal: AbortSignal): Promise<string> {
    for (const [serverName, server] of Object.entries(this.getServers())) {
      if (!tool.startsWith(`${serverName}__`)) continue;
      const { client, tools } = await this.connect(serverName, server);
      const name = tools.find(({ spec }) => spec.name === tool)?.nameOnServer;
      if (name === undefined) continue;
      const result = await client.callTool({ name, arguments: input }, { signal, timeout: CALL_TIMEOUT_MS });
      const texts = result.content.map((block) => {
        if (block.type === "text") return block.text;
        if (block.type === "resource_link") return block.uri;
        return block.type === "resource" && "text" in block.resource ? block.resource.text : `[${block.type} left out]`;
      });
      const text = truncate(texts.join("\n") || JSON.stringify(result.structuredContent ?? "Done."), MAX_RESULT_CHARS);
      if (result.isError) throw new UserError(text);
      return text;
    }
    throw new UserError(`${tool} is no longer offered.`);
  }

  async close(): Promise<void> {
    await Promise.all([...this.connections.keys()].map((name) => this.disconnect(name)));
  }

  /** Reuses the server's connection, unless its settings have changed, or the connection has failed or closed. */
  private connect(name: string, server: McpServerSettings): Promise<McpConnection> {
    const settingsJson = JSON.stringify(server);
    const existing = this.connections.get(name);
    if (existing?.settingsJson === settingsJson) return existing.connection;
    void this.disconnect(name);
    const forget = (): void => {
      if (this.connections.get(name)?.connection === connection) this.connections.delete(name);
    };
    const connection = openConnection(name, server, forget);
    connection.catch(forget);
    this.connections.set(name, { settingsJson, connection });
    return connection;
  }

  private async disconnect(name: string): Promise<void> {
    const entry = this.connections.get(name);
    this.connections.delete(name);
    await entry?.connection.then(({ client }) => client.close()).catch(() => undefined);
  }
}

async function openConnection(name: string, server: McpServerSettings, onClose: () => void): Promise<McpConnection> {
  const { Client, StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
  const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
  // A server never starts in a worktree, where a launcher such as npx would run what a Worker has written.
  const cwd = homedir();
  const transport =
    "url" in server
      ? new StreamableHTTPClientTransport(new URL(server.url), { requestInit: { headers: server.headers } })
      : new StdioClientTransport({
          command: server.command,
          args: server.args,
          env: server.env,
          cwd,
          stderr: "ignore",
        });
  const versionNegotiation = { mode: "auto", probe: { timeoutMs: VERSION_PROBE_TIMEOUT_MS } } as const;
  const client = new Client({ name: "superagent", version: "1" }, { versionNegotiation });
  try {
    await client.connect(transport, { timeout: CONNECT_TIMEOUT_MS });
    client.onclose = onClose;
    const tools = (await client.listTools(undefined, { timeout: CONNECT_TIMEOUT_MS })).tools
      .filter((tool) => server.tools?.includes(tool.name) ?? true)
      .sort((a, b) => (a.name < b.name ? -1 : 1))
      .map((tool) => {
        const description = truncate(tool.description ?? "", MAX_DESCRIPTION_CHARS);
        const spec = { name: qualifyToolName(name, tool.name), description, parameters: tool.inputSchema };
        return { nameOnServer: tool.name, spec };
      });
    return { client, tools };
  } catch (error) {
    await client.close();
    throw error;
  }
}

/** A name that providers would refuse is cleaned and shortened, and ends in a hash that keeps it unique. */
function qualifyToolName(server: string, tool: string): string {
  const name = `${server}__${tool}`;
  if (name.length <= MAX_NAME_CHARS && /^[\w-]+$/.test(name)) return name;
  const suffix = `_${createHash("sha256").update(tool).digest("hex").slice(0, 6)}`;
  return name.replace(/[^\w-]/g, "_").slice(0, MAX_NAME_CHARS - suffix.length) + suffix;
}
