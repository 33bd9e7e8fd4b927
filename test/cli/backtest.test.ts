import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scriptedAgent } from "../support/agents";
import {
  ADDS,
  ADDS_ZERO,
  calculator,
  CALCULATOR,
  DOUBLES,
  FIX,
  start,
  suite,
  TESTS,
  unit,
} from "../support/calculator";
import { commandLineWithModel } from "../support/cli";
import { finish, scripted, write } from "../support/endpoint";
import { checkoutState, git, makeRepository, writeFiles } from "../support/repository";

const NUMBERS = unit("adds digits as numbers", 'add("1", "2")', 3);
const HISTORY = {
  "Fix doubling": { "index.js": calculator({ double: "a * 2" }), [TESTS]: suite(ADDS, ADDS_ZERO, DOUBLES) },
  "Reword the README": { "README.md": "# Sums\n" },
  "Tidy up": { "index.js": calculator({ double: "2 * a" }), [TESTS]: suite(ADDS, DOUBLES) },
  "Add digits as numbers": {
    "index.js": calculator({ add: "+a + +b", double: "2 * a" }),
    [TESTS]: suite(ADDS, DOUBLES, NUMBERS),
  },
};

async function withHistory(worker, history = HISTORY) {
  const repo = makeRepository({ ...CALCULATOR, ".vscode/settings.json": '{"superagent.verify": "node --test"}' });
  for (const [message, files] of Object.entries(history)) {
    writeFiles(repo, files);
    git(repo, "commit", "-am", message);
  }
  return commandLineWithModel({ worker }, { repo });
}

test("with the real changes, a backtest tests the labels alone, and says what it left out", async () => {
  const cli = await withHistory();
  const { models, runs, leftOut } = await cli.json("backtest", "--reference");
  expect(models).toMatchObject([
    { model: "reference", commits: 2, labelRight: 2, proven: 2, falseVerified: 0, costUsd: 0 },
  ]);
  expect(runs.map(({ subject, withoutFix }) => `${subject}: ${withoutFix}`)).toEqual([
    "Add digits as numbers: failing",
    "Fix doubling: failing",
  ]);
  expect([leftOut, cli.requests.worker]).toEqual([{ noTests: 1, passedBefore: 1, failsAfter: 0, cannotRun: 0 }, []]);
});

test("a model gets each message in a clone that ends before the commit, is judged by its tests, and leaves nothing", async () => {
  const seen = [];
  const look = start("git cat-file --batch-all-objects --batch | grep -ac 'Fix doubling'");
  const cli = await withHistory(
    scripted({
      "Fix doubling": [look, ({ results }) => (seen.push(results[0]), FIX), finish("Fixed.")],
      "Add digits": [write("index.js", `// Takes digits.\n${calculator({ double: "2 * a" })}`), finish("Fixed.")],
    }),
  );
  const state = checkoutState(cli.repo);
  const unasked = await cli.run(["backtest", "--commits", "2"]);
  expect([unasked.code, unasked.stderr, cli.requests.worker]).toEqual([
    2,
    expect.stringMatching(/2 tickets.*\$20.00.*--yes/),
    [],
  ]);

  const { models, runs } = await cli.json("backtest", "--commits", "2", "--yes", "--model", "deepseek-flash");
  expect(models).toMatchObject([{ model: "deepseek-flash", commits: 2, solved: 1, labelRight: 1, falseVerified: 1 }]);
  expect([runs.map(({ solved }) => solved), models[0].costUsd > 0, seen]).toEqual([
    [false, true],
    true,
    [expect.stringMatching(/^0\n/)],
  ]);
  expect(new Set(cli.requests.worker.map(({ model }) => model))).toEqual(new Set(["deepseek-flash"]));
  expect([
    await cli.json("tickets"),
    readdirSync(join(cli.store(), "checks")),
    git(cli.repo, "branch"),
    checkoutState(cli.repo),
  ]).toEqual([[], [], "* main", state]);
});

test("agents and our Worker are compared side by side, whatever the default, and tickets name their agent", async () => {
  const cli = await withHistory(() => finish("It is right as it is."), { "Fix doubling": HISTORY["Fix doubling"] });
  const fixer = scriptedAgent({
    "": [{ run: "sed -i 's/a + 2/a * 2/' index.js; echo x >> README.md" }, { say: "Fixed." }],
  });
  const settings = { "superagent.agents": { fixer }, "superagent.defaultAgent": "fixer" };
  writeFiles(cli.home, { "settings.json": JSON.stringify(settings) });
  const compare = (...names) => cli.run(["backtest", "--yes", ...names.flatMap((name) => ["--agent", name])]);
  expect(await compare("fixer", "typo")).toMatchObject({ code: 2, stderr: expect.stringContaining('no agent "typo"') });
  expect((await compare("fixer", "superagent")).stdout).toMatch(
    /^fixer {7}Solved: 1 of 1 {2}Cost: .* s\.\nsuperagent {2}Solved: 0 of 1 {2}Cost: \S*\d.* s\.\n/,
  );

  const { stdout, stderr } = await cli.run(["run", "--new", "Add a line"]);
  expect(stdout + stderr).toMatch(/sent to the agent fixer[^]*execute sed -i/);
  const [{ id, agent }] = await cli.json("tickets");
  expect(agent).toBe("fixer");
  expect((await cli.run(["tickets"])).stdout).toMatch(/AGENT[^]*done +fixer/);
  expect((await cli.run(["show", id])).stdout).toContain("Agent\n  fixer");
  expect(await cli.json("resume", id, "--agent", "superagent")).toMatchObject({ status: "queued", agent: null });
});

test.each([
  [["--commits", "many"], "--commits must be a whole number"],
  [["--reference"], "Run `superagent init`"],
])("backtest %j in a repository that is not set up is refused", async (args, reason) => {
  const { code, stderr } = await (await commandLineWithModel()).run(["backtest", ...args]);
  expect([code, stderr]).toEqual([2, expect.stringContaining(reason)]);
});

test("a past commit that mends one test and breaks another is left out", async () => {
  const files = { ...HISTORY["Fix doubling"], "index.js": calculator({ add: "a - b", double: "a * 2" }) };
  const cli = await withHistory(undefined, { "Fix doubling": files });
  const { stdout } = await cli.run(["backtest", "--reference", "--json"]);
  expect(JSON.parse(stdout)).toMatchObject({ runs: [], leftOut: { failsAfter: 1 } });
});
