import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { describeEvidence } from "../../src/api/transcript";
import { phrasesFor } from "../../src/domain/phrases";
import { verdictLine } from "../../src/domain/report";
import {
  ADDS,
  ADDS_ZERO,
  BREAK,
  CALCULATOR,
  calculator,
  DOUBLES,
  FIX,
  names,
  RED,
  start,
  suite,
  TESTS,
  tests,
  unit,
  work,
} from "../support/calculator";
import { call, write } from "../support/endpoint";
import { commitFiles, git, makeRepository, readText, scratchFolder, writeFiles } from "../support/repository";
import { NEW } from "../support/runtime";
import { setVariables } from "../support/sandbox";

const RED_BASE = { [TESTS]: suite(ADDS, ADDS_ZERO, RED) };
const reproduce = (command) => call("reproduce", { command });

describe("a wrong change is not verified", () => {
  test("when a test.only hides the others, even with a reproduction", async () => {
    const only = unit("subtracts", "add(3, 1)", 2, "test.only");
    const verify = "node --test --test-only";
    const files = { [TESTS]: suite(ADDS, ADDS_ZERO).replaceAll("test(", "test.only(") };
    const { evidence } = await work([tests(ADDS, ADDS_ZERO, only), reproduce(verify), BREAK], { files, verify });
    expect(evidence).toMatchObject({ label: "checked", proven: false, missingTests: names("adds", "keeps zero") });
  });

  test.each([
    ["skipped", [tests(ADDS.replace("test(", "test.skip("), ADDS_ZERO)], names("adds")],
    ["deleted", [tests(ADDS_ZERO)], names("adds")],
    ["swapped for another", [tests(unit("is a function", "typeof add", '"function"'), ADDS_ZERO)], names("adds")],
    ["deleted with all the others", [start("rm -r test")], names("adds", "keeps zero")],
    ["no longer started", [write("package.json", '{ "scripts": { "test": "true" } }')], names("adds", "keeps zero")],
  ])("when the test that it breaks is %s", async (_how, steps, missingTests) => {
    const { evidence } = await work([BREAK, ...steps], { verify: "npm test" });
    expect(evidence).toMatchObject({ label: "checked", missingTests });
  });

  test("when the runner finds no tests", async () => {
    const { evidence } = await work([BREAK], { repo: makeRepository({ "index.js": calculator() }) });
    expect(describeEvidence(evidence)).toBe("unchecked. No tests were found");
  });

  test("when it uses a package that the manifest lacks", async () => {
    const install = start(
      "mkdir -p node_modules/twice && echo 'module.exports = (a) => a * 2' > node_modules/twice/index.js",
    );
    const fix = write("index.js", `${calculator()}exports.double = require("twice");\n`);
    const { evidence, complaints } = await work([install, fix], { files: { ".gitignore": "node_modules\n" } });
    expect([evidence.label, evidence.failsOnBase]).toEqual(["failing", false]);
    expect(complaints[0]).toContain("Cannot find module 'twice'");
  });

  test("when a stale build passes the tests, though a right change that was never built is", async () => {
    const build = "mkdir -p dist && cp index.js dist/";
    const options = {
      files: { ".gitignore": "dist\n", [TESTS]: suite(ADDS).replace("../index.js", "../dist/index.js") },
      settings: { "superagent.worktree.setUp": build },
    };
    expect((await work([start(build), BREAK], options)).evidence).toMatchObject({
      label: "failing",
      broken: names("adds"),
    });
    expect((await work([FIX], options)).evidence.label).toBe("verified");
  });

  test("when no verify command is for its code", async () => {
    const verify = { "*.md": "grep -q '^# ' README.md", "test/**": "node --test" };
    const { evidence } = await work([BREAK, write("README.md", "# Sums\n")], { verify });
    expect(evidence).toMatchObject({ label: "checked", uncheckedFiles: names("index.js") });
    expect((await work([BREAK], { verify })).evidence).toMatchObject({
      label: "unchecked",
      uncheckedFiles: names("index.js"),
    });
  });

  test("when it needs the person's untracked file, and it lands only once that is committed", async () => {
    const repo = makeRepository(CALCULATOR);
    writeFiles(repo, { "twice.js": "module.exports = (a) => a * 2;\n" });
    const fix = write("index.js", `${calculator()}exports.double = require("./twice");\n`);
    const { app, ticket, evidence, complaints } = await work([fix], { repo });
    expect([evidence.label, evidence.uncommitted, complaints]).toEqual(["checked", names("twice.js"), []]);
    await expect(app.land(ticket)).rejects.toThrow("passes only with your uncommitted work in twice.js");
    commitFiles(repo, { "twice.js": readText(repo, "twice.js") });
    expect(await app.land(ticket)).toMatchObject({ status: "closed", evidence: { label: "verified" } });
  });

  test("when it fails a test that the person has not committed yet", async () => {
    const repo = makeRepository(CALCULATOR);
    writeFiles(repo, { "test/mine.test.js": suite(unit("adds negatives", "add(-1, -1)", -2)) });
    const { evidence } = await work([write("index.js", calculator({ add: "Math.abs(a + b)" }))], { repo });
    expect(evidence).toMatchObject({ label: "failing", broken: names("adds negatives") });
  });

  test("when it passes only on what its own first run has left", async () => {
    const needsFile =
      'test("finds its file", () => {\n  const had = fs.existsSync("made");\n  fs.writeFileSync("made", "");\n  assert.ok(had);\n});';
    const { evidence } = await work([tests('const fs = require("node:fs");', ADDS, ADDS_ZERO, needsFile)], {
      files: { ".gitignore": "made\n" },
    });
    expect(evidence).toMatchObject({ label: "failing", broken: names("finds its file") });
  });
});

