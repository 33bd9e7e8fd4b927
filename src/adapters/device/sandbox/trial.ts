import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findRegistries } from "./registries";
import { Sandbox } from "./sandbox";

/** Starts a sandbox in a scratch folder and ends it. Returns the registries' hosts, or refuses with what to install. */
export async function trySandbox(programs: string): Promise<string[]> {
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
    const place = { ...folders, gitDir: join(own, "git", "dir"), programs, submodules: [], readable: [] };
    await (await Sandbox.start(place, registries, () => Promise.resolve(false))).close();
    return registries.hosts;
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
