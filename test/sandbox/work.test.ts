import { exec } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { manualClock } from "../support/clock";
import { openWorktree, TICKET } from "../support/device";
import { call, finish, gate, scripted, serveWeb } from "../support/endpoint";
import { startNpmRegistry, startPythonIndex } from "../support/registries";
import { git, makeRepository, readText, scratchFolder, writeFiles } from "../support/repository";
import { NEW, startSuperagent } from "../support/runtime";
import { openSandbox, processesWith, SANDBOX, setVariables } from "../support/sandbox";

const serverOn = (port, word) => `node -e "http.createServer((_, r) => r.end('${word}')).listen(${port})"`;
const get = (port) => `curl -s --retry 30 --retry-connrefused --retry-delay 1 localhost:${port}`;
const USE = 'console.log(require("greeting"))';

test("git can look but not write, and home, mktemp and unix sockets work", async () => {
  const tree = await openSandbox();
  const socket = `node -e "net.createServer().listen(os.tmpdir() + '/s', () => process.exit())"`;
  const { text } = await tree.command(
    `set -e; echo more >> README.md; git diff --stat; git log --format=%s; git status --short; touch ~/a $(mktemp); ${socket}`,
  );
  expect(text).toMatch(/README.md \| 1 \+[^]*\nStart\n M README.md\n\[Exit code 0.\]$/);
  expect((await tree.command("git add .")).outcome).toBe("error");
  expect((await tree.run("search", { pattern: "more" })).text).toBe("README.md:2: more");
  expect((await tree.commit()).files).toMatchObject([{ path: "README.md", change: "modified" }]);
});

test("a dev server answers a second command, and two tickets can use one port", async () => {
  const trees = await Promise.all([openSandbox(), openSandbox()]);
  await trees[0].start(serverOn(3000, "first"));
  await trees[1].command(`${serverOn(3000, "second")} &`);
  const answers = await Promise.all(trees.map(async (tree) => (await tree.command(get(3000))).text));
  expect(answers).toEqual(["first\n[Exit code 0.]", "second\n[Exit code 0.]"]);
  expect((await trees[0].command("curl -s 0.0.0.0:3000")).text).toBe("first\n[Exit code 0.]");
  await trees[1].device.endJobs(TICKET);
  await expect.poll(() => processesWith("cmdline", "r.end('second')")).toEqual([]);
});

test("a local service that was approved once is there in a later sandbox", async () => {
  const { host } = await serveWeb((_request, response) => response.end("mine"));
  const tree = await openSandbox();
  await tree.run("start", { job: "j1", command: `curl -s ${host}`, approvals: [{ kind: "host", subject: host }] });
  await tree.device.waitForJobEnd(TICKET, "j1");
  expect((await tree.run("look", { job: "j1", offset: 0 })).text).toBe("mine\n[Exit code 0.]");
});

test("a Worker's search for node processes does not find its sandbox's, and one that is killed is replaced", async () => {
  const tree = await openSandbox();
  // Process 1 cannot be signalled from inside.
  expect((await tree.command("pgrep -l 'nod[e]'; pgrep -af 'nod[e]' | grep -v '^1 '; echo none")).text).toBe(
    "none\n[Exit code 0.]",
  );
  expect((await tree.command("kill -9 $PPID; sleep 60")).text).toContain("with its sandbox");
  expect((await tree.command("echo again")).text).toBe("again\n[Exit code 0.]");
});

test("the language server runs inside, and goes with it", async () => {
  // With a clock that stands still, the server's start may take as long as a busy machine needs.
  const tree = await openWorktree(undefined, undefined, SANDBOX, { clock: manualClock() });
  expect((await tree.run("write", { path: "a.ts", content: "nothing;" })).text).toContain("Cannot find name 'nothing'");
  const servers = () =>
    processesWith("environ", `homes/${TICKET}`).filter((pid) => processesWith("cmdline", "tsserver.js").includes(pid));
  expect(servers()).toHaveLength(1);
  await tree.commit();
  await expect.poll(servers).toEqual([]);
});

