import { execFile } from "node:child_process";
import { readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { never, TICKET } from "../support/device";
import { call, finish, scripted, write } from "../support/endpoint";
import { startNpmRegistry } from "../support/registries";
import { commitFiles, git, makeRepository, readText, scratchFolder } from "../support/repository";
import { NEW, startSuperagent } from "../support/runtime";
import { openSandbox, processesWith, SANDBOX, setVariables } from "../support/sandbox";

async function makeNpmProject(manifest, files = {}) {
  setVariables({ npm_config_registry: (await startNpmRegistry()).url });
  const packageJson = JSON.stringify({ dependencies: { greeting: "1.0.0" }, ...manifest });
  const repo = makeRepository({ ".gitignore": "node_modules\n", "package.json": packageJson, ...files });
  const args = ["install", "--package-lock-only", "--ignore-scripts", "--no-audit", "--cache", scratchFolder()];
  await promisify(execFile)("npm", args, { cwd: repo });
  commitFiles(repo, { "package-lock.json": readText(repo, "package-lock.json") });
  return repo;
}

test("packages are unpacked once, install scripts see each tree's own files, and no Worker changes another's copy", async () => {
  const scripts = { postinstall: "cat schema >> node_modules/made", prepare: "echo prepared >> node_modules/made" };
  const app = await startSuperagent({
    repo: await makeNpmProject({ scripts }, { schema: "old\n" }),
    settings: { ...SANDBOX, "superagent.verify": "cat node_modules/made node_modules/greeting/index.js" },
    worker: scripted({
      Tamper: [
        call("start", { command: "echo tampered > node_modules/greeting/index.js" }),
        write("schema", "new\n"),
        finish("Done."),
      ],
    }),
  });
  const ticket = await app.ticket("Tamper", NEW);
  const checks = (await app.session(ticket)).filter(({ kind }) => kind === "checked").map(({ text }) => text);
  expect(checks).toEqual(["old", "new"].map((schema) => `${schema}\nprepared\nmodule.exports = "hello";`));
  expect(readText(ticket.worktree, "node_modules/made")).toBe("old\nprepared\n");
  expect(readText(app.paths.store, "output", ticket.id, "set-up.log")).toContain("rebuilt dependencies");
  expect(readdirSync(join(app.paths.store, "check-cache/installs"))).toHaveLength(1);
});

test("no template is taken from a ticket's own manifest, and no packages are copied through a link", async () => {
  const repo = await makeNpmProject({});
  const { device, path, run } = await openSandbox({}, repo);
  await run("write", { path: "package.json", content: '{ "dependencies": { "greeting": "^1" } }' });
  await run("start", { job: "set-up", command: "npm ci" });
  await device.waitForJobEnd(TICKET, "set-up");
  expect((await run("look", { job: "set-up", offset: 0 })).outcome).toBe("ok");
  const store = join(path, "../..");
  expect(readdirSync(store)).not.toContain("check-cache");

  await device.endJobs(TICKET);
  await device.prepare(TICKET, null, never);
  git(path, "checkout", "package.json");
  git(path, "clean", "-fdx");
  const outside = scratchFolder();
  symlinkSync(outside, join(path, "node_modules"));
  await run("start", { job: "set-up", command: "npm ci" });
  expect([readdirSync(outside), readText(path, "node_modules/greeting/index.js")]).toEqual([
    [],
    'module.exports = "hello";',
  ]);
});

test("a runaway that a finished command has left behind is ended inside the sandbox, which goes on", async () => {
  const { command } = await openSandbox({ "a.txt": "" }, undefined, { "superagent.machine.commandProcesses": 10 });
  const seconds = `300.${process.pid}`;
  const { text } = await command(`for i in $(seq 15); do sleep ${seconds} & done`);
  await expect.poll(() => processesWith("cmdline", seconds)).toEqual([]);
  const later = await command("echo alive");
  expect(later.text).toMatch(/^alive/);
  expect(text + later.text).toMatch(/Job j1: \[Superagent ended a command because it had \d+ processes/);
});
