import { mkdir, mkdtemp, readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { normalizeHost } from "../../lib/url";
import { EMPTY_GIT_VIEW } from "./git-view";
import type { RegistryLogin } from "./logins";
import { findPackageRegistries, type PackageRegistries } from "./registries";
import { Sandbox } from "./sandbox";

/**
 * Starts a sandbox in a scratch folder and ends it, or refuses with what to install. Returns the hosts of the registries
 * that are open to the project in the folder `project`, each with what becomes of its login.
 */
export async function probeSandbox(programs: string, project = process.cwd()): Promise<string[]> {
  const scratch = await mkdtemp(join(tmpdir(), "superagent-trial-"));
  try {
    const own = join(scratch, "ticket");
    await mkdir(own);
    const registries = await findPackageRegistries();
    const folders = {
      worktree: own,
      home: own,
      temporary: own,
      cache: own,
      output: own,
      checkout: scratch,
      store: own,
      commonDir: own,
    };
    const place = {
      ...folders,
      gitDir: join(own, "git", "dir"),
      programs,
      submodules: [],
      git: EMPTY_GIT_VIEW,
      readable: [],
    };
    await (await Sandbox.start(place, registries)).close();
    const hosts = new Set([...registries.hosts, ...(await registries.findProjectHosts(await readdir(project)))]);
    return [...hosts].map((host) => describeRegistryHost(host, registries));
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

function describeRegistryHost(host: string, { logins, ecosystems }: PackageRegistries): string {
  const isFor = ({ scope }: RegistryLogin): boolean => normalizeHost(scope) === host;
  if (logins.some(isFor)) return `${host} (your login is added to reads)`;
  const isWithheld = ecosystems.some(
    ({ logins = [], urlsWithUnusedLogin: withheld = [] }) =>
      logins.some(isFor) || withheld.some((address) => normalizeHost(address) === host),
  );
  return isWithheld ? `${host} (your login is not passed on)` : host;
}
