import { createHash } from "node:crypto";
import { homedir } from "node:os";
import type { Client } from "@modelcontextprotocol/client";
import type { McpCall, Toolbox } from "../../domain/device";
import type { ToolSpec } from "../../domain/model";
import { messageOf, Refusal } from "../../domain/refusal";
import { clip, oneLine } from "../../domain/text";

const CONNECT_MS = 60_000;
/** Some older servers never answer the question of which protocol they speak. */
const PROBE_MS = 10_000;
const CALL_MS = 600_000;
const MAX_RESULT = 1_000_000;
const MAX_DESCRIPTION = 2000;
/** The longest name that OpenAI and DeepSeek accept for a tool. */
const MAX_NAME = 64;

/** OpenAI, DeepSeek and Copilot refuse a request with more than 128 tools, and a Worker has up to 20 of its own. */
const MAX_TOOLS = 108;

export type McpServer = { tools?: string[] } & (
  { command: string; args?: string[]; env?: Record<string, string> } | { url: string; headers?: Record<string, string> }
);

interface Connected {
  client: Client;
  tools: { own: string; spec: ToolSpec }[];
}

/** The person's MCP servers. All tickets share one connection to each, made when it is first needed. */
export class McpToolbox implements Toolbox {
  private readonly connections = new Map<string, { settings: string; connected: Promise<Connected> }>();

  constructor(private readonly servers: () => Record<string, McpServer>) {}

  async list(): Promise<{ tools: ToolSpec[]; warnings: string[] }> {
    const servers = Object.entries(this.servers());
    for (const name of this.connections.keys()) if (!servers.some(([known]) => known === name)) void this.drop(name);
    const found = await Promise.all(
      servers.map(([name, server]) =>
        this.connect(name, server).then(
          ({ tools }) => tools.map(({ spec }) => spec),
          (error: unknown) =>
            `The MCP server ${name} could not be reached, so its tools are missing: ${oneLine(messageOf(error), 300)}`,
        ),
      ),
    );
    const tools = found.filter((one) => typeof one !== "string").flat();
    const warnings = found.filter((one) => typeof one === "string");
    const dropped = tools.splice(MAX_TOOLS).map(({ name }) => name);
    if (dropped.length > 0) {
      warnings.push(
        `A Worker can have ${MAX_TOOLS} MCP tools, so it lacks the last ${dropped.length}: ${clip(dropped.join(", "), 300)}. Choose each server's with "tools" in superagent.mcpServers.`,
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
        { signal, timeout: CALL_MS },
      );
      const parts = content.map((part) => {
        if (part.type === "text") return part.text;
        if (part.type === "resource_link") return part.uri;
        return part.type === "resource" && "text" in part.resource ? part.resource.text : `[${part.type} left out]`;
      });
      const text = clip(parts.join("\n") || JSON.stringify(structuredContent ?? "Done."), MAX_RESULT);
      if (isError) throw new Refusal(text);
      return text;
    }
    throw new Refusal(`${tool} is no longer offered.`);
  }

  async close(): Promise<void> {
    await Promise.all([...this.connections.keys()].map((name) => this.drop(name)));
  }

  private connect(name: string, server: McpServer): Promise<Connected> {
    const settings = JSON.stringify(server);
    const known = this.connections.get(name);
    if (known?.settings === settings) return known.connected;
    void this.drop(name);
    const forget = (): void => {
      if (this.connections.get(name) === entry) this.connections.delete(name);
    };
    const entry = { settings, connected: open(name, server, forget) };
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

async function open(name: string, server: McpServer, onClose: () => void): Promise<Connected> {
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
    { versionNegotiation: { mode: "auto", probe: { timeoutMs: PROBE_MS } } },
  );
  try {
    await client.connect(transport, { timeout: CONNECT_MS });
    client.onclose = onClose;
    const { tools } = await client.listTools(undefined, { timeout: CONNECT_MS });
    const offered = tools
      .filter((tool) => server.tools?.includes(tool.name) ?? true)
      .sort((a, b) => (a.name < b.name ? -1 : 1));
    return {
      client,
      tools: offered.map(({ name: own, description = "", inputSchema }) => ({
        own,
        spec: { name: toolName(name, own), description: clip(description, MAX_DESCRIPTION), parameters: inputSchema },
      })),
    };
  } catch (error) {
    await client.close();
    throw error;
  }
}

function toolName(server: string, tool: string): string {
  const name = `${server}__${tool}`;
  if (name.length <= MAX_NAME && /^[\w-]+$/.test(name)) return name;
  return `${name.replace(/[^\w-]/g, "_").slice(0, MAX_NAME - 7)}_${createHash("sha256").update(tool).digest("hex").slice(0, 6)}`;
}
