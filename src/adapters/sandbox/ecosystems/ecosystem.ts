import type { RegistryLogin } from "../logins";

/** The hosts that commands reach without the proxy. */
export const NO_PROXY_HOSTS = ["localhost", "127.0.0.1", "0.0.0.0", "::1"];

/** The variables and the home folder of a sandbox. Files and links are keyed by their paths in that home. */
export interface SandboxHome {
  env: Record<string, string>;
  files: Record<string, string>;
  /** The content of these files is in base64. */
  binaryFiles: Record<string, string>;
  /** The target of each of these links is created as a folder. */
  folderLinks: Record<string, string>;
  /** The target of each of these links is left for the tool that opens it to create. */
  fileLinks: Record<string, string>;
  /** Scripts that go first on the PATH, by their names. */
  scripts: Record<string, string>;
}

/** What differs from one sandbox to the next. */
export interface SandboxContext {
  worktree: string;
  home: string;
  /** A folder for downloads and build caches only. Other sandboxes use it at the same time, or a copy at another path. */
  cache: string;
  /** A number that no other running sandbox with this cache has. */
  cacheSlot: number;
  /** The sandbox's own proxy, with its user name and password. */
  proxy: URL;
  /** The file of all trusted certificates, if there are more than tools find by themselves. */
  caBundlePath: string | undefined;
}

/** How the user has set up one language's tools. */
export interface EcosystemSetup {
  /** The registries' URLs, without any credential. */
  registryUrls: string[];
  logins?: RegistryLogin[];
  /** The registries for which the user has a kind of login that Superagent does not use. */
  urlsWithUnusedLogin?: string[];
  /** The certificates in the files that the tools' config names, in PEM. */
  certificates?: string[];
  /** Whether the tools take certificates only from a Java key store. */
  needsJavaKeyStore?: boolean;
  /** Local folders of packages. */
  readablePaths?: string[];
  /** What commands must not see even in a folder that they can read, such as a config file with a credential. */
  hiddenPaths?: string[];
  /** Reproduces the user's set-up inside a sandbox, without any credential. */
  buildHome(context: SandboxContext): Partial<SandboxHome>;
}
