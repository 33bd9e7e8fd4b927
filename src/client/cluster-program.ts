import { realpath } from "node:fs/promises";
import { createRequire } from "node:module";
import which from "which";
import { UserError } from "../lib/errors";

const CLUSTER_PACKAGE = "superagent-cluster";

/** Finds the program that has Temporal's SDK, which is too large to ship with this one. */
export async function findClusterProgram(): Promise<string> {
  const command = await which(CLUSTER_PACKAGE, { nothrow: true });
  if (command) return createRequire(await realpath(command)).resolve(CLUSTER_PACKAGE);
  throw new UserError(
    `This needs ${CLUSTER_PACKAGE} on the PATH. In a clone of Superagent, run: npm run cluster && npm install --global ./src/cluster`,
  );
}

/** Loads the cluster program into this process, so that it reads the same arguments and gets the same signals. */
export async function runClusterProgram(): Promise<void> {
  const program = await findClusterProgram();
  createRequire(program)(program);
}
