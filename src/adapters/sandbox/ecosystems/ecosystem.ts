import type { RegistryLogin } from "../logins";

/** The names that commands reach without the proxy. */
export const NO_PROXY_HOSTS = ["localhost", "127.0.0.1", "0.0.0.0", "::1"];

export interface SandboxHome {
  env: Record<string, string>;
  /** The content of each file, by its path in the sandbox's home. */
  files: Record<string, string>;
  /** The same for files that are not text, in base64. */
  binaryFiles: Record<string, string>;
  /** The folder that each link leads to, by its path in the sandbox's home. */
  folderLinks: Record<string, string>;
  /** Links to files, which the tool that opens them creates. */
  fileLinks: Record<string, string>;
}

/** What differs from one sandbox to the next. */
export interface SandboxContext {
  worktree: string;
  home: string;
  /** For downloads and build caches only. Other sandboxes use it at the same time, or a copy of it at another path. */
  cache: string;
  /** No other live sandbox of this cache has this number. */
  cacheSlot: number;
  /** The sandbox's own proxy, with its user name and password. */
  proxy: URL;
  /** The file of all trusted certificates, if there are more than tools find by themselves. */
  caBundlePath: string | undefined;
}

/** How the person has set up one language's tools. */
export interface EcosystemSetup {
  /** Its registries. No address holds a credential. */
  registryUrls: string[];
  logins?: RegistryLogin[];
  /** The registries to which the person has a login of a kind that is never used. */
  urlsWithUnusedLogin?: string[];
  /** In PEM, from the files that its config names. */
  certificates?: string[];
  /** Whether its tools take certificates only from a Java key store. */
  needsJavaKeyStore?: boolean;
  /** Local folders of packages. */
  readablePaths?: string[];
  /** What commands must not see even in a folder that they can read, such as a config file with a credential. */
  hiddenPaths?: string[];
  /** The same set-up inside a sandbox, without any credential. */
  buildHome(site: SandboxContext): Partial<SandboxHome>;
}
