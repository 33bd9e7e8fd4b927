import { expect, test } from "vitest";
import * as z from "zod";
import manifest from "../../package.json";
import strings from "../../package.nls.json";
import { findCheckout } from "../../src/adapters/git/checkout";
import { resolveSettings, Settings } from "../../src/config/settings";
import { withRepositorySettings } from "../../src/config/settings-file";
import { makeRepository } from "../support/repository";

test("the manifest offers exactly the settings of the schema, and a repository can set only its worktrees, checks and site", () => {
  const offered = Object.entries(z.toJSONSchema(Settings, { io: "input" }).properties).map(([key, schema]) => [
    key,
    {
      ...schema,
      scope: /\.worktree\.|\.(verify|site)$/.test(key) ? "resource" : "machine",
      markdownDescription: `%${key.replace("superagent", "setting")}%`,
    },
  ]);
  expect(manifest.contributes.configuration.properties).toEqual(Object.fromEntries(offered));
});

test("every string of the manifest is defined, and none is left over", () => {
  const used = JSON.stringify(manifest).match(/(?<="%)[\w.]+(?=%")/g);
  expect([...new Set(used)].sort()).toEqual(Object.keys(strings).sort());
});

test("the environment wins over the settings, unless it is empty", () => {
  const values = { "superagent.maxWorkers": 2, "superagent.model.worker": "mine", "editor.tabSize": 4 };
  expect(resolveSettings(values, { SUPERAGENT_MAX_WORKERS: " 5 ", SUPERAGENT_WORKER_MODEL: "" })).toMatchObject({
    "superagent.maxWorkers": 5,
    "superagent.model.worker": "mine",
  });
});

test.each([
  [{ "superagent.maxWorkers": 0 }, {}, "superagent.maxWorkers is wrong"],
  [{ "superagent.maxworkers": 2 }, {}, 'There is no setting "superagent.maxworkers"'],
  [{ "superagent.sandbox.hosts": ["*"] }, {}, "expected a host such as"],
  [{ "superagent.mcpServers": { docs: { args: [] } } }, {}, "expected a `command`"],
  [
    { "superagent.channels": { ".": { github: { repository: "shop" } } } },
    {},
    "repository is wrong: expected owner/name",
  ],
  [
    { "superagent.channels": { ".": { schedule: [{ cron: "* * * * * *", request: "Go" }] } } },
    {},
    "expected five fields",
  ],
  [{ "superagent.channels": { ".": { people: { user: ["octocat"] } } } }, {}, "expected a channel, a colon and a name"],
  [{ "superagent.channels": { github: { repository: "acme/shop" } } }, {}, "expected the full path of a repository"],
  [{}, { SUPERAGENT_SANDBOX: "no" }, "SUPERAGENT_SANDBOX is wrong"],
  [{}, { SUPERAGENT_MAX_WORKERS: "many" }, "SUPERAGENT_MAX_WORKERS is wrong"],
  [
    {},
    { SUPERAGENT_BASE_URL: "localhost:8080" },
    "SUPERAGENT_BASE_URL is wrong: expected an address that starts with http",
  ],
  [{}, { SUPERAGENT_BASE_URL: "https://me:secret@example.com" }, "no user name or password"],
])("%j with %j is refused by name", (values, env, message) => {
  expect(() => resolveSettings(values, env)).toThrow(message);
});

test("a misspelt worktree setting in a repository's own file is refused by name", async () => {
  const repo = makeRepository({ ".vscode/settings.json": '{ "superagent.worktree.setup": "make" }' });
  const values = await withRepositorySettings({}, await findCheckout(repo), []);
  expect(() => resolveSettings(values, {})).toThrow('There is no setting "superagent.worktree.setup"');
});
