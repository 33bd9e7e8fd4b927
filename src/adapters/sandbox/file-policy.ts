import { existsSync, readdirSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve, sep } from "node:path";
import type { ExecutorPaths } from "../executor/executor";
import { CA_BUNDLE_VARIABLES } from "./certificates";
import type { GitView } from "./git-view";
import type { PackageRegistries } from "./registries";
import { listToolPaths } from "./tool-paths";

/** On Linux, every top-level folder but these is hidden, which also hides the sockets of the machine's services. */
const LINUX_SYSTEM_FOLDERS = /^(usr|s?bin|lib\w*|etc|opt|nix|gnu|snap|proc|dev|sys)$/;
const MACOS_PRIVATE_FOLDERS = ["/Users", "/Volumes", "/private/tmp", "/private/var/folders"];
const SYSTEM_SECRETS = ["/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private"];
/** Credentials in the user's home. A tool's folder that contains one of them is not made readable. */
const HOME_CREDENTIALS = [
  ".aws",
  ".cargo/credentials",
  ".cargo/credentials.toml",
  ".config/gh",
  ".docker/config.json",
  ".gradle/gradle.properties",
  ".m2/settings.xml",
  ".netrc",
  ".npmrc",
  ".ssh",
];
/** A git folder's `config` is left out, since a remote's URL or a header in it may hold a token. Git gets a copy. */
const READABLE_GIT_ENTRIES = ["HEAD", "objects", "refs", "packed-refs", "reftable", "shallow", "info"];

export interface SandboxPaths extends ExecutorPaths {
  commonDir: string;
  checkout: string;
  store: string;
  /** The folder of Superagent's own helper programs. */
  programs: string;
  home: string;
  temporary: string;
  /** The cache of downloads, which the repository's tickets share. */
  cache: string;
  submodules: string[];
  git: GitView;
  /** The further paths that the settings let commands read. */
  readable: string[];
}

export type SandboxFileRules = Record<"denyRead" | "allowRead" | "allowWrite" | "denyWrite", string[]>;

/** Commands see the system, the user's tools and their own ticket, and can change only that ticket's folders. */
export function buildFileRules(paths: SandboxPaths, { ecosystems }: PackageRegistries): SandboxFileRules {
  const { worktree, gitDir, commonDir, checkout, store, git } = paths;
  const writable = realPaths([worktree, paths.home, paths.temporary, paths.cache, paths.output]);
  // The store's parent folder holds the stores of all repositories.
  const privateFolders = realPaths([homedir(), checkout, commonDir, dirname(store)]);
  const hiddenFolders = [...listHiddenSystemFolders(), ...privateFolders];

  const secrets = [...privateFolders, ...realPaths(HOME_CREDENTIALS.map((path) => join(homedir(), path)))];
  const toolPaths = [
    ...listToolPaths(),
    ...[...CA_BUNDLE_VARIABLES, "SSL_CERT_DIR"].flatMap((name) => process.env[name] ?? []),
    ...ecosystems.flatMap(({ readablePaths = [] }) => readablePaths),
  ];
  const holdsSecret = (folder: string): boolean => secrets.some((secret) => contains(folder, secret));
  const readableTools = realPaths(toolPaths, { keepLinks: true }).filter(
    (path) => !holdsSecret(realpathSync.native(path)),
  );
  const isVisible = (path: string): boolean =>
    readableTools.some((folder) => contains(folder, path)) || !hiddenFolders.some((folder) => contains(folder, path));

  // Only Linux can show a copy in a file's place, and git does not run if its config cannot be read.
  const readableConfigs = process.platform === "linux" ? [] : git.safeConfigPaths;
  const gitPaths = [
    gitDir,
    ...READABLE_GIT_ENTRIES.map((name) => join(commonDir, name)),
    ...git.submoduleGitDirs.flatMap((folder) => [...READABLE_GIT_ENTRIES, "index"].map((name) => join(folder, name))),
    ...git.alternates,
    ...readableConfigs,
  ];
  // The editor's git follows a worktree's `.git` files, so a command must not point them elsewhere.
  const gitPointers = ["", ...paths.submodules].map((path) => join(worktree, path, ".git"));
  return {
    denyRead: realPaths([
      ...hiddenFolders,
      ...SYSTEM_SECRETS,
      ...realPaths(ecosystems.flatMap(({ hiddenPaths = [] }) => hiddenPaths)).filter(isVisible),
      join(gitDir, "modules"),
      ...[join(gitDir, "config.worktree")].filter((path) => !readableConfigs.includes(path)),
    ]).filter((path) => path !== "/"),
    allowRead: [
      ...readableTools,
      ...realPaths([paths.programs, ...gitPaths]),
      ...realPaths(paths.readable.map((path) => resolve(path.replace(/^~(?=$|\/)/, homedir)))),
      ...writable,
    ],
    allowWrite: writable,
    // The sandbox library would let all sandboxes share /tmp/claude.
    denyWrite: realPaths([...gitPointers, "/tmp/claude"]),
  };
}

function listHiddenSystemFolders(): string[] {
  if (process.platform !== "linux") return MACOS_PRIVATE_FOLDERS;
  return readdirSync("/").flatMap((name) => (LINUX_SYSTEM_FOLDERS.test(name) ? [] : `/${name}`));
}

/** Resolves the paths that exist, and drops the rest. With `keepLinks`, each path is also kept as it was given. */
function realPaths(paths: string[], { keepLinks = false } = {}): string[] {
  const existing = paths.filter((path) => existsSync(path));
  return [...new Set(existing.flatMap((path) => [realpathSync.native(path), ...(keepLinks ? [path] : [])]))];
}

function contains(folder: string, path: string): boolean {
  return (path + sep).startsWith(folder.endsWith(sep) ? folder : folder + sep);
}