test("npm installs from the person's registry, with no approval, through a cache that tickets share", async () => {
  const registry = await startNpmRegistry();
  setVariables({ npm_config_registry: registry.url });
  const command = `npm install --no-audit greeting >/dev/null && node -e '${USE}'`;
  const app = await startSuperagent({
    repo: makeRepository({ "package.json": "{}" }),
    settings: SANDBOX,
    worker: scripted({ Work: [call("start", { command })] }),
  });
  for (const text of ["Work", "Work again"])
    expect((await app.results(await app.ticket(text, NEW)))[0]).toBe("hello\n[Exit code 0.]");
  expect(registry.seen.filter(({ url }) => url.endsWith(".tgz"))).toHaveLength(1);
});

test("uv and pip install from the person's index, whose files are on another host", async () => {
  const { url } = await startPythonIndex();
  setVariables({ UV_DEFAULT_INDEX: `${url}/simple`, PIP_INDEX_URL: `${url}/simple` });
  const tree = await openSandbox({
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\ndependencies = ["greeting"]\n',
  });
  const use = "python3 -c 'import greeting; print(greeting.WORD)'";
  expect((await tree.command(`uv run -q --no-python-downloads ${use}`)).text).toBe("hello\n[Exit code 0.]");
  const locked = await openSandbox(
    Object.fromEntries(["pyproject.toml", "uv.lock"].map((name) => [name, readText(tree.path, name)])),
  );
  expect((await locked.command(`uv run -q --frozen --no-python-downloads ${use}`)).text).toBe("hello\n[Exit code 0.]");
  const pip = "python3 -m venv v && . v/bin/activate && pip -qq install --disable-pip-version-check greeting";
  expect((await tree.command(`${pip} && ${use}`)).text).toBe("hello\n[Exit code 0.]");
});

test("six tickets install and test at once in a pnpm workspace", async () => {
  const registry = await startNpmRegistry();
  setVariables({ npm_config_registry: registry.url });
  const manifest = (name, dependencies, more) => JSON.stringify({ name, version: "1.0.0", dependencies, ...more });
  const repo = makeRepository({
    ".gitignore": "node_modules\n",
    "package.json": "{}",
    "pnpm-workspace.yaml": "packages: [lib, app]",
    "lib/package.json": manifest("lib", { greeting: "1.0.0" }),
    "lib/index.js": 'module.exports = require("greeting");',
    "app/package.json": manifest("app", { lib: "workspace:*" }, { scripts: { test: "node test.js" } }),
  });
  const env = {
    ...process.env,
    XDG_CACHE_HOME: scratchFolder(),
    XDG_DATA_HOME: scratchFolder(),
    npm_config_update_notifier: "false",
  };
  await promisify(exec)("pnpm install --lockfile-only", { cwd: repo, env });
  writeFiles(repo, { "app/test.js": 'console.log("word:", require("lib"), require("./mine"))' });
  const together = gate();
  let arrived = 0;
  const app = await startSuperagent({
    repo,
    settings: { ...SANDBOX, "superagent.sandbox.readable": [resolve("node_modules/pnpm")] },
    worker: scripted({
      Work: [
        ({ trigger }) => call("write", { path: "app/mine.json", content: `"${trigger}"` }),
        () => (
          ++arrived === 6 && together.open(),
          together.passed.then(() => call("start", { command: "pnpm -r test", wait: 300 }))
        ),
        ({ results }) => finish(/word: .*/.exec(results[1])?.[0] ?? results[1]),
      ],
    }),
  });
  const tickets = await Promise.all(Array.from({ length: 6 }, () => app.ticket("Work", NEW)));
  expect((await app.said("result")).sort()).toEqual([1, 2, 3, 4, 5, 6].map((n) => `word: hello T${n}`));
  for (const { branch } of tickets)
    expect(git(repo, "diff", "--name-only", `${branch}~`, branch)).toBe("app/mine.json");
  expect([existsSync(join(repo, "node_modules")), readdirSync(join(app.paths.store, "cache"))]).toEqual([
    false,
    expect.arrayContaining(["pnpm-store"]),
  ]);
});
