import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findChangedHookFiles } from "../../../src/adapters/git/hook-files";
import { findCheckout } from "../../../src/adapters/git/checkout";
import { loadConfiguration } from "../../../src/client/command-line/load-configuration";
import { describeRemarks } from "../../../src/client/text/result-lines";
import { commandLine } from "../../support/cli";
import { call, write } from "../../support/endpoint";
import { commitFiles, git, makeRepository, readText, scratchFolder, writeFiles } from "../../support/repository";
import { NEW } from "../../support/runtime";
import { hook, openShop } from "./fixtures";

const SETTINGS = ".vscode/settings.json";

test("a result names its changes to hooks, settings, tasks, workflows, specialists and instructions", async () => {
  const files = [
    ".husky/pre-commit",
    SETTINGS,
    ".vscode/tasks.json",
    ".github/workflows/ci.yml",
    ".superagent/specialists/docs.md",
    "web/AGENTS.md",
  ];
  const app = await openShop({ scripts: { All: [...files, "plain.txt"].map((path) => write(path, "{}")) } });
  const [result] = await app.call("results", { ticket: (await app.ticket("All", NEW)).id });
  expect(describeRemarks(result).filter((line) => line.startsWith("  "))).toEqual(files.map((path) => `  ${path}`));
});

test.each(["squashed", "applied"])(
  "a hook that a ticket changed needs a yes of its own before it is %s",
  async (how) => {
    const ran = join(scratchFolder(), "ran");
    const app = await openShop({
      scripts: { Hook: [call("edit", { path: "tools/git/pre-commit", old: "true", new: `touch '${ran}'` })] },
    });
    hook(app.repo, "tools/git/pre-commit", "true");
    commitFiles(app.repo, { "tools/git/pre-commit": readText(app.repo, "tools/git/pre-commit") });
    git(app.repo, "config", "core.hooksPath", "tools/git");
    const ticket = await app.ticket("Hook", NEW);
    expect(ticket.evidence.changedHooks.names).toEqual(["tools/git/pre-commit"]);
    await expect(app.land(ticket, how, { force: true })).rejects.toThrow(/changes tools.git.pre-commit.*--allow-hooks/);
    expect([existsSync(ran), git(app.repo, "status", "--short")]).toEqual([false, ""]);
    await app.land(ticket, how, { allowHooks: true });
    expect(existsSync(ran)).toBe(how === "squashed");
  },
);

test.skipIf(process.platform === "win32")(
  "hook files include what a hook links to, names or reads, and no other",
  async () => {
    const manifest = (more) =>
      JSON.stringify({ scripts: { lint: "eslint && node tools/lint.js", start: "node src/app.js" }, ...more });
    const root = makeRepository({
      "web/package.json": manifest(),
      "web/tools/lint.js": 'require("./rules")',
      "ci/before.sh": '# See README.md\n(cd web && npm run -s lint)\n. "$(dirname "$0")/common.sh"\nmake check',
      "ci/common.sh": "./ci/deeper.sh",
      Makefile: "app: src/main.c\n\tcc src/main.c\ncheck: style\nstyle:\n\tsh ci/style.sh",
      ".pre-commit-config.yaml": "exclude: src/gen.py\nentry: ci/entry.py",
    });
    const changed = (paths, after) =>
      findChangedHookFiles(
        { root, commonDir: join(root, ".git") },
        { readFile: async (side) => manifest(side === "to" && after) },
        { from: "from", to: "to", files: paths.map((path) => ({ path })) },
      );
    const scripts = ["before.sh", "common.sh", "deeper.sh", "style.sh", "entry.py"].map((name) => `ci/${name}`);
    const hooks = [
      ...scripts,
      "web/tools/lint.js",
      "web/tools/rules.js",
      "web/eslint.config.js",
      "Makefile",
      "lefthook.yml",
    ];
    const others = [
      "README.md",
      "web/src/app.js",
      "src/main.c",
      "src/gen.py",
      "src/hooks/use-cart.js",
      "vite.config.js",
      "web/package.json",
    ];
    expect(await changed(hooks)).toEqual([]);
    symlinkSync("../../ci/before.sh", join(root, ".git/hooks/pre-commit"));
    expect(await changed([...hooks, ...others], { version: "2.0.0" })).toEqual(hooks);
    for (const after of [{ "lint-staged": { "*": "sh x" } }, { scripts: { lint: "sh x" } }])
      expect(await changed(["web/package.json"], after)).toEqual(["web/package.json"]);
  },
);

test("a discarded ticket's settings do not hold up the same values of the person's own", async () => {
  const mine = '{ "superagent.verify": "npm test" }';
  const app = await openShop({ scripts: { Copy: [write(SETTINGS, mine)] } });
  await app.discard(await app.ticket("Copy", NEW));
  writeFiles(app.repo, { [SETTINGS]: mine });
  expect((await loadConfiguration({}, await findCheckout(app.repo))).device.verify).toEqual({ "**": "npm test" });
});

test("settings that a ticket changed land as files, and take effect only after a yes, however they arrive", async () => {
  const wider = {
    "superagent.verify": "true",
    "superagent.worktree.include": [".env"],
    "superagent.worktree.setUp": "",
  };
  const app = await openShop({
    files: { [SETTINGS]: '{ "superagent.worktree.setUp": "echo mine" }' },
    scripts: { Widen: [call("read", { path: SETTINGS }), write(SETTINGS, JSON.stringify(wider))] },
  });
  const config = join(scratchFolder(), "config.json");
  writeFiles(join(config, ".."), { "config.json": '{ "superagent.verify": "npm test" }' });
  const inEffect = async () => (await loadConfiguration({ config }, await findCheckout(app.repo))).device;
  const mine = { verify: { "**": "npm test" }, include: [], setUp: "echo mine" };
  const ticket = await app.ticket("Widen", NEW);

  git(app.repo, "merge", ticket.branch);
  expect(await inEffect()).toMatchObject(mine);
  git(app.repo, "reset", "--hard", "HEAD^");
  await app.land(ticket);
  expect([JSON.parse(readText(app.repo, SETTINGS)), app.notes]).toEqual([
    wider,
    [expect.stringContaining("no effect until")],
  ]);
  const cli = commandLine({ repo: app.repo, home: app.home });
  expect(await cli.json("allow-settings")).toMatchObject({ allowed: false, settings: { length: 3 } });
  expect(await inEffect()).toMatchObject(mine);
  await cli.json("allow-settings", "--yes");
  expect(await inEffect()).toMatchObject({ verify: { "**": "true" }, include: [".env"], setUp: "" });
});
