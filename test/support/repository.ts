import { execFileSync } from "node:child_process";
import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { onTestFinished, vi } from "vitest";

const REPOSITORY_CONFIG = "[core]\n\tautocrlf = false\n[user]\n\tname = Test\n\temail = test@example.com\n";

export function scratchFolder() {
  const folder = realpathSync.native(mkdtempSync(join(tmpdir(), "sa-test-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

export function git(folder, ...args) {
  const config = ["user.name=Test", "user.email=test@example.com", "commit.gpgsign=false", "core.quotePath=false"];
  const all = [...config.flatMap((setting) => ["-c", setting]), ...args];
  return execFileSync("git", all, { cwd: folder, encoding: "utf8", stdio: "pipe" }).trim();
}

export function writeFiles(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

export function makeRepository(files = { "README.md": "# Shop\n" }, folder = join(scratchFolder(), "my shop")) {
  mkdirSync(folder, { recursive: true });
  git(folder, "init", "--initial-branch=main");
  appendFileSync(join(folder, ".git", "config"), REPOSITORY_CONFIG);
  writeFiles(folder, files);
  if (Object.keys(files).length > 0) {
    git(folder, "add", "--all");
    git(folder, "commit", "-m", "Start");
  }
  return folder;
}

export function commitFiles(folder, files) {
  writeFiles(folder, files);
  git(folder, "add", "--", ...Object.keys(files));
  git(folder, "commit", "-m", "Mine", "--", ...Object.keys(files));
}

/** Gives the person a home with these files, such as a .gitconfig, until the test ends. */
export function personalHome(files) {
  const home = scratchFolder();
  writeFiles(home, files);
  vi.stubEnv("HOME", home);
  vi.stubEnv("XDG_CONFIG_HOME", join(home, ".config"));
  onTestFinished(() => vi.unstubAllEnvs());
  return home;
}

/** Git fetches a submodule from a local folder only if the person's own config allows that. */
export const LOCAL_SUBMODULES = '[protocol "file"]\n\tallow = always\n';

export function addSubmodule(repo, path, source) {
  git(repo, "submodule", "add", "--name", `named-${path}`, source, path);
  git(repo, "commit", "-m", "Add a submodule");
  return repo;
}

/** A clone of this checkout as it is now, uncommitted changes included. If `installed`, it borrows our packages. */
export function freshClone({ installed = false } = {}) {
  const clone = join(scratchFolder(), "super agent");
  const files = git(".", "ls-files", "--cached", "--others", "--exclude-standard").split("\n");
  for (const file of files.filter((path) => existsSync(path))) cpSync(file, join(clone, file));
  makeRepository({}, clone);
  git(clone, "add", "--all");
  git(clone, "commit", "-m", "Copy");
  if (installed) {
    symlinkSync(resolve("node_modules"), join(clone, "node_modules"), "junction");
    // A lockfile that is newer than the packages would have them installed again.
    utimesSync(join(clone, "package-lock.json"), 0, 0);
  }
  return clone;
}

/** All that must stay as it is in a person's checkout. */
export function checkoutState(folder) {
  return {
    head: git(folder, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD"),
    status: git(folder, "--no-optional-locks", "status", "--porcelain", "--untracked-files=all"),
    index: git(folder, "ls-files", "--stage"),
    config: readFileSync(join(folder, ".git", "config"), "utf8"),
  };
}

export const readText = (...path) => readFileSync(join(...path), "utf8");

/** The files under a folder that hold a text, in UTF-8. */
export function filesHolding(folder, text) {
  return readdirSync(folder, { recursive: true }).filter((name) => {
    const path = join(folder, name);
    try {
      return statSync(path).isFile() && readFileSync(path).includes(text);
    } catch (error) {
      // A running host may rename a file meanwhile.
      if (error.code === "ENOENT") return false;
      throw error;
    }
  });
}
