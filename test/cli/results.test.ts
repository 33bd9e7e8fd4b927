import { execFileSync } from "node:child_process";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { commandLineWithModel } from "../support/cli";
import { finish, scripted, write } from "../support/endpoint";
import { commitFiles, git, makeRepository, readText, scratchFolder, writeFiles } from "../support/repository";

const worker = scripted({
  Red: [write("door.txt", "red\r\n"), finish("It is red.")],
  Blue: [write("door.txt", "blue\n"), finish("It is blue.")],
});
const repository = () => makeRepository({ ".vscode/settings.json": '{ "superagent.verify": "cat door.txt" }' });

test("from run to merged: evidence, diff, conflicts, going back, merge and discard", async () => {
  const cli = await commandLineWithModel({ worker }, { repo: repository() });
  expect((await cli.run(["run", "--new", "Red"])).stdout).toContain(
    "The result is verified.\n  verify passed: cat door.txt",
  );
  const blue = await cli.json("run", "--new", "Blue");
  const [red] = await cli.json("tickets");
  expect(await cli.json("conflicts")).toEqual([{ tickets: [red.id, blue.id], files: ["door.txt"] }]);

  const copy = repository();
  execFileSync("git", ["apply", "--whitespace=nowarn"], { cwd: copy, input: (await cli.run(["diff", red.id])).stdout });
  expect(readText(copy, "door.txt")).toBe("red\r\n");

  await cli.json("run", "--ticket", red.id, "Blue");
  await cli.json("back", red.id, "1");
  expect((await cli.json("results", red.id)).map(({ evidence }) => evidence.checks[0].text)).toEqual([
    "red",
    "blue",
    "red",
  ]);

  expect((await cli.run(["merge", red.id, "--apply", "--repo", red.worktree])).stderr).toContain(
    "a ticket's own worktree",
  );
  commitFiles(cli.repo, { "other.txt": "moved" });
  const { code, stdout, stderr } = await cli.run(["merge", red.id, "--squash", "-m", "Paint it"]);
  expect([code, stdout, stderr]).toEqual([
    0,
    expect.stringContaining("squashed into main"),
    expect.stringContaining("checking it again"),
  ]);
  expect(git(cli.repo, "show", "--format=%an %s", "--name-only")).toBe("Test Paint it\n\ndoor.txt");
  expect((await cli.run(["merge", red.id])).code).toBe(2);

  expect(await cli.json("clean", "--all")).toEqual({ tickets: [blue.id], cache: false });
  expect(await cli.json("discard", blue.id)).toMatchObject({ status: "closed", closure: { how: "discarded" } });
  expect([await cli.json("needs"), git(cli.repo, "branch")]).toEqual([[], "* main"]);
});

test("run attaches files, and a result whose checks fail is no success", async () => {
  const cli = await commandLineWithModel(
    { worker: scripted({ Work: [write("other.txt", "")] }) },
    { repo: repository() },
  );
  expect(await cli.run(["run", "Work", "--attach", "missing.png"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("missing.png cannot be attached"),
  });
  commitFiles(cli.repo, {
    "door.txt": "white",
    ".vscode/settings.json": '{ "superagent.verify": "test ! -e other.txt" }',
  });
  const { code, stdout } = await cli.run(["run", "Work", "--attach", "door.txt"]);
  expect([code, stdout]).toEqual([1, expect.stringContaining("The result is failing.")]);
  expect(cli.requests.worker[0].messages[1].content).toContain("door.txt\n```\nwhite");
});

test.skipIf(process.platform === "win32")(
  "a merge that is killed in a hook is taken back by the next, and staged work stays",
  async () => {
    const cli = await commandLineWithModel({ worker }, { repo: repository() });
    const { id } = await cli.json("run", "--new", "Red");
    const [started, go] = ["started", "go"].map((name) => join(scratchFolder(), name));
    const hook = join(cli.repo, ".git/hooks/pre-commit");
    writeFileSync(
      hook,
      `#!/bin/sh\ntouch '${started}'; until test -e '${go}'; do sleep 0.05; done; rm '${go}'; exit 1`,
      { mode: 0o755 },
    );
    writeFiles(cli.repo, { "mine.txt": "staged" });
    git(cli.repo, "add", "mine.txt");
    const merging = cli.start(["merge", id]);
    await expect.poll(() => existsSync(started)).toBe(true);
    await merging.kill();
    writeFileSync(go, "");
    await expect.poll(() => existsSync(go)).toBe(false);
    rmSync(hook);
    await cli.json("merge", id);
    expect([git(cli.repo, "status", "--short"), git(cli.repo, "diff", "--name-only", "HEAD^", "HEAD")]).toEqual([
      "A  mine.txt",
      "door.txt",
    ]);
  },
);
