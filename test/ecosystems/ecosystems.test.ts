import { exec } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { commandLineWithModel } from "../support/cli";
import { calls, finish, scripted } from "../support/endpoint";
import { git, makeRepository } from "../support/repository";
import { filesOf, PROJECTS } from "./projects";

const CASES = [
  ["adds", "add(1, 2)", 3],
  ["rounds", "add(0, 0)", 1],
];
const NEW_CASE = ["doubles", "twice(5)", 10];
const BROKEN = /1 failing test for you to mend:\n- .*adds.* \(it passed before your change\)/;

const writeAll = (files) => calls(...Object.entries(files).map(([path, content]) => ["write", { path, content }]));
const named = (word) => ({ count: 1, names: [expect.stringContaining(word)] });
const like = (expected) => (typeof expected === "string" ? expected : expect.stringMatching(expected));

test.each(Object.entries(PROJECTS))(
  "%s: init finds the commands, the tests are read by name, and the fix is proven",
  async (_name, project) => {
    const repo = makeRepository({ ...project.files, ...filesOf(project, { add: "a + b", twice: "a + 2" }, CASES) });
    if (project.lock) {
      await promisify(exec)(project.lock, { cwd: repo });
      git(repo, "add", "--all");
      git(repo, "commit", "-m", "Lock");
      git(repo, "clean", "-fdx");
    }
    const attempt = (add) => writeAll(filesOf(project, { add, twice: "a * 2" }, [...CASES, NEW_CASE]));
    const complaints = [];
    const mend = ({ note }) => (complaints.push(note), attempt("a + b"));
    const steps = project.breaksFirst ? [attempt("a - b"), finish("Fixed."), mend] : [attempt("a + b")];
    const worker = scripted({ Work: [...steps, finish("Fixed.")] });
    const PATH = process.env.PATH.split(delimiter)
      .filter((folder) => !project.without || !existsSync(join(folder, project.without)))
      .join(delimiter);
    const cli = await commandLineWithModel({ worker }, { repo, env: { SUPERAGENT_SANDBOX: "on", PATH } });

    expect(await cli.json("init", "--yes")).toMatchObject({
      setUp: like(project.setUp),
      verify: like(project.verify),
      tests: { passed: 1, failed: 1 },
      red: [expect.stringContaining("rounds")],
    });
    const { evidence } = await cli.json("run", "--new", "Work");
    expect(complaints).toEqual(project.breaksFirst ? [expect.stringMatching(BROKEN)] : []);
    expect(evidence).toMatchObject({
      label: "verified",
      proven: true,
      provenBy: named("doubles"),
      redBefore: named("rounds"),
    });
  },
);
