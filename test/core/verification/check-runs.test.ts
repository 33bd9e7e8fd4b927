import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { CommandMonitor } from "../../../src/adapters/machine/command-monitor";
import { ADDS, ADDS_ZERO, CALCULATOR, DOUBLES, FIX, tests, work } from "../../support/calculator";
import { call, write } from "../../support/endpoint";
import { git, makeRepository, readText, scratchFolder, writeFiles } from "../../support/repository";
import { NEW } from "../../support/runtime";
import { setVariables } from "../../support/sandbox";

const reproduce = (command) => call("reproduce", { command });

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
    readdirSync(join(app.paths.store, "checks", ticket.id)),
    git(app.repo, "worktree", "list").split("\n").length,
  ]).toEqual([["runs"], 3]);
  await app.call("erase", { ticket: ticket.id });
  expect(existsSync(join(app.paths.store, "checks", ticket.id))).toBe(false);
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

test("a killed run neither vouches for the base's tests nor reproduces a bug", async () => {
  const killedUnlessFixed = "test -e fixed || exit 137";
  const { app, ticket, evidence } = await work([reproduce(killedUnlessFixed), write("fixed", ""), tests(ADDS)], {
    verify: `${killedUnlessFixed}; node --test`,
  });
  expect((await app.results(ticket))[0]).toContain("It was killed, so it reproduces nothing.");
  expect(evidence).toMatchObject({ label: "checked", proven: false });
});

test("a check that is ended because the whole machine ran short runs once more", async () => {
  const add = vi.spyOn(CommandMonitor.prototype, "add");
  onTestFinished(() => add.mockRestore());
  add.mockImplementationOnce(({ onRunaway }) => onRunaway({ resource: "memory", used: 2e9 }));
  const { evidence, complaints } = await work([FIX]);
  expect([evidence.label, complaints]).toEqual(["verified", []]);
});
