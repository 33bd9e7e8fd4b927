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
    /** The lines of a file that the diff from main shows. An unchanged line has its old number too. */
    diffLines(commit, path) {
      let [oldLine, line] = [0, 0];
      return git(bare, "diff", `main...${commit}`, "--", path)
        .split("\n")
        .flatMap((text) => {
          const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(text);
          if (hunk) [oldLine, line] = [Number(hunk[1]), Number(hunk[2])];
          else if (line > 0 && text[0] === "-") oldLine++;
          else if (line > 0 && text[0] === "+") return { line: line++ };
          else if (line > 0 && text[0] === " ") return { line: line++, oldLine: oldLine++ };
          return [];
        });
    },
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
