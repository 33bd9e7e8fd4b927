import { createHash } from "node:crypto";
import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, isAbsolute, join, resolve } from "node:path";
import { type Checkout, findCheckout } from "../adapters/git/checkout";
import { readVariable } from "./environment";

/** A checkout, and the folder that holds all that Superagent keeps for its repository. */
export interface RepositoryPaths {
  checkout: Checkout;
  store: string;
  /** The folder of our helper programs, which is that of the running bundle. */
  programs: string;
}

export function superagentHome(env: NodeJS.ProcessEnv): string {
  return resolve(expandHome(readVariable(env, "SUPERAGENT_HOME") ?? "~/.superagent"));
}

export function expandHome(path: string): string {
  return path.replace(/^~(?=$|[\\/])/, homedir);
}

export async function findRepositoryPaths(path: string, home: string): Promise<RepositoryPaths> {
  const checkout = await findCheckout(resolve(path));
  const name = basename(checkout.repository)
    .replace(/[^\w-]+/g, "_")
    .slice(0, 32);
  const hash = createHash("sha256").update(checkout.repository).digest("hex").slice(0, 12);
  return { checkout, store: join(home, `${name}-${hash}`), programs: __dirname };
}

/** The key of `superagent.channels` that names this repository. */
export function findRepositoryKey({ checkout }: RepositoryPaths, all: Record<string, unknown>): string | undefined {
  return Object.keys(all).find((key) => {
    const path = expandHome(key);
    return (
      isAbsolute(path) && existsSync(path) && [checkout.repository, checkout.root].includes(realpathSync.native(path))
    );
  });
}
