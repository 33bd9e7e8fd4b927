import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { describeEvidence } from "../../../src/client/text/transcript";
import { choosePhrases } from "../../../src/domain/replies/phrases";
import { formatVerdictLine } from "../../../src/domain/replies/result-markdown";
import {
  ADDS,
  ADDS_ZERO,
  BREAK,
  calculator,
  CALCULATOR,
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
} from "../../support/calculator";
import { call, write } from "../../support/endpoint";
import { commitFiles, makeRepository, readText, scratchFolder, writeFiles } from "../../support/repository";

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
      "verified, a proven fix. 1 test was already failing",
      [],
    ]);
    expect(formatVerdictLine({ evidence }, choosePhrases("请修复这个问题"))).toContain("1 个测试原本就失败");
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

  test("run with no variable that a person's shell lacks", async () => {
    const usual = unit(
      "is at home",
      '[process.env.TERM === "dumb", process.env.CI, process.env.NO_COLOR].join()',
      '"false,,"',
    );
    expect((await work([tests(ADDS, ADDS_ZERO, usual)])).evidence.label).toBe("verified");
  });
});
