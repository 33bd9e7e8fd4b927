import { join } from "node:path";
import { expect, test } from "vitest";
import { GitObjects } from "../../../src/adapters/git/objects";
import { commitFiles, git, makeRepository } from "../../support/repository";

test("an answer is kept for a commit's id but not for a branch, and does not hide that the commit was pruned", async () => {
  const repo = makeRepository();
  const objects = new GitObjects(join(repo, ".git"));
  const first = await objects.resolveTree("main");
  commitFiles(repo, { "new.txt": "new" });
  const [commit, tree] = ["main", "main^{tree}"].map((name) => git(repo, "rev-parse", name));
  expect([await objects.resolveTree("main"), await objects.resolveTree(commit)]).toEqual([tree, tree]);
  expect(await objects.hasObject(commit)).toBe(true);

  git(repo, "reset", "--hard", "HEAD~");
  git(repo, "reflog", "expire", "--expire=now", "--all");
  git(repo, "prune");
  expect([await objects.resolveTree("main"), await objects.resolveTree(commit)]).toEqual([first, tree]);
  expect(await objects.hasObject(commit)).toBe(false);
});
