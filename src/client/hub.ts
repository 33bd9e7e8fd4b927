import type { Checkout } from "../adapters/git/checkout";
import { GitObjects } from "../adapters/git/objects";
import { createSocketClient, type SocketClient } from "../api/transports/api-over-rpc";
import { connectToHub, type HubAccess } from "../api/transports/hub-socket";
import type { Configuration } from "../config/configuration";
import { findRepositoryKey, type RepositoryPaths } from "../config/repository-paths";
import { UserError } from "../lib/errors";

/** Undefined if the repository works on this machine alone. */
export function findConfiguredHub(site: RepositoryPaths, { hubs }: Configuration): HubAccess | undefined {
  return hubs[findRepositoryKey(site, hubs) ?? "."];
}

/** `repository` is a hub's name for its own: its first commit. */
export async function isCloneOf(checkout: Checkout, repository: string): Promise<boolean> {
  if (!checkout.git || !/^[0-9a-f]+$/.test(repository)) return false;
  return (await GitObjects.forCheckout(checkout).resolveCommit(repository)) !== undefined;
}

/** Rejects with a `Refusal` if trying again cannot help. */
export async function attachToHub(hub: HubAccess, checkout: Checkout): Promise<SocketClient> {
  const { peer, repository } = await connectToHub(hub, "api");
  const client = createSocketClient(peer);
  // A shallow clone lacks the first commit, and outside a repository there is nothing to mistake.
  if (!checkout.git || (await isCloneOf(checkout, repository)) || (await GitObjects.forCheckout(checkout).isShallow()))
    return client;
  client.close();
  throw new UserError(`The hub serves another repository than ${checkout.root}.`);
}
