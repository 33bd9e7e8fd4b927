import { createHash } from "node:crypto";
import { homedir } from "node:os";
import type { Client } from "@modelcontextprotocol/client";
import type { McpCall } from "../../domain/sessions/device-call";
import type { ToolSpec } from "../../domain/sessions/model";
import { getErrorMessage, UserError } from "../../lib/errors";
import { toOneLine, truncate } from "../../lib/text";
import type { Toolbox } from "../../ports/toolbox";

const CONNECT_TIMEOUT_MS = 60_000;
/** Some older servers never answer the question of which protocol they speak. */
const VERSION_PROBE_TIMEOUT_MS = 10_000;
const CALL_TIMEOUT_MS = 600_000;
const MAX_RESULT_CHARS = 1_000_000;
const MAX_DESCRIPTION_CHARS = 2000;
/** The longest name that OpenAI and DeepSeek accept for a tool. */
const MAX_NAME_CHARS = 64;

/** OpenAI, DeepSeek and Copilot refuse a request with more than 128 tools, and a Worker has up to 20 of its own. */
const MAX_TOOLS = 108;

export type McpServerSettings = { tools?: string[] } & (
  { command: string; args?: string[]; env?: Record<string, string> } | { url: string; headers?: Record<string, string> }
);

interface McpConnection {
  client: Client;
  tools: { own: string; spec: ToolSpec }[];
}

/** The person's MCP servers. All tickets share one connection to each, made when it is first needed. */
export class McpToolbox implements Toolbox {
  private readonly connections = new Map<string, { settings: string; connected: Promise<McpConnection> }>();

  constructor(private readonly servers: () => Record<string, McpServerSettings>) {}

  async list(): Promise<{ tools: ToolSpec[]; warnings: string[] }> {
    const servers = Object.entries(this.servers());
    for (const name of this.connections.keys()) if (!servers.some(([known]) => known === name)) void this.drop(name);
    const found = await Promise.all(
      servers.map(([name, server]) =>
        this.connect(name, server).then(
          ({ tools }) => tools.map(({ spec }) => spec),
          (error: unknown) =>
            `The MCP server ${name} could not be reached, so its tools are missing: ${toOneLine(getErrorMessage(error), 300)}`,
        ),
      ),
    );
    const tools = found.filter((one) => typeof one !== "string").flat();
    const warnings = found.filter((one) => typeof one === "string");
    const dropped = tools.splice(MAX_TOOLS).map(({ name }) => name);
    if (dropped.length > 0) {
      warnings.push(
        `A Worker can have ${MAX_TOOLS} MCP tools, so it lacks the last ${dropped.length}: ${truncate(dropped.join(", "), 300)}. Choose each server's with "tools" in superagent.mcpServers.`,
      );
    }
    return { tools, warnings };
  }

  async call({ tool, input }: McpCall, signal: AbortSignal): Promise<string> {
    for (const [name, server] of Object.entries(this.servers())) {
      if (!tool.startsWith(`${name}__`)) continue;
      const { client, tools } = await this.connect(name, server);
      const own = tools.find(({ spec }) => spec.name === tool)?.own;
      if (own === undefined) continue;
      const { content, structuredContent, isError } = await client.callTool(
        { name: own, arguments: input },
        { signal, timeout: CALL_TIMEOUT_MS },
      );
      const parts = content.map((part) => {
        if (part.type === "text") return part.text;
        if (part.type === "resource_link") return part.uri;
        return part.type === "resource" && "text" in part.resource ? part.resource.text : `[${part.type} left out]`;
      });
      const text = truncate(parts.join("\n") || JSON.stringify(structuredContent ?? "Done."), MAX_RESULT_CHARS);
      if (isError) throw new UserError(text);
      return text;
    }
    throw new UserError(`${tool} is no longer offered.`);
  }

  async close(): Promise<void> {
    await Promise.all([...this.connections.keys()].map((name) => this.drop(name)));
  }

  private connect(name: string, server: McpServerSettings): Promise<McpConnection> {
    const settings = JSON.stringify(server);
    const known = this.connections.get(name);
    if (known?.settings === settings) return known.connected;
    void this.drop(name);
    const forget = (): void => {
      if (this.connections.get(name) === entry) this.connections.delete(name);
    };
    const entry = { settings, connected: openConnection(name, server, forget) };
    entry.connected.catch(forget);
    this.connections.set(name, entry);
    return entry.connected;
  }

  private async drop(name: string): Promise<void> {
    const entry = this.connections.get(name);
    this.connections.delete(name);
    await entry?.connected.then(({ client }) => client.close()).catch(() => undefined);
  }
}

async function openConnection(name: string, server: McpServerSettings, onClose: () => void): Promise<McpConnection> {
  const [{ Client, StreamableHTTPClientTransport }, { StdioClientTransport }] = await Promise.all([
    import("@modelcontextprotocol/client"),
    import("@modelcontextprotocol/client/stdio"),
  ]);
  const transport =
    "url" in server
      ? new StreamableHTTPClientTransport(new URL(server.url), { requestInit: { headers: server.headers } })
      : // Never in a worktree, where a launcher such as npx would run what a Worker has written.
        new StdioClientTransport({
          command: server.command,
          args: server.args,
          env: server.env,
          cwd: homedir(),
          stderr: "ignore",
        });
  const client = new Client(
    { name: "superagent", version: "1" },
    { versionNegotiation: { mode: "auto", probe: { timeoutMs: VERSION_PROBE_TIMEOUT_MS } } },
  );
  try {
    await client.connect(transport, { timeout: CONNECT_TIMEOUT_MS });
    client.onclose = onClose;
    const { tools } = await client.listTools(undefined, { timeout: CONNECT_TIMEOUT_MS });
    const offered = tools
      .filter((tool) => server.tools?.includes(tool.name) ?? true)
      .sort((a, b) => (a.name < b.name ? -1 : 1));
    return {
      client,
      tools: offered.map(({ name: own, description = "", inputSchema }) => ({
        own,
        spec: {
          name: qualifyToolName(name, own),
          description: truncate(description, MAX_DESCRIPTION_CHARS),
          parameters: inputSchema,
        },
      })),
    };
  } catch (error) {
    await client.close();
    throw error;
  }
}

function qualifyToolName(server: string, tool: string): string {
  const name = `${server}__${tool}`;
  if (name.length <= MAX_NAME_CHARS && /^[\w-]+$/.test(name)) return name;
  return `${name.replace(/[^\w-]/g, "_").slice(0, MAX_NAME_CHARS - 7)}_${createHash("sha256").update(tool).digest("hex").slice(0, 6)}`;
}
