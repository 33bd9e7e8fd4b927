import type { Command } from "commander";
import { DATABASE_URL_VARIABLE } from "../../config/environment";

export const CLUSTER_HELP = `
Environment:
  ${DATABASE_URL_VARIABLE}      PostgreSQL, for serve, token and move-up
  SUPERAGENT_TEMPORAL_ADDRESS  Temporal's host and port; a loop or a device can take it from the hub
  SUPERAGENT_TEMPORAL_API_KEY  its key, if it needs one
  SUPERAGENT_HUB               for a loop or a device: the hub, and after commas its standbys
  SUPERAGENT_HUB_TOKEN         their token`;

export interface HubListenOptions {
  listen?: string;
  tlsCert?: string;
  tlsKey?: string;
}

export const DEFAULT_HUB_ADDRESS = "127.0.0.1:7420";

export function withHubOptions(command: Command): Command {
  const listenHelp = `where the hub listens (default: ${DEFAULT_HUB_ADDRESS}); beyond loopback it needs TLS`;
  return command
    .option("--listen <host:port>", listenHelp)
    .option("--tls-cert <file>", "the hub's certificate chain, in PEM")
    .option("--tls-key <file>", "its private key");
}

type ClusterCommand = "loop" | "device" | "tokenAdd" | "tokenList" | "tokenRevoke" | "moveUp" | "trial";

/** `superagent` and `superagent-cluster` both declare these, so that help and usage errors need no cluster package. */
export function declareClusterCommands(program: Command): Record<ClusterCommand, Command> {
  const add = (parent: Command, usage: string, description: string): Command =>
    parent.command(usage).description(description).addHelpText("after", CLUSTER_HELP);
  const loop = add(program, "loop", "run Workers' steps for a hub");
  const device = add(program, "device", "run a hub's tickets in a clone on this machine");
  device.option("--name <name>", "its tickets stay with this name (default: one for this machine and clone)");
  const token = add(program, "token", "add, list or revoke a hub's tokens");
  const tokenAdd = add(token, "add <name>", "create a token, and print it only this once");
  tokenAdd.option("--role <role>", "person (which also runs devices), device or loop", "person");
  const tokenList = add(token, "list", "list who has a token");
  const tokenRevoke = add(token, "revoke <name>", "take back all of a name's tokens, and end their connections");
  const moveUp = add(program, "move-up", "copy this repository's store into a hub's database");
  const trial = add(program, "trial", "start PostgreSQL, Temporal, a hub, a loop and a device on this machine");
  return { loop, device, tokenAdd, tokenList, tokenRevoke, moveUp, trial: withHubOptions(trial) };
}
