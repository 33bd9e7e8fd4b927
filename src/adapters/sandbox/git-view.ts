import { existsSync } from "node:fs";
import { readFile, realpath } from "node:fs/promises";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import { runGit } from "../git/run-git";
import { readFetchedSubmodules } from "../git/submodules";
import type { TicketWorktree } from "../git/ticket-worktree";
import { xdgConfigHome } from "./ecosystems/user-config";
import { REMOTE_HELPER_NAME } from "./partial-clone";

/** The settings for how a repository is stored and how git reports on it. Any other may hold a credential. */
const SAFE_KEYS = new RegExp(
  `^(${[
    "extensions\\.(?!worktreeconfig$)\\w+",
    "core\\.(repositoryformatversion|filemode|symlinks|ignorecase|precomposeunicode|trustctime|checkstat|usereplacerefs)",
    "core\\.(autocrlf|eol|safecrlf|checkroundtripencoding|whitespace|abbrev|quotepath|sparsecheckout(cone)?)",
    "index\\.sparse|status\\.\\w+|grep\\.\\w+|i18n\\.\\w+|log\\.(date|follow|mailmap)|init\\.defaultbranch|user\\.(name|email)",
    "diff\\.(algorithm|context|renames|renamelimit|ignoresubmodules|submodule|.+\\.(binary|xfuncname))",
    "branch\\..+\\.(remote|merge)|remote\\..+\\.(url|fetch|promisor|partialclonefilter)",
    "submodule\\.(.+\\.)?(active|ignore|url)|filter\\.lfs\\.\\w+",
  ].join("|")})$`,
);
const LOOKS_SECRET = /extraheader|token|passw|pass\b|secret|api-?key|https?:\/\/[^/\s]*@|https?:\/\/\S*\?/i;

interface GitSetting {
  scope: string;
  key: string;
  value: string;
}

/** What git inside a sandbox needs in order to answer as the user's own git does, without seeing any credential. */
export interface GitView {
  /** The git folders of the submodules that have been fetched. */
  submoduleGitDirs: string[];
  /** The object folders of other repositories that this repository borrows from. */
  alternates: string[];
  /** For the path of each repository's config file, a copy that holds no credential. */
  configCopies: Record<string, string>;
  /** The config files in which nothing looks like a credential, for a system that cannot show a copy in their place. */
  safeConfigPaths: string[];
  /** The user's own settings, ignore patterns and attributes, by their paths in the sandbox's home. */
  homeFiles: Record<string, string>;
  /** The remote from which a partial clone gets the objects that it lacks. */
  promisorRemote?: string;
}

export async function readGitView(worktree: TicketWorktree): Promise<GitView> {
  const [settings, submodules, commonDir, alternates] = await Promise.all([
    readGitSettings(worktree.gitDir),
    readFetchedSubmodules(worktree),
    realpath(worktree.commonDir),
    listAlternates(worktree),
  ]);
  const promisorRemote = findPromisorRemote(settings);
  // Git inside the sandbox has no network and cannot write objects, so it fetches through the helper of partial-clone.ts.
  const fetchSettings: Record<string, string> = promisorRemote
    ? { [`remote.${promisorRemote}.vcs`]: REMOTE_HELPER_NAME, "maintenance.auto": "false" }
    : {};
  const configPath = join(commonDir, "config");
  const configCopies = { [configPath]: formatSafeConfig(settings.filter(isRepositorySetting), fetchSettings) };
  const safeConfigPaths = hasNoCredential(settings) ? [configPath, join(worktree.gitDir, "config.worktree")] : [];
  for (const { path, gitDir } of submodules) {
    const moduleSettings = (await readGitSettings(gitDir)).filter(isRepositorySetting);
    const moduleConfigPath = join(gitDir, "config");
    configCopies[moduleConfigPath] = formatSafeConfig(moduleSettings, { "core.worktree": join(worktree.path, path) });
    if (hasNoCredential(moduleSettings)) safeConfigPaths.push(moduleConfigPath);
  }
  const homeFiles = {
    ".config/git/config": formatSafeConfig(settings.filter((setting) => !isRepositorySetting(setting))),
    ".config/git/ignore": await readUserGitFile(settings, "core.excludesfile", "ignore"),
    ".config/git/attributes": await readUserGitFile(settings, "core.attributesfile", "attributes"),
  };
  const submoduleGitDirs = submodules.map(({ gitDir }) => gitDir);
  return { submoduleGitDirs, alternates, configCopies, safeConfigPaths, homeFiles, promisorRemote };
}

/** Asks git and does not read the file, since an alternate can have alternates of its own. */
async function listAlternates({ commonDir, objects }: TicketWorktree): Promise<string[]> {
  if (!existsSync(join(commonDir, "objects", "info", "alternates"))) return [];
  const counts = await objects.runGit(["count-objects", "--verbose"]);
  return counts.split("\n").flatMap((line) => /^alternate: (.+)/.exec(line)?.[1] ?? []);
}

/** Returns all settings, also from included files, in the order in which they override each other. */
async function readGitSettings(gitDir: string): Promise<GitSetting[]> {
  const output = await runGit(gitDir, ["config", "--list", "--show-scope", "-z"], { env: { GIT_DIR: gitDir } });
  return [...output.matchAll(/([^\0]+)\0([^\0\n]+)(?:\n([^\0]*))?\0/g)]
    .map(([, scope = "", key = "", value = "true"]) => ({ scope, key, value }))
    .filter(({ scope }) => scope !== "command");
}

function findPromisorRemote(settings: GitSetting[]): string | undefined {
  const promisor = settings.find(({ key, value }) => /^remote\..+\.promisor$/.test(key) && value === "true");
  return (
    promisor?.key.slice("remote.".length, -".promisor".length) ??
    settings.find(({ key }) => key === "extensions.partialclone")?.value
  );
}

function isRepositorySetting({ scope }: GitSetting): boolean {
  return scope === "local" || scope === "worktree";
}

function hasNoCredential(settings: GitSetting[]): boolean {
  return !settings
    .filter(isRepositorySetting)
    .some(({ key, value }) => LOOKS_SECRET.test(`${key.replace(/^branch\..*/, "")} ${value}`));
}

/** Writes a config file with the safe settings and `extra`. Each URL in a setting loses its login and its query. */
function formatSafeConfig(settings: GitSetting[], extra: Record<string, string> = {}): string {
  const safeEntries = settings
    .filter(({ key }) => SAFE_KEYS.test(key) && !key.includes("://"))
    .map(({ key, value }) => [key, value.replace(/(:\/\/)(?:.*@)?([^?]*).*/s, "$1$2")] as const);
  const quote = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  const sections = [...safeEntries, ...Object.entries(extra)].map(([key, value]) => {
    const [, section = "", subsection, name = ""] = /^([^.]+)(?:\.(.+))?\.([^.]+)$/.exec(key) ?? [];
    return `[${section}${subsection ? ` ${quote(subsection)}` : ""}]\n\t${name} = ${quote(value)}\n`;
  });
  return sections.join("");
}

/** A relative path is not read: it names a file of the worktree, which a Worker could have made a link to any file. */
async function readUserGitFile(settings: GitSetting[], key: string, defaultName: string): Promise<string> {
  const configured = settings.findLast((setting) => setting.key === key)?.value.replace(/^~(?=\/)/, homedir);
  const path = configured ?? join(xdgConfigHome(), "git", defaultName);
  return isAbsolute(path) ? readFile(path, "utf8").catch(() => "") : "";
}
