import { realpath } from "node:fs/promises";
import { createRequire } from "node:module";
import { join } from "node:path";
import type { Command } from "commander";
import which from "which";
import { makeFolder } from "../adapters/disk/durable";
import { tryLock } from "../adapters/disk/lock";
import { Refusal } from "../domain/refusal";
import type { Site } from "./site";

const PACKAGE = "superagent-cluster";

export const DATABASE_URL = "SUPERAGENT_DATABASE_URL";

export const CLUSTER_COMMANDS = {
  loop: "take Workers' steps for a hub",
  device: "run a hub's tickets in a clone on this machine",
  token: "add, list or revoke a hub's tokens",
  "move-up": "copy this repository's store into a hub's database",
  trial: "start PostgreSQL, Temporal, a hub, a loop and a device on this machine",
};

export interface HubOptions {
  listen?: string;
  tlsCert?: string;
  tlsKey?: string;
}

export const DEFAULT_LISTEN = "127.0.0.1:7420";

export function withHubOptions(command: Command): Command {
  return command
    .option("--listen <host:port>", `where the hub listens (default: ${DEFAULT_LISTEN}); beyond loopback it needs TLS`)
    .option("--tls-cert <file>", "the hub's certificate chain, in PEM")
    .option("--tls-key <file>", "its private key");
}

/** The program that has Temporal's SDK, which is too large to ship with this one. */
export async function clusterProgram(): Promise<string> {
  const command = await which(PACKAGE, { nothrow: true });
  if (command) return createRequire(await realpath(command)).resolve(PACKAGE);
  throw new Refusal(
    `This needs ${PACKAGE} on the PATH. In a clone of Superagent, run: npm run cluster && npm install --global ./src/cluster`,
  );
}

/** It reads the same arguments, and becomes this process, so that signals reach it. */
export async function runCluster(): Promise<void> {
  const program = await clusterProgram();
  createRequire(program)(program);
}

/** A clone has one device at a time. */
export async function lockDevice({ store }: Site): ReturnType<typeof tryLock> {
  await makeFolder(store);
  return tryLock(join(store, "device.lock"));
}
