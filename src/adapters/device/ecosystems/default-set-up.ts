import type { ProjectFiles } from "./files";
import { nodeInstall } from "./node";

/** Each command leaves the lockfile as it is. */
const BY_LOCKFILE = {
  "uv.lock": "uv sync --frozen",
  "poetry.lock": "poetry install",
  "Gemfile.lock": "bundle install",
  "composer.lock": "composer install",
};

/** The set-up of a project for which nobody has chosen one. */
export async function defaultSetUp(files: ProjectFiles): Promise<string | undefined> {
  return (await nodeInstall(files)) ?? Object.entries(BY_LOCKFILE).find(([lockfile]) => files.has(lockfile))?.[1];
}
