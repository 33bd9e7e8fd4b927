import { existsSync, readdirSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve, sep } from "node:path";
import type { ExecutorPaths } from "../executor/executor";
import { CA_BUNDLE_VARIABLES } from "./certificates";
import type { GitView } from "./git-view";
import type { PackageRegistries } from "./registries";
import { listToolPaths } from "./tool-paths";

/** On Linux, every other top-level folder is hidden. That hides the sockets of the machine's services too. */
const LINUX_SYSTEM_FOLDERS = /^(usr|s?bin|lib\w*|etc|opt|nix|gnu|snap|proc|dev|sys)$/;
const MACOS_PRIVATE_FOLDERS = ["/Users", "/Volumes", "/private/tmp", "/private/var/folders"];
const SYSTEM_SECRETS = ["/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private"];
/** In a person's home. A tool's folder that holds one of these is not made readable. */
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
/** The config is left out, since a remote's address or a header in it may hold a token. Git gets a copy. */
const READABLE_GIT_ENTRIES = ["HEAD", "objects", "refs", "packed-refs", "reftable", "shallow", "info"];

export interface SandboxPaths extends ExecutorPaths {
  commonDir: string;
  checkout: string;
  store: string;
  /** Our helper programs. */
  programs: string;
  home: string;
  temporary: string;
  /** Shared by the repository's tickets. */
  cache: string;
  submodules: string[];
  git: GitView;
  /** More that the person lets commands read. */
  readable: string[];
}

export interface SandboxFileRules {
  denyRead: string[];
  allowRead: string[];
  allowWrite: string[];
  denyWrite: string[];
}

/** Commands see the system, the person's tools and their own ticket, and change only that ticket's folders. */
export function buildFileRules(place: SandboxPaths, { ecosystems }: PackageRegistries): SandboxFileRules {
  const { worktree, gitDir, commonDir, checkout, store } = place;
  // Every repository's store lies beside this one.
  const guarded = realPaths([homedir(), checkout, commonDir, dirname(store)]);
  const hidden =
    process.platform === "linux"
      ? readdirSync("/").flatMap((name) => (LINUX_SYSTEM_FOLDERS.test(name) ? [] : `/${name}`))
      : MACOS_PRIVATE_FOLDERS;
  const exceptions = realPaths(ecosystems.flatMap((ecosystem) => ecosystem.hiddenPaths ?? []));
  const withheld = [...guarded, ...realPaths(HOME_CREDENTIALS.map((path) => join(homedir(), path)))];
  const tools = realPaths(
    [
      ...listToolPaths(),
      ...[...CA_BUNDLE_VARIABLES, "SSL_CERT_DIR"].flatMap((name) => process.env[name] ?? []),
      ...ecosystems.flatMap(({ readablePaths: readable = [] }) => readable),
    ],
    true,
  ).filter((path) => !withheld.some((secret) => containsPath(realpathSync(path), secret)));
  const isVisible = (path: string): boolean =>
    tools.some((folder) => containsPath(folder, path)) ||
    ![...hidden, ...guarded].some((folder) => containsPath(folder, path));
  const { submoduleGitDirs: modules, alternates, safeConfigPaths: plainConfigs } = place.git;
  // Only Linux can show a copy in a file's place, and git does not run if its config cannot be read.
  const configs = process.platform === "linux" ? [] : plainConfigs;
  const gitPaths = [
    gitDir,
    ...READABLE_GIT_ENTRIES.map((part) => join(commonDir, part)),
    ...modules.flatMap((folder) => [...READABLE_GIT_ENTRIES, "index"].map((part) => join(folder, part))),
    ...alternates,
    ...configs,
  ];
  return {
    denyRead: realPaths([
      ...hidden,
      ...guarded,
      ...SYSTEM_SECRETS,
      ...exceptions.filter(isVisible),
      join(gitDir, "modules"),
      ...[join(gitDir, "config.worktree")].filter((path) => !configs.includes(path)),
    ]).filter((path) => path !== "/"),
    allowRead: [
      ...tools,
      ...realPaths([place.programs, ...gitPaths]),
      ...realPaths(place.readable.map((path) => resolve(path.replace(/^~(?=$|\/)/, homedir)))),
      ...listWritableFolders(place),
    ],
    allowWrite: listWritableFolders(place),
    // The editor's git follows these pointers. The last is a folder that the library would let all sandboxes share.
    denyWrite: realPaths([
      join(worktree, ".git"),
      ...place.submodules.map((path) => join(worktree, path, ".git")),
      "/tmp/claude",
    ]),
  };
}

function listWritableFolders({ worktree, home, temporary, cache, output }: SandboxPaths): string[] {
  return realPaths([worktree, home, temporary, cache, output]);
}

/** Those that exist, where they really are. With `names`, also under the name that leads there. */
function realPaths(paths: string[], names = false): string[] {
  return [
    ...new Set(
      paths.filter((path) => existsSync(path)).flatMap((path) => [realpathSync(path), ...(names ? [path] : [])]),
    ),
  ];
}

function containsPath(folder: string, path: string): boolean {
  return (path + sep).startsWith(folder.endsWith(sep) ? folder : folder + sep);
}