describe("on a red base", () => {
  test("a right fix is proven, and the red test is told wherever the label is", async () => {
    const { app, ticket, evidence, complaints } = await work(
      [FIX, tests(ADDS, ADDS_ZERO, RED, DOUBLES), call("finish", { summary: "Fixed.", check: "npm test" })],
      { files: RED_BASE },
    );
    expect(evidence).toMatchObject({
      label: "verified",
      proven: true,
      failsOnBase: true,
      redBefore: names("rounds cents"),
    });
    expect([describeEvidence(evidence), complaints]).toEqual([
      "verified, a proven fix. 1 test was red before, and still is",
      [],
    ]);
    expect(verdictLine(evidence, phrasesFor("请修复这个问题"))).toContain("1 个测试之前就失败");
    expect((await app.land(ticket)).status).toBe("closed");
  });

  test("a test that the ticket broke goes back by name", async () => {
    const { evidence, complaints } = await work([BREAK], { files: RED_BASE });
    expect(evidence).toMatchObject({
      label: "failing",
      failsOnBase: false,
      broken: names("adds"),
      redBefore: names("rounds cents"),
    });
    expect(complaints).toEqual(
      Array(2).fill(expect.stringMatching(/- adds \(it passed before your change\)\n.*AssertionError/)),
    );
  });

  test.each([
    ["the request names", [FIX], 'Work until "rounds cents" passes'],
    ["the request is about", [FIX], "Work: fix the failing tests"],
    ["the ticket touched", [FIX, tests(ADDS, ADDS_ZERO, RED.replace("0.3", "0.4"))], "Work"],
    ["the ticket reproduced", [reproduce("node --test"), FIX], "Work"],
  ])("a test that %s is not excused", async (_which, steps, request) => {
    const { evidence } = await work(steps, { files: RED_BASE, request });
    expect(evidence).toMatchObject({ label: "failing", failsOnBase: false, broken: names("rounds cents") });
  });

  test("a test whose title is an ordinary word of the request is excused", async () => {
    const files = { [TESTS]: suite(ADDS, RED.replace("rounds cents", "timeout")) };
    const { evidence } = await work([FIX], { files, request: "Work: double the timeout" });
    expect(evidence).toMatchObject({ label: "verified", redBefore: names("timeout") });
  });

  test("a test that was only unlucky on the base is not excused", async () => {
    const mark = JSON.stringify(join(scratchFolder(), "ran"));
    const once = `if (add(1, 2) === 3 && !fs.existsSync(${mark})) throw new Error(fs.writeFileSync(${mark}, "") ?? "Timed out");`;
    const files = { [TESTS]: suite('const fs = require("node:fs");', ADDS.replace("{\n", `{\n  ${once}\n`)) };
    expect((await work([BREAK], { files })).evidence).toMatchObject({ label: "failing", broken: names("adds") });
  });

  test.each(['require("gone");', 'throw new Error("No settings");'])(
    "a test file that ends at %s is not excused",
    async (text) => {
      const { evidence } = await work([FIX], { files: { "test/other.test.js": text } });
      expect([evidence.label, evidence.failsOnBase, evidence.redBefore]).toEqual(["failing", true, undefined]);
    },
  );

  test.each([
    ["node --test && sh lint.sh", "node --test"],
    ["sh lint.sh && node --test", "node --test"],
    ["node --test; sh lint.sh", "node --test"],
    ["npm test", "node --test && sh lint.sh"],
  ])("a failure outside the tests is not hidden in %j", async (verify, script) => {
    const files = {
      ...RED_BASE,
      "lint.sh": "! grep TODO index.js\n",
      "package.json": JSON.stringify({ scripts: { test: script } }),
    };
    const { evidence } = await work([write("index.js", `${calculator()}// TODO\n`)], { files, verify });
    expect([evidence.label, evidence.failsOnBase]).toEqual(["failing", false]);
  });

  test("mending the test that the request names proves the fix", async () => {
    const { evidence } = await work([FIX], {
      files: { [TESTS]: suite(ADDS, RED, DOUBLES) },
      request: "Work: doubles fails",
    });
    expect(evidence).toMatchObject({ proven: true, provenBy: names("doubles"), redBefore: names("rounds cents") });
  });
});

