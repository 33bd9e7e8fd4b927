import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import ignore from "ignore";
import { readSourceFile } from "../disk/read-files";
import { ignoreExitCodeOne } from "./run-git";
import type { TicketWorktree } from "./ticket-worktree";

/** Tells which paths git ignores. Starting git costs more than the rest of a step, so it is asked only if a rule matches. */
export class IgnoreCheck {
  private outsideRules: Promise<string[]> | undefined;

  constructor(private readonly worktree: TicketWorktree) {}

  /** `path` is relative to the worktree, and has forward slashes. */
  async isIgnored(path: string): Promise<boolean> {
    if (!(await this.matchesAnyRule(path))) return false;
    const check = this.worktree.runGit(["check-ignore", "--stdin", "-z"], { input: `./${path}\0` });
    return (await check.catch(ignoreExitCodeOne)) !== undefined;
  }

  private async matchesAnyRule(path: string): Promise<boolean> {
    const names = path.split("/");
    const outsideRules = await (this.outsideRules ??= this.readOutsideRules());
    const inFolders = names.map(async (_name, depth) => {
      const rules = await readSourceFile(this.worktree.path, join(...names.slice(0, depth), ".gitignore"));
      return rules !== undefined && matches(rules, names.slice(depth).join("/"));
    });
    return outsideRules.some((rules) => matches(rules, path)) || (await Promise.all(inFolders)).includes(true);
  }

  /** Reads the repository's and the person's own rules, which lie outside the worktree. */
  private async readOutsideRules(): Promise<string[]> {
    const { path, commonDir } = this.worktree;
    const usualFile = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git", "ignore");
    const ownFile = await this.worktree.runGit(["config", "--path", "--default", usualFile, "core.excludesFile"]);
    const read = async (file: string): Promise<string> =>
      (await (isAbsolute(file) ? readFile(file, "utf8").catch(() => "") : readSourceFile(path, file))) ?? "";
    return Promise.all([join(commonDir, "info", "exclude"), ownFile].map(read));
  }
}

function matches(rules: string, path: string): boolean {
  return ignore({ allowRelativePaths: true }).add(rules).ignores(path);
}
