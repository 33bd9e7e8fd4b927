import { createHash } from "node:crypto";
import { homedir } from "node:os";
import { basename, join, resolve } from "node:path";
import { type Checkout, findCheckout } from "../adapters/device/checkout";
import { variable } from "./settings";

/** A checkout, and the folder that holds all that Superagent keeps for its repository. */
export interface Site {
  checkout: Checkout;
  store: string;
  /** The folder of our helper programs, which is that of the running bundle. */
  programs: string;
}

export function homeFolder(env: NodeJS.ProcessEnv): string {
  return resolve(expandHome(variable(env, "SUPERAGENT_HOME") ?? "~/.superagent"));
}

export function expandHome(path: string): string {
  return path.replace(/^~(?=$|[\\/])/, homedir);
}

export async function findSite(path: string, home: string): Promise<Site> {
  const checkout = await findCheckout(resolve(path));
  const name = basename(checkout.repository)
    .replace(/[^\w-]+/g, "_")
    .slice(0, 32);
  const hash = createHash("sha256").update(checkout.repository).digest("hex").slice(0, 12);
  return { checkout, store: join(home, `${name}-${hash}`), programs: __dirname };
}
