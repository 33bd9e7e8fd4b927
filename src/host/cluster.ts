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

export const CLUSTER_HELP = `
Environment:
  ${DATABASE_URL}      PostgreSQL, for serve, token and move-up
  SUPERAGENT_TEMPORAL_ADDRESS  Temporal's host and port; a loop or a device can take it from the hub
  SUPERAGENT_TEMPORAL_API_KEY  its key, if it needs one
  SUPERAGENT_HUB               for a loop or a device: the hub, and after commas its standbys
  SUPERAGENT_HUB_TOKEN         their token`;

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

type ClusterCommand = "loop" | "device" | "tokenAdd" | "tokenList" | "tokenRevoke" | "moveUp" | "trial";

/** Both programs declare these, so that their help and usage errors need no cluster package. */
export function declareClusterCommands(program: Command): Record<ClusterCommand, Command> {
  const add = (parent: Command, usage: string, description: string): Command =>
    parent.command(usage).description(description).addHelpText("after", CLUSTER_HELP);
  const loop = add(program, "loop", "take Workers' steps for a hub");
  const device = add(program, "device", "run a hub's tickets in a clone on this machine").option(
    "--name <name>",
    "its tickets stay with this name (default: one for this machine and clone)",
  );
  const token = add(program, "token", "add, list or revoke a hub's tokens");
  return {
    loop,
    device,
    tokenAdd: add(token, "add <name>", "print a new token, this once").option(
      "--role <role>",
      "person (which also runs devices), device or loop",
      "person",
    ),
    tokenList: add(token, "list", "list who has one"),
    tokenRevoke: add(token, "revoke <name>", "take back all of a name's tokens, and end their connections"),
    moveUp: add(program, "move-up", "copy this repository's store into a hub's database"),
    trial: withHubOptions(
      add(program, "trial", "start PostgreSQL, Temporal, a hub, a loop and a device on this machine"),
    ),
  };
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
