import { describe, expect, test } from "vitest";
import { ADDS, ADDS_ZERO, BREAK, DOUBLES, FIX, names, suite, tests, unit, work } from "../../support/calculator";
import { call, write } from "../../support/endpoint";

const reproduce = (command) => call("reproduce", { command });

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
