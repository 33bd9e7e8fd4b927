import { join } from "node:path";
import { parse, stringify } from "smol-toml";
import * as z from "zod";
import type { Ecosystem } from "./ecosystem";
import { configHome, parseConfig, readText } from "./person";

const Version = z.union([z.string(), z.array(z.string()), z.object({ version: z.string() })]);
/** The rest is left out, since its variables may hold credentials. */
const Config = z.object({ tools: z.record(z.string(), Version.catch("latest")).default({}) });

/** The shims of mise choose a version by the person's config, and refuse a project's until it is trusted. */
export function findMise(): Ecosystem {
  const config = parseConfig(readText(join(configHome(), "mise", "config.toml")), parse, Config);
  return {
    addresses: [],
    furnish: ({ worktree }) => ({
      env: { MISE_TRUSTED_CONFIG_PATHS: worktree },
      files: { ".config/mise/config.toml": stringify(config) },
    }),
  };
}
