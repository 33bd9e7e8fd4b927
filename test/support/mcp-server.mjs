// A real MCP server on standard input and output.
import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import * as z from "zod";

const server = new McpServer({ name: "notes", version: "1" });
const say = (text) => ({ content: [{ type: "text", text }] });
server.registerTool(
  "add",
  { description: "Adds.", inputSchema: z.object({ a: z.number(), b: z.number() }) },
  ({ a, b }) => say(`${a + b}`),
);
server.registerTool("show.env", {}, () => say(JSON.stringify([process.env.TOKEN, process.env.SUPERAGENT_API_KEY])));
server.registerTool("long", {}, () => say(`${"a".repeat(50_000)} needle ${"z".repeat(50_000)}`));
server.registerTool("crash", {}, () => process.exit(1));
for (let n = 0; n < Number(process.argv[2] ?? 0); n++) server.registerTool(`spare${n}`, {}, () => say(""));
await server.connect(new StdioServerTransport());
