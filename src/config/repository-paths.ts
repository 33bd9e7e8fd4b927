import { createHash } from "node:crypto";
import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, isAbsolute, join, resolve } from "node:path";
import { type Checkout, findCheckout } from "../adapters/git/checkout";
import { readVariable } from "./environment";

export interface RepositoryPaths {
  checkout: Checkout;
  /** The folder that holds all that Superagent keeps for the repository. */
  store: string;
  /** The folder of the running bundle, which also holds Superagent's helper programs. */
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

/** Finds this repository's key in a setting that is keyed by path, such as `superagent.channels`. */
export function findRepositoryKey({ checkout }: RepositoryPaths, setting: object): string | undefined {
  const isThisRepository = (path: string): boolean =>
    isAbsolute(path) && existsSync(path) && [checkout.repository, checkout.root].includes(realpathSync.native(path));
  return Object.keys(setting).find((key) => isThisRepository(expandHome(key)));
}
