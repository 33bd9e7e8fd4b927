import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ADDS, CALCULATOR, calculator, FIX, RED, suite, TESTS } from "../support/calculator";
import { commandLine, commandLineWithModel } from "../support/cli";
import { call, delta, finish, scripted, serve, stream } from "../support/endpoint";
import { checkoutState, makeRepository, readText, writeFiles } from "../support/repository";

const scripts = (all) => ({ "package.json": JSON.stringify({ scripts: all }) });
const under = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [`${folder}/${path}`, text]));
const withFiles = (files, options) => commandLine({ repo: makeRepository(files), ...options });

test("init saves outside the checkout what it has tried, and the next result is verified by it", async () => {
  const repo = makeRepository({ ...CALCULATOR, [TESTS]: suite(ADDS, RED) });
  const cli = await commandLineWithModel({ worker: scripted({ Work: [FIX, finish("Fixed.")] }) }, { repo });
  const first = await cli.run(["run", "--new", "Work"]);
  expect([first.code, first.stderr]).toEqual([0, expect.stringContaining("`superagent init` finds and tries one")]);

  const state = checkoutState(repo);
  const unasked = await cli.run(["init"]);
  expect([unasked.code, unasked.stderr]).toEqual([
    2,
    expect.stringContaining("Nothing was saved. To save without being asked"),
  ]);
  expect(unasked.stdout).toMatch(
    /Verify: npm test\nTests: 1 passed, 1 failed \(\d+ s.*\n.*already fail.*\n +rounds cents/,
  );
  expect(await cli.json("init", "--yes")).toMatchObject({
    setUp: "",
    verify: "npm test",
    red: ["rounds cents"],
    tests: { passed: 1 },
  });
  expect(checkoutState(repo)).toEqual(state);

  const second = await cli.run(["run", "--new", "Work"]);
  expect([second.code, second.stdout]).toEqual([0, expect.stringContaining("verified. 1 test was already failing")]);
  expect(second.stderr).not.toContain("superagent init");
});

test.each([
  [
    "builds first if the tests need that",
    {
      ...CALCULATOR,
      ...scripts({ build: "cp index.js dist.js", test: "node --test" }),
      [TESTS]: suite(ADDS).replace("index.js", "dist.js"),
    },
    { setUp: "npm run build", verify: "npm test" },
  ],
  [
    "keeps a linter that passes, and drops one that fails",
    { ...CALCULATOR, ...scripts({ test: "node --test", typecheck: "false", lint: "true" }) },
    { verify: "npm test && npm run lint" },
  ],
  [
    "leaves out a linter that rewrites files",
    { ...CALCULATOR, ...scripts({ test: "node --test", lint: "true --write" }) },
    { verify: "npm test" },
  ],
  [
    "reads a manifest with a byte order mark and CRLF",
    { ...CALCULATOR, "package.json": '\ufeff{\r\n"scripts": {"test": "node --test"}\r\n}\r\n' },
    { verify: "npm test" },
  ],
  [
    "gives each of several projects its command",
    { ...under("api", CALCULATOR), ...under("web app", CALCULATOR), ...under("examples/one", CALCULATOR) },
    { verify: { "api/**": "cd ./api && npm test", "web app/**": "cd './web app' && npm test" } },
  ],
  [
    "keeps a command to its own project when another has none that works",
    { ...under("api", CALCULATOR), ...under("web", scripts({ test: "no-such-runner" })) },
    { verify: { "api/**": "cd ./api && npm test" } },
  ],
  [
    "falls back on a CI workflow",
    {
      "index.js": calculator(),
      [TESTS]: suite(ADDS),
      ".github/workflows/broken.yml": "jobs: [*nowhere",
      ".github/workflows/ci.yml":
        "jobs:\n  lint:\n    steps:\n      - run: test -f index.js\n  a:\n    steps:\n      - run: sudo apt install x\n      - run: node --test\n",
    },
    { setUp: "", verify: "node --test" },
  ],
])("init %s", async (_what, files, expected) => {
  expect(await withFiles(files).json("init", "--yes")).toMatchObject(expected);
});

test("init --share keeps the rest of the settings file as it is", async () => {
  const cli = withFiles(CALCULATOR);
  writeFiles(cli.repo, { ".vscode/settings.json": '\ufeff{\r\n\t// Ours\r\n\t"editor.tabSize": 4,\r\n}\r\n' });
  await cli.json("init", "--yes", "--share");
  expect(readText(cli.repo, ".vscode/settings.json")).toMatch(
    /^\ufeff\{\r\n\t\/\/ Ours\r\n\t"editor.tabSize": 4,\r\n\t"superagent.worktree.setUp": "",\r\n\t"superagent.verify": "npm test",?\r\n\}\r\n$/,
  );
});

test("where nothing works, init says what it tried and saves nothing", async () => {
  const cli = withFiles(scripts({ test: "no-such-runner" }));
  const { code, stdout } = await cli.run(["init", "--yes"]);
  expect([code, stdout]).toEqual([2, expect.stringMatching(/exit code 127: npm test[^]*no-such-runner: .*not found/)]);
  expect(existsSync(join(cli.store(), "project.json"))).toBe(false);
});

test("a model may propose commands, and only those that work are saved", async () => {
  const replies = [
    call("propose", { verify: "sh nothing" }),
    call("read", { path: "HACKING" }),
    call("propose", { verify: "sh all" }),
  ];
  const results = [];
  const { url } = await serve(({ messages }, response) => {
    results.push(messages.at(-1).content);
    const [[name, input]] = replies.shift().calls;
    const tool_calls = [
      { index: 0, id: `call_${replies.length}`, function: { name, arguments: JSON.stringify(input) } },
    ];
    stream(response, [delta({ tool_calls }), delta({}, "tool_calls")]);
  });
  const files = { HACKING: "Run sh all.", all: "node --test\n", "index.js": calculator(), [TESTS]: suite(ADDS) };
  const report = await withFiles(files, { env: { SUPERAGENT_BASE_URL: url } }).json("init", "--yes");
  expect([report.verify, report.attempts.map(({ works }) => works)]).toEqual(["sh all", [false, true]]);
  expect(results.slice(1)).toEqual([expect.stringContaining("`sh nothing` exited with"), "Run sh all."]);
});

test("tests that need Docker are one need, which can be settled by its name", async () => {
  const starts = 'test("starts", () => {\n  throw new Error("Cannot connect to the Docker daemon");\n});';
  const cli = withFiles({ ...CALCULATOR, [TESTS]: suite(ADDS, starts) });
  const { code, stdout } = await cli.run(["init", "--yes", "--json"]);
  expect([code, JSON.parse(stdout)]).toMatchObject([
    3,
    { verify: "npm test", need: expect.stringContaining("need Docker") },
  ]);
  expect(await cli.json("needs")).toMatchObject([{ id: "set-up", kind: "setUp", ticket: null }]);
  await cli.json("choose", "set-up", "deny");
  expect(await cli.json("approvals")).toMatchObject([{ id: "without:Docker" }]);
});

test("a run whose checks cannot start exits with 3, and says what to do", async () => {
  const repo = makeRepository({ ...CALCULATOR, ".vscode/settings.json": '{"superagent.verify": "no-such-runner"}' });
  const cli = await commandLineWithModel({ worker: scripted({ Work: [FIX] }) }, { repo });
  const { code, stdout, stderr } = await cli.run(["run", "--new", "Work"]);
  expect([code, stdout + stderr]).toEqual([3, expect.stringMatching(/cannot start[^]*superagent choose set-up allow/)]);
});

test.each([
  [
    "with no sandbox",
    { repo: () => makeRepository(CALCULATOR), env: { SUPERAGENT_SANDBOX: "ask" } },
    "`npm test` was not run",
  ],
  ["with no commit", { repo: () => makeRepository({}) }, "has no commit yet"],
])("init --yes refuses %s", async (_when, { repo, env }, reason) => {
  const { code, stderr } = await commandLine({ repo: repo(), env }).run(["init", "--yes"]);
  expect([code, stderr]).toEqual([2, expect.stringContaining(reason)]);
});