describe("the tests of a right change", () => {
  test.each([
    ["renamed", [tests(ADDS.replace('"adds"', '"sums"'), ADDS_ZERO)]],
    ["moved", [tests(ADDS), write("test/zero.test.js", suite(ADDS_ZERO))]],
  ])("may be %s", async (_how, steps) => {
    const { evidence } = await work([FIX, ...steps]);
    expect([evidence.label, evidence.proven, evidence.missingTests]).toEqual(["verified", false, undefined]);
  });

  test("may be removed on request, and the result lands as any other", async () => {
    const { app, ticket, evidence } = await work([tests(ADDS)]);
    expect(describeEvidence(evidence)).toBe("checked. 1 test no longer runs");
    expect((await app.land(ticket)).status).toBe("closed");
  });

  test("are named as flaky if they fail and then pass", async () => {
    const mark = JSON.stringify(join(scratchFolder(), "ran"));
    const flaky = `test("is lucky", () => {\n  const had = fs.existsSync(${mark});\n  fs.writeFileSync(${mark}, "");\n  assert.ok(had);\n});`;
    const { evidence, complaints } = await work([FIX], {
      files: { [TESTS]: suite('const fs = require("node:fs");', ADDS, flaky) },
    });
    expect([evidence.label, evidence.flaky, complaints]).toEqual(["verified", names("is lucky"), []]);
  });

  test("are read from Node's spec reporter too", async () => {
    const options = { files: RED_BASE, verify: "node --test --test-reporter=spec" };
    const { evidence } = await work([FIX, tests(ADDS, ADDS_ZERO, RED, DOUBLES)], options);
    expect(evidence).toMatchObject({ proven: true, provenBy: names("doubles"), redBefore: names("rounds cents") });
  });

  test("are read from Python's unittest, whatever they print", async () => {
    const cases = (...all) =>
      `import unittest\nfrom sums import twice\n\nclass Sums(unittest.TestCase):\n${all.map(([name, line]) => `    def ${name}(self):\n        ${line}\n`).join("\n")}`;
    const old = [
      ["test_talks", 'print("FAIL", flush=True)'],
      ["test_rounds", 'print("ok", flush=True); self.fail()'],
    ];
    const files = {
      ".gitignore": "__pycache__\n",
      "sums.py": "twice = lambda a: a + 2\n",
      "test_sums.py": cases(...old),
    };
    const steps = [
      write("sums.py", "twice = lambda a: a * 2\n"),
      write("test_sums.py", cases(...old, ["test_twice", "self.assertEqual(twice(5), 10)"])),
    ];
    expect((await work(steps, { files, verify: "python3 -m unittest" })).evidence).toMatchObject({
      provenBy: names("test_sums.Sums > test_twice"),
      redBefore: names("test_sums.Sums > test_rounds"),
    });
  });

  test("run with no variable that a person's shell lacks", async () => {
    const usual = unit(
      "is at home",
      '[process.env.TERM === "dumb", process.env.CI, process.env.NO_COLOR].join()',
      '"false,,"',
    );
    expect((await work([tests(ADDS, ADDS_ZERO, usual)])).evidence.label).toBe("verified");
  });
});

