import type { Furnishing } from "../protocol";

/** The names that commands reach without the proxy. */
export const LOOPBACK = ["localhost", "127.0.0.1", "0.0.0.0", "::1"];

/** What differs from one sandbox to the next. */
export interface Site {
  worktree: string;
  home: string;
  /** For downloads and build caches only. Other sandboxes use it at the same time, or a copy of it at another path. */
  cache: string;
  /** No other live sandbox of this cache has this number. */
  slot: number;
  /** The sandbox's own proxy, with its user name and password. */
  proxy: URL;
  /** The file of all trusted certificates, if there are more than tools find by themselves. */
  bundle: string | undefined;
}

/** How the person has set up one language's tools. */
export interface Ecosystem {
  /** Its registries. No address holds a credential. */
  addresses: string[];
  /** In PEM, from the files that its config names. */
  certificates?: string[];
  /** Local folders of packages. */
  readable?: string[];
  /** Config files that hold a credential, and may lie in a folder that commands can read. */
  secrets?: string[];
  /** The same set-up inside a sandbox, without any credential. */
  furnish(site: Site): Partial<Furnishing>;
}
