import type { Checkout } from "../adapters/git/checkout";
import { GitObjects } from "../adapters/git/objects";
import { createSocketClient, type SocketClient } from "../api/transports/api-over-rpc";
import { connectToHub } from "../api/transports/hub-socket";
import type { Configuration } from "../config/configuration";
import { findRepositoryKey, type RepositoryPaths } from "../config/repository-paths";
import type { HubAccess } from "../domain/team";
import { UserError } from "../lib/errors";

/** Returns undefined if the repository is not attached to a hub. */
export function findConfiguredHub(paths: RepositoryPaths, { hubs }: Configuration): HubAccess | undefined {
  return hubs[findRepositoryKey(paths, hubs) ?? "."];
}

/** A hub identifies its `repository` by the first commit. */
export async function isCloneOf(checkout: Checkout, repository: string): Promise<boolean> {
  if (!checkout.git || !/^[0-9a-f]+$/.test(repository)) return false;
  return (await GitObjects.forCheckout(checkout).resolveCommit(repository)) !== undefined;
}

/** Rejects with a `UserError` if trying again cannot help. */
export async function attachToHub(hub: HubAccess, checkout: Checkout): Promise<SocketClient> {
  const { peer, repository } = await connectToHub(hub, "api");
  const client = createSocketClient(peer);
  // A shallow clone lacks the first commit, and a folder that is not a repository has none, so neither can be checked.
  if (!checkout.git || (await isCloneOf(checkout, repository)) || (await GitObjects.forCheckout(checkout).isShallow()))
    return client;
  client.close();
  throw new UserError(`The hub serves another repository than ${checkout.root}.`);
}
