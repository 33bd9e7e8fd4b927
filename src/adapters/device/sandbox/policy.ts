import { existsSync, readdirSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, join, resolve, sep } from "node:path";
import type { BenchPlace } from "../bench";

/** On Linux, every other top-level folder is hidden. That hides the sockets of the machine's services too. */
const LINUX_SYSTEM = /^(usr|s?bin|lib\w*|etc|opt|nix|gnu|snap|proc|dev|sys)$/;
const MACOS_PRIVATE = ["/Users", "/Volumes", "/private/tmp", "/private/var/folders"];
const SYSTEM_SECRETS = ["/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private"];
/** Where version managers keep, in a person's home, what their launchers on the PATH run. */
const TOOLCHAINS = [
  ".rustup",
  ".volta/tools",
  ".asdf/installs",
  ".asdf/plugins",
  ".tool-versions",
  ".local/lib",
  ".local/pipx",
  ...["pipx", "mise/installs", "uv/python", "uv/tools", "fnm"].map((name) => `.local/share/${name}`),
];
/** The config is left out, since a remote's address or a header in it may hold a token. */
const GIT_PARTS = ["HEAD", "objects", "refs", "packed-refs", "shallow", "info"];
const CERTIFICATES = [
  "SSL_CERT_FILE",
  "SSL_CERT_DIR",
  "NODE_EXTRA_CA_CERTS",
  "REQUESTS_CA_BUNDLE",
  "CURL_CA_BUNDLE",
  "PIP_CERT",
  "GIT_SSL_CAINFO",
];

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
export function fileRules(place: SandboxPlace): FileRules {
  const { worktree, gitDir, commonDir, checkout, store } = place;
  // Every repository's store lies beside this one.
  const guarded = real([homedir(), checkout, commonDir, dirname(store)]);
  const hidden =
    process.platform === "linux"
      ? readdirSync("/").flatMap((name) => (LINUX_SYSTEM.test(name) ? [] : `/${name}`))
      : MACOS_PRIVATE;
  const tools = real([...toolFolders(), ...CERTIFICATES.flatMap((name) => process.env[name] ?? [])], true);
  const modules = place.submodules.flatMap((path) =>
    [...GIT_PARTS, "index"].map((part) => join(gitDir, "modules", path, part)),
  );
  return {
    denyRead: real([
      ...hidden,
      ...guarded,
      ...SYSTEM_SECRETS,
      join(gitDir, "modules"),
      join(gitDir, "config.worktree"),
    ]).filter((path) => path !== "/"),
    allowRead: [
      ...tools.filter((folder) => !guarded.some((secret) => holds(folder, secret))),
      ...real([place.programs, gitDir, ...modules, ...GIT_PARTS.map((part) => join(commonDir, part))]),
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

/**
 * Our own Node's folder and the PATH, and around a folder of it the installation that it belongs to. One with no `lib` is not taken for an
 * installation: ~/.cargo and ~/.docker have a `bin` beside their credentials.
 */
function toolFolders(): string[] {
  const folders = real(
    [dirname(process.execPath), ...(process.env.PATH ?? "").split(delimiter)].filter((folder) =>
      folder.startsWith("/"),
    ),
    true,
  );
  const installations = folders
    .filter((folder) => ["bin", "shims"].includes(basename(folder)))
    .map(dirname)
    .filter(
      (prefix) => basename(prefix) !== ".local" && ["lib", "libexec"].some((name) => existsSync(join(prefix, name))),
    );
  return [...folders, ...installations, ...TOOLCHAINS.map((path) => join(homedir(), path))];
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
