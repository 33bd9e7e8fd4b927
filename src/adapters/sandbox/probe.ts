import { mkdir, mkdtemp, readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { normalizeHost } from "../../lib/url";
import type { RegistryLogin } from "./logins";
import { findPackageRegistries, type PackageRegistries } from "./registries";
import { Sandbox } from "./sandbox";

/**
 * Starts and ends a sandbox in a scratch folder, or throws an error that says what to install. Returns the registry hosts
 * that the project in the folder `project` may reach, each with what happens to its login.
 */
export async function probeSandbox(programs: string, project = process.cwd()): Promise<string[]> {
  const scratch = await mkdtemp(join(tmpdir(), "superagent-trial-"));
  try {
    const folder = join(scratch, "ticket");
    await mkdir(folder);
    const registries = await findPackageRegistries();
    const writable = { worktree: folder, home: folder, temporary: folder, cache: folder, output: folder };
    const repository = { checkout: scratch, store: folder, commonDir: folder, gitDir: join(folder, "git", "dir") };
    const git = { submoduleGitDirs: [], alternates: [], configCopies: {}, safeConfigPaths: [], homeFiles: {} };
    const paths = { ...writable, ...repository, git, programs, submodules: [], readable: [] };
    await (await Sandbox.start(paths, registries)).close();
    const hosts = new Set([...registries.hosts, ...(await registries.findProjectHosts(await readdir(project)))]);
    return [...hosts].map((host) => describeRegistryHost(host, registries));
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

function describeRegistryHost(host: string, { logins, ecosystems }: PackageRegistries): string {
  const isOnHost = (url: string): boolean => normalizeHost(url) === host;
  const isForHost = ({ scope }: RegistryLogin): boolean => isOnHost(scope);
  if (logins.some(isForHost)) return `${host} (your login is added to reads)`;
  const hasUnusedLogin = ecosystems.some(
    (setup) => setup.logins?.some(isForHost) || setup.urlsWithUnusedLogin?.some(isOnHost),
  );
  return hasUnusedLogin ? `${host} (your login is not passed on)` : host;
}
