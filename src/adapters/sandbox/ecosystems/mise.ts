import { join } from "node:path";
import * as z from "zod";
import type { EcosystemSetup } from "./ecosystem";
import { parseToolConfig, readTextOrEmpty, xdgConfigHome } from "./user-config";

const MiseToolVersion = z.union([z.string(), z.array(z.string()), z.object({ version: z.string() })]);
/** The rest of mise's config is left out, since its variables may hold credentials. */
const MiseConfig = z.object({ tools: z.record(z.string(), MiseToolVersion.catch("latest")).default({}) });

/** The shims of mise choose a version by the user's config, and refuse a project's config until it is trusted. */
export async function readMiseSetup(): Promise<EcosystemSetup> {
  const { parse, stringify } = await import("smol-toml");
  const config = parseToolConfig(readTextOrEmpty(join(xdgConfigHome(), "mise", "config.toml")), parse, MiseConfig);
  return {
    registryUrls: [],
    buildHome: ({ worktree }) => ({
      env: { MISE_TRUSTED_CONFIG_PATHS: worktree },
      files: { ".config/mise/config.toml": stringify(config) },
    }),
  };
}
