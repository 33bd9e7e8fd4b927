import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { commandLineWithModel } from "../support/cli";
import { calls, finish, serveWeb } from "../support/endpoint";
import { scratchFolder, writeFiles } from "../support/repository";

test("the built command line loads the libraries that are bundled apart", async () => {
  const site = await serveWeb((_request, response) =>
    response.writeHead(200, { "content-type": "text/html" }).end("<p>Fish &amp; chips</p>"),
  );
  const cli = await commandLineWithModel({
    worker: ({ step, results }) =>
      step === 0 ? calls(["notes__add", { a: 2, b: 3 }], ["fetch", { url: site.url }]) : finish(results.join("\n")),
  });
  const folder = scratchFolder();
  const settings = {
    "superagent.mcpServers": { notes: { command: process.execPath, args: [resolve("test/support/mcp-server.mjs")] } },
    "superagent.sandbox.hosts": [site.host],
  };
  writeFiles(folder, { "settings.json": JSON.stringify(settings) });
  const { stdout } = await cli.run(["run", "--new", "Work", "--config", join(folder, "settings.json")]);
  expect(stdout).toMatch(/^5\n[^]*Fish & chips/m);
});
