import { findNodeInstallCommand } from "./node";
import type { ProjectFiles } from "./project-files";

/** Each command leaves the lockfile as it is. */
const INSTALL_COMMAND_BY_LOCKFILE = {
  "uv.lock": "uv sync --frozen",
  "poetry.lock": "poetry install",
  "Gemfile.lock": "bundle install",
  "composer.lock": "composer install",
};

/** The set-up of a project for which nobody has chosen one. */
export async function findDefaultSetUp(files: ProjectFiles): Promise<string | undefined> {
  return (
    (await findNodeInstallCommand(files)) ??
    Object.entries(INSTALL_COMMAND_BY_LOCKFILE).find(([lockfile]) => files.has(lockfile))?.[1]
  );
}
