import { join } from "node:path";
import { commitFiles, git, scratchFolder } from "../repository";

/** Gives a repository a real remote, and a colleague who has a clone of it. */
export function addRemote(repo) {
  const bare = join(scratchFolder(), "shop.git");
  git(repo, "clone", "--bare", ".", bare);
  git(bare, "config", "receive.denyNonFastForwards", "true");
  git(repo, "remote", "add", "origin", bare);
  return {
    bare,
    head: (branch) => git(bare, "rev-parse", `refs/heads/${branch}`),
    file: (branch, path) => git(bare, "show", `${branch}:${path}`),
    files: (branch) => git(bare, "ls-tree", "-r", "--name-only", branch).split("\n"),
    subjects: (branch) => git(bare, "log", "--format=%s", "--reverse", `main..${branch}`).split("\n"),
    push(branch, files) {
      const clone = scratchFolder();
      git(clone, "clone", bare, ".");
      git(clone, "switch", ...(git(bare, "branch", "--list", branch) ? [] : ["--create"]), branch);
      commitFiles(clone, files);
      git(clone, "push", "origin", branch);
    },
  };
}
