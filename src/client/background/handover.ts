import type { ConfigurationSource } from "../../config/configuration-source";
import type { RepositoryPaths } from "../../config/repository-paths";

/** All that a background host gets from its window. It holds secrets, so it travels only through a pipe. */
export interface Handover {
  paths: RepositoryPaths;
  source: ConfigurationSource;
  /** The window's whole environment. The process starts with only the harmless part, since `ps` can show that. */
  env: NodeJS.ProcessEnv;
  /** The window's language, by English text. */
  translations: Partial<Record<string, string>>;
  /** How long the store is left free once the window has gone, so that a reload does not cut commands twice. */
  graceMs: number;
}

/** What the bundle background.js exports. `since` is the time at which the window went. */
export interface BackgroundProgram {
  hostInBackground: (handover: Handover, since: number) => Promise<void>;
}
