import { join } from "node:path";
import { expect, test } from "vitest";
import { ADDS, FIX, RED, start, suite, TESTS, work } from "../../support/calculator";
import { write } from "../../support/endpoint";
import { readText, scratchFolder } from "../../support/repository";
import { NEW } from "../../support/runtime";

test("a command that cannot start is one need for all tickets, and they go on once it is mended", async () => {
  const { app, outcome, ticket, complaints } = await work([FIX], { verify: "no-such-runner" });
  const other = await app.ticket("Work too", NEW);
  expect([ticket.status, other.status, complaints, outcome.need.id]).toEqual(["waiting", "waiting", [], "set-up"]);
  expect((await app.needs()).map(({ text }) => text)).toEqual([
    expect.stringMatching(/`no-such-runner` cannot start.*superagent init.*not found/),
  ]);

  const calls = app.requests.worker.length;
  const asked = [ticket.setUpDecision, other.setUpDecision];
  await app.restart();
  await expect
    .poll(async () =>
      (await app.list("tickets")).map(({ setUpDecision }, index) => ![null, asked[index]].includes(setUpDecision)),
    )
    .toEqual([true, true]);
  app.setUp({ "superagent.verify": "node --test" });
  await app.call("choose", { need: "set-up", choice: "allow" });
  await expect
    .poll(async () => (await app.list("tickets")).map(({ evidence }) => evidence?.label))
    .toEqual(["verified", "verified"]);
  expect([await app.needs(), app.requests.worker.length]).toEqual([[], calls]);
});

test("going on without it delivers the result unchecked", async () => {
  const { app, outcome } = await work([FIX], { verify: "no-such-runner" });
  expect((await app.choose(outcome, "deny")).tickets[0]).toMatchObject({
    status: "done",
    evidence: { label: "unchecked" },
  });
});

test.each([
  ["its command", [start("rm check.sh")], {}],
  ["its set-up", [write("build.sh", "exit 2")], { "superagent.worktree.setUp": "sh build.sh" }],
])("a ticket that breaks %s itself is failing", async (_what, steps, settings) => {
  const files = { "check.sh": "true\n", "build.sh": "true\n" };
  const { evidence, complaints } = await work(steps, { files, settings, verify: "bash check.sh" });
  expect([evidence.label, evidence.failsOnBase, complaints.length]).toEqual(["failing", false, 2]);
});

test("a set-up that fails on the base too is a need only if the checks cannot do without it", async () => {
  const settings = { "superagent.worktree.setUp": "echo no disk; exit 7" };
  expect((await work([FIX], { settings })).evidence.label).toBe("verified");
  expect((await work([FIX], { settings, verify: "test -e built" })).outcome.need.text).toMatch(
    /set-up command .* fails.*no disk/,
  );
});

test("tests that need a database are one need that names it, and doing without is remembered", async () => {
  const saves = 'test("saves", () => {\n  throw new Error("connect ECONNREFUSED 127.0.0.1:5432");\n});';
  const { app, outcome } = await work([FIX], { files: { [TESTS]: suite(ADDS, saves) } });
  expect(outcome.need.text).toContain("need PostgreSQL (localhost:5432)");
  const [ticket] = (await app.choose(outcome, "deny")).tickets;
  expect(ticket.evidence).toMatchObject({ label: "verified", redBefore: { names: ["saves"] } });
  expect((await app.ticket("Work again", NEW)).status).toBe("done");
});

test("a passing test that prints a refused connection is no need", async () => {
  const logs = 'test("retries", () => console.log("connect ECONNREFUSED 127.0.0.1:5432"));';
  expect((await work([FIX], { files: { [TESTS]: suite(ADDS, RED, logs) } })).evidence.label).toBe("verified");
});

test("with no verify command, the Worker is told the likely one", async () => {
  const { app } = await work([FIX], { verify: "" });
  expect(JSON.stringify(app.requests.worker[0])).toContain("Its tests probably run with `npm test`.");
});

test("the Worker's set-up runs again after it edits a manifest, and only then", async () => {
  const log = join(scratchFolder(), "set-ups");
  const steps = [start("true"), FIX, start("true"), write("package.json", '{ "name": "sums" }'), start("true")];
  await work(steps, {
    verify: "",
    settings: { "superagent.worktree.setUp": `grep -o 'calculator\\|sums' package.json >> '${log}'` },
  });
  expect(readText(log)).toBe("calculator\nsums\n");
});
