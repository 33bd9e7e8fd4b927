import { realpath } from "node:fs/promises";
import { createRequire } from "node:module";
import which from "which";
import { UserError } from "../lib/errors";

const CLUSTER_PACKAGE = "superagent-cluster";

/** The program that has Temporal's SDK, which is too large to ship with this one. */
export async function findClusterProgram(): Promise<string> {
  const command = await which(CLUSTER_PACKAGE, { nothrow: true });
  if (command) return createRequire(await realpath(command)).resolve(CLUSTER_PACKAGE);
  throw new UserError(
    `This needs ${CLUSTER_PACKAGE} on the PATH. In a clone of Superagent, run: npm run cluster && npm install --global ./src/cluster`,
  );
}

/** It reads the same arguments, and becomes this process, so that signals reach it. */
export async function runClusterProgram(): Promise<void> {
  const program = await findClusterProgram();
  createRequire(program)(program);
}
