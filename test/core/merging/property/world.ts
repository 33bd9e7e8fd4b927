// A real repository with a person in it, Superagent beside them, and ways to hold Superagent at any step.
import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { commandLine } from "../../../support/cli";
import { call, finish, write } from "../../../support/endpoint";
import { git, makeRepository, readText, scratchFolder, writeFiles } from "../../../support/repository";
import { startSuperagent } from "../../../support/runtime";

export const FILES = ["a.txt", "b.txt", "说明 [c].txt"];
export const LINES = ["one:", "two:", "three:"];
export const HOOKS = { passes: "", fails: "exit 1", sweeps: "git add --update" };
const HOOK = ".githooks/pre-commit";
const GIT = execFileSync("sh", ["-c", "command -v git"], { encoding: "utf8" }).trim();

/** Everything written is a unique word: P by the person, T by a Worker, and H by hand in a worktree. */
export const wordsIn = (text) => new Set(text.match(/\b[PTH]\d+\b/g));
export const without = (words, others) => [...words].filter((word) => !others.has(word));

export async function startWorld() {
  const control = scratchFolder();
  const at = (name) => join(control, name);
  const hold = `echo "$*" > '${at("call")}'; : > '${at("held")}'; until [ -e '${at("go")}' ]; do sleep 0.01; done`;
  const repo = makeRepository({
    ...Object.fromEntries(FILES.map((path) => [path, LINES.map((line) => `${line}\n-\n-\n-\n`).join("")])),
    ".gitignore": "*.local\n",
    [HOOK]: `#!/bin/sh\n. '${at("hook")}'\n`,
  });
  chmodSync(join(repo, HOOK), 0o755);
  git(repo, "commit", "--all", "--amend", "--no-edit");
  git(repo, "config", "core.hooksPath", ".githooks");
  // This git counts its calls, and waits at the chosen one.
  writeFiles(control, {
    hook: "",
    "bin/git": `#!/bin/sh
read -r left < '${at("steps")}'; echo $((left - 1)) > '${at("steps")}'
[ "$left" = 1 ] && mkdir '${at("first")}' 2>/dev/null || exec '${GIT}' "$@"
trap ": > '${at("over")}'" EXIT; ${hold}
[ -s '${at("go")}' ] || '${GIT}' "$@"\n`,
  });
  chmodSync(at("bin/git"), 0o755);

  const worktrees = new Map();
  const app = await startSuperagent({ repo, worker: (turn) => work(turn, worktrees, at("ran")) });
  const env = { SUPERAGENT_BASE_URL: app.modelUrl, PATH: `${at("bin")}${delimiter}${process.env.PATH}` };
  let words = 0;
  return {
    app,
    repo,
    worktrees,
    cli: commandLine({ repo, home: app.home, env }),
    log: [],
    word: (kind) => `${kind}${++words}`,
    ticketHookRan: () => existsSync(at("ran")),
    /** `step` is the call of git at which a command waits. If it is "hook", the hook waits. */
    prepare(hook, step) {
      for (const name of ["held", "go", "over", "first"]) rmSync(at(name), { force: true, recursive: true });
      const slow = step === "hook" ? `trap ": > '${at("over")}'" EXIT; ${hold}` : "";
      writeFiles(control, { hook: `${slow}\n${hook}\n`, steps: `${Number(step) || 0}\n` });
    },
    until,
    isHeld: (command) => until(command, () => existsSync(at("held"))),
    /** The arguments of the git that waits. */
    heldCall: () => readText(at("call")),
    /** With `skip`, the git that waits ends without running. */
    async release(skip) {
      writeFiles(control, { "go.new": skip ? "skip" : "" });
      renameSync(at("go.new"), at("go"));
      while (!existsSync(at("over"))) await setTimeout(5);
    },
  };
}

/** Waits for a condition. False if the command ends first. */
async function until(command, holds) {
  let ended = false;
  void command.finally(() => (ended = true));
  while (!ended && !holds()) await setTimeout(5);
  return !ended;
}

/** A Worker that does what its request spells out. In a conflict it keeps its own side, as a careless model would. */
function work({ text, note, step }, worktrees, ran) {
  const [, word, verb, line, path] = /(T\d+) (\w+) (\S+) (.+)/.exec(text);
  const conflicts = /conflict with yours in (.+?)\. Between/.exec(note)?.[1].split(", ") ?? [];
  for (const file of conflicts.map((name) => join(worktrees.get(word), name)).filter(existsSync))
    writeFileSync(file, readText(file).replace(/^<{7} .*\n([^]*?)^={7}\n[^]*?^>{7} .*\n/gm, "$1"));
  const steps = {
    edit: [call("edit", { path, old: line, new: `${line} ${word}` })],
    add: [write(`new/${word}.txt`, `${word}\n`)],
    remove: [call("start", { command: `rm '${path}'` })],
    unignore: [write(".gitignore", "*.local\n!one.local\n"), write("one.local", `${word}\n`)],
    hook: [call("edit", { path: HOOK, old: "#!/bin/sh\n", new: `#!/bin/sh\n: > '${ran}' # ${word}\n` })],
  }[verb];
  return steps[step] ?? finish("Done.");
}

function readCheckout(repo, folder = "") {
  return readdirSync(join(repo, folder), { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (path === ".git") return [];
    return entry.isDirectory() ? readCheckout(repo, path) : [[path, readFileSync(join(repo, path), "utf8")]];
  });
}

/** The words that a patch adds and removes, and the files that it changes. */
export function readPatch(patch) {
  const [plus, minus] = [/^\+(?!\+\+).*/gm, /^-(?!--).*/gm].map((side) => wordsIn(patch.match(side)?.join() ?? ""));
  return { added: without(plus, minus), removed: without(minus, plus) };
}

export function observe(repo) {
  const files = Object.fromEntries(readCheckout(repo));
  const refs = git(repo, "for-each-ref", "--format=%(refname) %(objectname) %(HEAD)", "refs/heads/*", "refs/stash");
  const tips = [...refs.matchAll(/^refs\/(?:heads\/)?(\S+) (\w+) ?(\*?)/gm)];
  const [, branch, head] = tips.find((match) => match[3]);
  const status = git(repo, "--no-optional-locks", "status", "--porcelain=v2", "--untracked-files=all", "--no-renames");
  return {
    files,
    branch,
    head,
    status,
    tips: Object.fromEntries(tips.map(([, name, commit]) => [name, commit])),
    words: wordsIn(Object.values(files).join()),
    staged: /^1 [^.]/m.test(status) ? readPatch(git(repo, "diff", "--cached")).added : [],
  };
}

export const committedWords = (repo, commit) => wordsIn(git(repo, "grep", "-h", "", commit));
