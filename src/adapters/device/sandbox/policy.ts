import { existsSync, readdirSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve, sep } from "node:path";
import type { BenchPlace } from "../bench";
import { TRUST_VARIABLES } from "./certificates";
import type { GitView } from "./git-view";
import type { Registries } from "./registries";
import { toolPaths } from "./toolchains";

/** On Linux, every other top-level folder is hidden. That hides the sockets of the machine's services too. */
const LINUX_SYSTEM = /^(usr|s?bin|lib\w*|etc|opt|nix|gnu|snap|proc|dev|sys)$/;
const MACOS_PRIVATE = ["/Users", "/Volumes", "/private/tmp", "/private/var/folders"];
const SYSTEM_SECRETS = ["/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private"];
/** In a person's home. A tool's folder that holds one of these is not made readable. */
const CREDENTIALS = [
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
const GIT_PARTS = ["HEAD", "objects", "refs", "packed-refs", "reftable", "shallow", "info"];

export interface SandboxPlace extends BenchPlace {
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

export interface FileRules {
  denyRead: string[];
  allowRead: string[];
  allowWrite: string[];
  denyWrite: string[];
}

/** Commands see the system, the person's tools and their own ticket, and change only that ticket's folders. */
export function fileRules(place: SandboxPlace, { ecosystems }: Registries): FileRules {
  const { worktree, gitDir, commonDir, checkout, store } = place;
  // Every repository's store lies beside this one.
  const guarded = real([homedir(), checkout, commonDir, dirname(store)]);
  const hidden =
    process.platform === "linux"
      ? readdirSync("/").flatMap((name) => (LINUX_SYSTEM.test(name) ? [] : `/${name}`))
      : MACOS_PRIVATE;
  const exceptions = real(ecosystems.flatMap((ecosystem) => ecosystem.hidden ?? []));
  const withheld = [...guarded, ...real(CREDENTIALS.map((path) => join(homedir(), path)))];
  const tools = real(
    [
      ...toolPaths(),
      ...[...TRUST_VARIABLES, "SSL_CERT_DIR"].flatMap((name) => process.env[name] ?? []),
      ...ecosystems.flatMap(({ readable = [] }) => readable),
    ],
    true,
  ).filter((path) => !withheld.some((secret) => holds(realpathSync(path), secret)));
  const isVisible = (path: string): boolean =>
    tools.some((folder) => holds(folder, path)) || ![...hidden, ...guarded].some((folder) => holds(folder, path));
  const { modules, alternates, plainConfigs } = place.git;
  // Only Linux can show a copy in a file's place, and git does not run if its config cannot be read.
  const configs = process.platform === "linux" ? [] : plainConfigs;
  const gitPaths = [
    gitDir,
    ...GIT_PARTS.map((part) => join(commonDir, part)),
    ...modules.flatMap((folder) => [...GIT_PARTS, "index"].map((part) => join(folder, part))),
    ...alternates,
    ...configs,
  ];
  return {
    denyRead: real([
      ...hidden,
      ...guarded,
      ...SYSTEM_SECRETS,
      ...exceptions.filter(isVisible),
      join(gitDir, "modules"),
      ...[join(gitDir, "config.worktree")].filter((path) => !configs.includes(path)),
    ]).filter((path) => path !== "/"),
    allowRead: [
      ...tools,
      ...real([place.programs, ...gitPaths]),
      ...real(place.readable.map((path) => resolve(path.replace(/^~(?=$|\/)/, homedir)))),
      ...writable(place),
    ],
    allowWrite: writable(place),
    // The editor's git follows these pointers. The last is a folder that the library would let all sandboxes share.
    denyWrite: real([
      join(worktree, ".git"),
      ...place.submodules.map((path) => join(worktree, path, ".git")),
      "/tmp/claude",
    ]),
  };
}

function writable({ worktree, home, temporary, cache, output }: SandboxPlace): string[] {
  return real([worktree, home, temporary, cache, output]);
}

/** Those that exist, where they really are. With `names`, also under the name that leads there. */
function real(paths: string[], names = false): string[] {
  return [
    ...new Set(
      paths.filter((path) => existsSync(path)).flatMap((path) => [realpathSync(path), ...(names ? [path] : [])]),
    ),
  ];
}

function holds(folder: string, path: string): boolean {
  return (path + sep).startsWith(folder.endsWith(sep) ? folder : folder + sep);
}
