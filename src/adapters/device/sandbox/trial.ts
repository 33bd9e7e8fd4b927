import { mkdir, mkdtemp, readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { hostOf } from "../../../domain/host";
import { NO_GIT } from "./git-view";
import type { Login } from "./logins";
import { findRegistries, type Registries } from "./registries";
import { Sandbox } from "./sandbox";

/**
 * Starts a sandbox in a scratch folder and ends it, or refuses with what to install. Returns the hosts of the registries
 * that are open to the project in the folder `project`, each with what becomes of its login.
 */
export async function trySandbox(programs: string, project = process.cwd()): Promise<string[]> {
  const scratch = await mkdtemp(join(tmpdir(), "superagent-trial-"));
  try {
    const own = join(scratch, "ticket");
    await mkdir(own);
    const registries = await findRegistries();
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
    const place = { ...folders, gitDir: join(own, "git", "dir"), programs, submodules: [], git: NO_GIT, readable: [] };
    await (await Sandbox.start(place, registries)).close();
    const hosts = new Set([...registries.hosts, ...(await registries.hostsFor(await readdir(project)))]);
    return [...hosts].map((host) => describe(host, registries));
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

function describe(host: string, { logins, ecosystems }: Registries): string {
  const isFor = ({ scope }: Login): boolean => hostOf(scope) === host;
  if (logins.some(isFor)) return `${host} (your login is added to reads)`;
  const isWithheld = ecosystems.some(
    ({ logins = [], withheld = [] }) => logins.some(isFor) || withheld.some((address) => hostOf(address) === host),
  );
  return isWithheld ? `${host} (your login is not passed on)` : host;
}
