import { readFile, realpath } from "node:fs/promises";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import { runGit } from "../git/run-git";
import { readFetchedSubmodules } from "../git/submodules";
import type { TicketWorktree } from "../git/ticket-worktree";
import { REMOTE_HELPER_NAME } from "./partial-clone";

/** The settings that say how a repository is stored and how git reports on it. Any other may hold a credential. */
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

/** What git in a sandbox needs to answer as the person's own does. */
export interface GitView {
  /** The git folders of the submodules that have been fetched. */
  submoduleGitDirs: string[];
  /** The other repositories' object folders that this one borrows from. */
  alternates: string[];
  /** For each repository's config file, a copy that holds no credential. */
  configCopies: Record<string, string>;
  /** The config files in which nothing looks like a credential, for a system that cannot show a copy in their place. */
  safeConfigPaths: string[];
  /** The person's own settings, ignore patterns and attributes, by their paths in the sandbox's home. */
  homeFiles: Record<string, string>;
  /** The remote from which a partial clone gets the objects that it lacks. */
  promisorRemote?: string;
}

export const EMPTY_GIT_VIEW: GitView = {
  submoduleGitDirs: [],
  alternates: [],
  configCopies: {},
  safeConfigPaths: [],
  homeFiles: {},
};

export async function readGitView(tree: TicketWorktree): Promise<GitView> {
  const [settings, submodules, commonDir, alternates] = await Promise.all([
    readGitSettings(tree.gitDir),
    readFetchedSubmodules(tree),
    realpath(tree.commonDir),
    listAlternates(tree),
  ]);
  const promisor = findPromisorRemote(settings);
  // Git would fetch a missing object itself, with no network and no right to write it.
  const fetching: Record<string, string> = promisor
    ? { [`remote.${promisor}.vcs`]: REMOTE_HELPER_NAME, "maintenance.auto": "false" }
    : {};
  const configs = { [join(commonDir, "config")]: formatRepositoryConfig(settings, fetching) };
  const plainConfigs = hasNoCredential(settings)
    ? [join(commonDir, "config"), join(tree.gitDir, "config.worktree")]
    : [];
  for (const { path, gitDir } of submodules) {
    const own = await readGitSettings(gitDir);
    configs[join(gitDir, "config")] = formatRepositoryConfig(own, { "core.worktree": join(tree.path, path) });
    if (hasNoCredential(own)) plainConfigs.push(join(gitDir, "config"));
  }
  const homeFiles = {
    ".config/git/config": formatGitConfig(
      keepSafeSettings(settings.filter((setting) => !isRepositorySetting(setting))),
    ),
    ".config/git/ignore": await readUserGitFile(settings, "core.excludesfile", "ignore"),
    ".config/git/attributes": await readUserGitFile(settings, "core.attributesfile", "attributes"),
  };
  return {
    submoduleGitDirs: submodules.map(({ gitDir }) => gitDir),
    alternates,
    configCopies: configs,
    safeConfigPaths: plainConfigs,
    homeFiles,
    promisorRemote: promisor,
  };
}

/** With those of included files, and in the order in which they override each other. */
async function readGitSettings(gitDir: string): Promise<GitSetting[]> {
  const output = await runGit(gitDir, ["config", "--list", "--show-scope", "-z"], { env: { GIT_DIR: gitDir } });
  return [...output.matchAll(/([^\0]+)\0([^\0\n]+)(?:\n([^\0]*))?\0/g)]
    .map(([, scope = "", key = "", value = "true"]) => ({ scope, key, value }))
    .filter(({ scope }) => scope !== "command");
}

async function listAlternates({ objects }: TicketWorktree): Promise<string[]> {
  const lines = (await objects.runGit(["count-objects", "--verbose"])).split("\n");
  return lines.flatMap((line) => /^alternate: (.+)/.exec(line)?.[1] ?? []);
}

function findPromisorRemote(settings: GitSetting[]): string | undefined {
  const marked = settings.find(({ key, value }) => /^remote\..+\.promisor$/.test(key) && value === "true");
  return (
    marked?.key.slice("remote.".length, -".promisor".length) ??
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

function formatRepositoryConfig(settings: GitSetting[], more: Record<string, string>): string {
  return formatGitConfig([...keepSafeSettings(settings.filter(isRepositorySetting)), ...Object.entries(more)]);
}

/** An address loses its login and its query. */
function keepSafeSettings(settings: GitSetting[]): [key: string, value: string][] {
  return settings
    .filter(({ key }) => SAFE_KEYS.test(key) && !key.includes("://"))
    .map(({ key, value }) => [key, value.replace(/(:\/\/)(?:.*@)?([^?]*).*/s, "$1$2")]);
}

function formatGitConfig(settings: [key: string, value: string][]): string {
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  const lines = settings.map(([key, value]) => {
    const [, section = "", subsection, name = ""] = /^([^.]+)(?:\.(.+))?\.([^.]+)$/.exec(key) ?? [];
    return `[${section}${subsection ? ` ${quoted(subsection)}` : ""}]\n\t${name} = ${quoted(value)}\n`;
  });
  return lines.join("");
}

/** A relative path would name a file of the worktree, which a Worker could have made a link to any other. */
async function readUserGitFile(settings: GitSetting[], key: string, name: string): Promise<string> {
  const usual = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git", name);
  const path = settings.findLast((setting) => setting.key === key)?.value.replace(/^~(?=\/)/, homedir) ?? usual;
  return isAbsolute(path) ? readFile(path, "utf8").catch(() => "") : "";
}
