import { readFile, realpath } from "node:fs/promises";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import { git } from "../git";
import { fetchedSubmodules } from "../submodules";
import type { TicketTree } from "../ticket-tree";
import { HELPER } from "./missing-objects";

/** The settings that say how a repository is stored and how git reports on it. Any other may hold a credential. */
const PASSED_ON = new RegExp(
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

interface Setting {
  scope: string;
  key: string;
  value: string;
}

/** What git in a sandbox needs to answer as the person's own does. */
export interface GitView {
  /** The git folders of the submodules that have been fetched. */
  modules: string[];
  /** The other repositories' object folders that this one borrows from. */
  alternates: string[];
  /** For each repository's config file, a copy that holds no credential. */
  configs: Record<string, string>;
  /** The config files in which nothing looks like a credential, for a system that cannot show a copy in their place. */
  plainConfigs: string[];
  /** The person's own settings, ignore patterns and attributes, by their paths in the sandbox's home. */
  homeFiles: Record<string, string>;
  /** The remote from which a partial clone gets the objects that it lacks. */
  promisor?: string;
}

export const NO_GIT: GitView = { modules: [], alternates: [], configs: {}, plainConfigs: [], homeFiles: {} };

export async function viewOfGit(tree: TicketTree): Promise<GitView> {
  const [settings, submodules, commonDir, alternates] = await Promise.all([
    settingsOf(tree.gitDir),
    fetchedSubmodules(tree),
    realpath(tree.commonDir),
    alternatesOf(tree),
  ]);
  const promisor = promisorOf(settings);
  // Git would fetch a missing object itself, with no network and no right to write it.
  const fetching: Record<string, string> = promisor
    ? { [`remote.${promisor}.vcs`]: HELPER, "maintenance.auto": "false" }
    : {};
  const configs = { [join(commonDir, "config")]: repositoryConfig(settings, fetching) };
  const plainConfigs = isPlain(settings) ? [join(commonDir, "config"), join(tree.gitDir, "config.worktree")] : [];
  for (const { path, gitDir } of submodules) {
    const own = await settingsOf(gitDir);
    configs[join(gitDir, "config")] = repositoryConfig(own, { "core.worktree": join(tree.path, path) });
    if (isPlain(own)) plainConfigs.push(join(gitDir, "config"));
  }
  const homeFiles = {
    ".config/git/config": format(passedOn(settings.filter((setting) => !isLocal(setting)))),
    ".config/git/ignore": await personalFile(settings, "core.excludesfile", "ignore"),
    ".config/git/attributes": await personalFile(settings, "core.attributesfile", "attributes"),
  };
  return { modules: submodules.map(({ gitDir }) => gitDir), alternates, configs, plainConfigs, homeFiles, promisor };
}

/** With those of included files, and in the order in which they override each other. */
async function settingsOf(gitDir: string): Promise<Setting[]> {
  const output = await git(gitDir, ["config", "--list", "--show-scope", "-z"], { env: { GIT_DIR: gitDir } });
  return [...output.matchAll(/([^\0]+)\0([^\0\n]+)(?:\n([^\0]*))?\0/g)]
    .map(([, scope = "", key = "", value = "true"]) => ({ scope, key, value }))
    .filter(({ scope }) => scope !== "command");
}

async function alternatesOf({ objects }: TicketTree): Promise<string[]> {
  const lines = (await objects.git(["count-objects", "--verbose"])).split("\n");
  return lines.flatMap((line) => /^alternate: (.+)/.exec(line)?.[1] ?? []);
}

function promisorOf(settings: Setting[]): string | undefined {
  const marked = settings.find(({ key, value }) => /^remote\..+\.promisor$/.test(key) && value === "true");
  return (
    marked?.key.slice("remote.".length, -".promisor".length) ??
    settings.find(({ key }) => key === "extensions.partialclone")?.value
  );
}

function isLocal({ scope }: Setting): boolean {
  return scope === "local" || scope === "worktree";
}

function isPlain(settings: Setting[]): boolean {
  return !settings
    .filter(isLocal)
    .some(({ key, value }) => LOOKS_SECRET.test(`${key.replace(/^branch\..*/, "")} ${value}`));
}

function repositoryConfig(settings: Setting[], more: Record<string, string>): string {
  return format([...passedOn(settings.filter(isLocal)), ...Object.entries(more)]);
}

/** An address loses its login and its query. */
function passedOn(settings: Setting[]): [key: string, value: string][] {
  return settings
    .filter(({ key }) => PASSED_ON.test(key) && !key.includes("://"))
    .map(({ key, value }) => [key, value.replace(/(:\/\/)(?:.*@)?([^?]*).*/s, "$1$2")]);
}

function format(settings: [key: string, value: string][]): string {
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  const lines = settings.map(([key, value]) => {
    const [, section = "", subsection, name = ""] = /^([^.]+)(?:\.(.+))?\.([^.]+)$/.exec(key) ?? [];
    return `[${section}${subsection ? ` ${quoted(subsection)}` : ""}]\n\t${name} = ${quoted(value)}\n`;
  });
  return lines.join("");
}

/** A relative path would name a file of the worktree, which a Worker could have made a link to any other. */
async function personalFile(settings: Setting[], key: string, name: string): Promise<string> {
  const usual = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git", name);
  const path = settings.findLast((setting) => setting.key === key)?.value.replace(/^~(?=\/)/, homedir) ?? usual;
  return isAbsolute(path) ? readFile(path, "utf8").catch(() => "") : "";
}
