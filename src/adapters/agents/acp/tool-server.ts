import type { IncomingMessage, RequestListener, ServerResponse } from "node:http";
import { Readable } from "node:stream";
import type { StandardSchemaWithJSON } from "@modelcontextprotocol/server";
import type { ToolSpec } from "../../../domain/sessions/model";
import { MCP_SERVER_NAME } from "../program";

export const MCP_PATH = "/mcp";

export interface ToolAnswer {
  text: string;
  isError: boolean;
  /** A JPEG, in base64. */
  screenshot?: string;
}

interface ToolServerOptions {
  tools: ToolSpec[];
  /** On macOS, and with no sandbox, other programs can reach the port, so each request must carry this header. */
  authorization: string;
  call(name: string, input: unknown): Promise<ToolAnswer>;
}

/** Serves the runtime's tools to an agent, as an MCP server that keeps no state between requests. */
export async function createToolServer(options: ToolServerOptions): Promise<RequestListener> {
  const { McpServer, WebStandardStreamableHTTPServerTransport } = await import("@modelcontextprotocol/server");
  const answer = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    const server = new McpServer({ name: MCP_SERVER_NAME, version: "1" });
    for (const { name, description, parameters } of options.tools) {
      server.registerTool(name, { description, inputSchema: describeOnly(parameters) }, async (input) => {
        const { text, isError, screenshot } = await options.call(name, input);
        const images = screenshot ? [{ type: "image", mimeType: "image/jpeg", data: screenshot } as const] : [];
        return { content: [{ type: "text", text }, ...images], isError };
      });
    }
    const transport = new WebStandardStreamableHTTPServerTransport({ enableJsonResponse: true });
    await server.connect(transport);
    const headers = request.headers as Record<string, string>;
    const init = { method: "POST", headers, body: Readable.toWeb(request) as ReadableStream, duplex: "half" };
    const reply = await transport.handleRequest(new Request(`http://localhost${MCP_PATH}`, init));
    response.writeHead(reply.status, Object.fromEntries(reply.headers)).end(await reply.text());
    await server.close();
  };
  return (request, response) => {
    if (request.headers.authorization !== options.authorization) response.writeHead(403).end();
    else if (request.method !== "POST") response.writeHead(405).end();
    else answer(request, response).catch(() => response.destroy());
  };
}

/** The tools check their own arguments, and word the errors for a model. */
function describeOnly(parameters: ToolSpec["parameters"]): StandardSchemaWithJSON {
  const jsonSchema = { input: (): typeof parameters => parameters, output: (): typeof parameters => parameters };
  return { "~standard": { version: 1, vendor: MCP_SERVER_NAME, validate: (value) => ({ value }), jsonSchema } };
}
