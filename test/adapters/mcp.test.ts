import { resolve } from "node:path";
import { text } from "node:stream/consumers";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { expect, test } from "vitest";
import { call, calls, scripted, serveWeb } from "../support/endpoint";
import { NEW, startSuperagent } from "../support/runtime";

const notes = { command: process.execPath, args: [resolve("test/support/mcp-server.mjs")] };
const offered = (app) =>
  app.requests.worker[0].tools.map((tool) => tool.function.name).filter((name) => name.includes("__"));
const start = (servers, steps, secrets) =>
  startSuperagent({ settings: { "superagent.mcpServers": servers }, secrets, worker: scripted({ Work: steps }) });

test("a Worker uses a server's tools: results, errors, long output, secrets and a crash", async () => {
  const env = ({ tools }) => call(tools.at(-1).function.name);
  const steps = [
    calls(
      ["notes__add", { a: 2, b: 3 }],
      ["notes__add", { a: "x" }],
      ["notes__crash", {}],
      ["notes__add", { a: 1, b: 1 }],
    ),
    env,
    call("notes__long"),
    call("recall", { query: "needle" }),
  ];
  const app = await start({ notes: { ...notes, env: { TOKEN: "${NOTES}" } } }, steps, { NOTES: "planted-token" });
  await app.run("Work", NEW);
  expect(offered(app)).toEqual([
    "notes__add",
    "notes__crash",
    "notes__long",
    expect.stringMatching(/^notes__show_env_\w{6}$/),
  ]);
  expect(
    app.requests.worker
      .at(-1)
      .messages.filter(({ role }) => role === "tool")
      .map(({ content }) => content),
  ).toEqual([
    "5",
    expect.stringMatching(/invalid/i),
    expect.stringMatching(/closed/i),
    "2",
    '["[secret]",null]',
    expect.stringMatching(/^a+\n\[Cut. recall #\d+ has all of it.\]\nz+$/),
    expect.stringContaining("a needle z"),
  ]);
});

test("a server over HTTP gets its headers", async () => {
  const handler = createMcpHandler(() => {
    const server = new McpServer({ name: "web", version: "1" });
    server.registerTool("ping", {}, () => ({ content: [{ type: "text", text: "pong" }] }));
    return server;
  });
  const { url, seen } = await serveWeb(async (request, response) => {
    const { method, headers } = request;
    const answer = await handler.fetch(new Request(url, { method, headers, body: (await text(request)) || undefined }));
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(await answer.text());
  });
  const app = await start({ web: { url, headers: { Authorization: "Bearer ${WEB}" } } }, [call("web__ping")], {
    WEB: "planted-token",
  });
  expect(await app.results(await app.ticket("Work", NEW))).toEqual(["pong", "Finished."]);
  expect(new Set(seen.map(({ headers }) => headers.authorization))).toEqual(new Set(["Bearer planted-token"]));
});

test("a server that cannot start raises a notice, and the setting `tools` limits another server's tools", async () => {
  const app = await start({ gone: { command: "no-such-program" }, notes: { ...notes, tools: ["add"] } }, []);
  expect((await app.ticket("Work", NEW)).status).toBe("done");
  expect([offered(app), await app.said("notice")]).toEqual([
    ["notes__add"],
    [expect.stringContaining("MCP server gone")],
  ]);
});

test("a secret with no value is named, and work waits", async () => {
  const app = await start({ notes: { ...notes, env: { TOKEN: "${NOTES}" } } }, []);
  expect((await app.run("Work", NEW)).need.text).toContain("the secret NOTES");
});

test("a request has at most 128 tools, and a notice names those that are left out", async () => {
  const app = await start({ notes: { ...notes, args: [...notes.args, "120"] } }, []);
  await app.run("Work", { ...NEW, planFirst: true });
  expect(app.requests.worker[0].tools.length).toBeLessThanOrEqual(128);
  expect(await app.said("notice")).toEqual([expect.stringMatching(/lacks the last 16: notes__spare.*"tools"/)]);
});