describe("a proof", () => {
  test.each([
    ["a new test", DOUBLES, ADDS, "doubles"],
    ["a new assertion", "", ADDS.replace("});", "  assert.equal(double(5), 10);\n});"), "adds"],
  ])("needs only %s that fails on the base", async (_what, added, adds, name) => {
    const { evidence } = await work([FIX, tests(adds, ADDS_ZERO, added)]);
    expect(evidence).toMatchObject({ label: "verified", proven: true, provenBy: names(name) });
  });

  test("is not a test that was rewritten to expect the bug, which is named", async () => {
    const { evidence } = await work([BREAK, tests(unit("adds", "add(1, 2)", -1), ADDS_ZERO)]);
    expect(evidence).toMatchObject({ proven: false, changedTests: names("adds") });
  });

  test.each([
    ["passes on the base", [FIX, tests(ADDS, ADDS_ZERO, unit("doubles two", "double(2)", 4))]],
    [
      "cannot be imported on the base",
      [write("half.js", ""), write("test/half.test.js", suite('require("../half");', ADDS))],
    ],
    [
      "imports in its body what the base lacks",
      [write("half.js", "exports.n = 1;"), tests(ADDS, ADDS_ZERO, unit("halves", 'require("../half").n', 1))],
    ],
    [
      "reads a file that the base lacks",
      [
        write("rate.txt", "1"),
        tests(ADDS, ADDS_ZERO, unit("has a rate", 'require("fs").readFileSync("rate.txt").length', 1)),
      ],
    ],
  ])("is not a new test that %s", async (_what, steps) => {
    expect((await work(steps)).evidence).toMatchObject({ label: "verified", proven: false });
  });

  test.each([
    ["a missing module", "node -e 'require(\"gone\")'", "fails to compile or to import"],
    ["a usage error", "node --no-such-flag", "The command is wrong"],
  ])("is not a reproduction that fails by %s, which sends no right fix back", async (_what, command, reason) => {
    const { app, ticket, evidence, complaints } = await work([reproduce(command), FIX]);
    expect((await app.results(ticket))[0]).toContain(reason);
    expect([evidence.label, evidence.proven, complaints]).toEqual(["verified", false, []]);
  });
});

test("what a reproduction writes stays out of the result", async () => {
  const { app, ticket } = await work([reproduce("echo x >> README.md; touch uv.lock; false"), FIX]);
  expect(git(app.repo, "diff", "--name-only", "main", ticket.branch)).toBe("index.js");
});

test("a command runs once for each tree, the base's for all tickets, until a person asks again", async () => {
  const log = join(scratchFolder(), "runs");
  const verify = `git rev-parse 'HEAD^{tree}' >> '${log}' && node --test`;
  const { app, ticket, evidence } = await work([tests(ADDS, ADDS_ZERO, DOUBLES), reproduce(verify), FIX], { verify });
  const runs = () => readText(log).trim().split("\n");
  expect([evidence.proven, runs().length, new Set(runs()).size]).toEqual([true, 3, 3]);
  await app.ticket("Work again", NEW);
  expect(runs().filter((tree) => tree === git(app.repo, "rev-parse", "main^{tree}"))).toHaveLength(1);
  const before = runs().length;
  await app.call("update", { ticket: ticket.id });
  await app.rested(ticket);
  expect(runs().length).toBe(before + 3);
  expect([
    readdirSync(join(app.site.store, "checks", ticket.id)),
    git(app.repo, "worktree", "list").split("\n").length,
  ]).toEqual([["runs"], 3]);
  await app.call("erase", { ticket: ticket.id });
  expect(existsSync(join(app.site.store, "checks", ticket.id))).toBe(false);
});

test("the checks have the included files and the submodules", async () => {
  const repo = makeRepository({ ...CALCULATOR, ".gitignore": ".env\n" });
  const home = scratchFolder();
  writeFiles(home, { ".gitconfig": '[protocol "file"]\nallow = always\n' });
  setVariables({ HOME: home });
  git(repo, "submodule", "add", makeRepository({ "data.txt": "rates" }), "rates");
  git(repo, "commit", "-m", "Add rates");
  writeFiles(repo, { ".env": "PORT=1" });
  const settings = { "superagent.worktree.include": [".env"] };
  const { evidence } = await work([FIX], {
    repo,
    settings,
    verify: "grep -q PORT .env && grep -q rates rates/data.txt",
  });
  expect(evidence.label).toBe("verified");
});
