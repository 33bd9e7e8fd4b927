import type { Checkout } from "../adapters/device/checkout";
import { Objects } from "../adapters/device/objects";
import { dialHub, type Hub } from "../api/hub-socket";
import { clientOf, type SocketClient } from "../api/socket";
import { Refusal } from "../domain/refusal";
import { keyOf } from "./channels";
import type { Configuration } from "./configuration";
import type { Site } from "./site";

/** Undefined if the repository works on this machine alone. */
export function hubOf(site: Site, { hubs }: Configuration): Hub | undefined {
  return hubs[keyOf(site, hubs) ?? "."];
}

/** `repository` is a hub's name for its own: its first commit. */
export async function isCloneOf(checkout: Checkout, repository: string): Promise<boolean> {
  if (!checkout.git || !/^[0-9a-f]+$/.test(repository)) return false;
  return (await Objects.of(checkout).resolve(repository)) !== undefined;
}

/** Rejects with a `Refusal` if trying again cannot help. */
export async function attach(hub: Hub, checkout: Checkout): Promise<SocketClient> {
  const { peer, repository } = await dialHub(hub, "api");
  const client = clientOf(peer);
  // A shallow clone lacks the first commit, and outside a repository there is nothing to mistake.
  if (!checkout.git || (await isCloneOf(checkout, repository)) || (await Objects.of(checkout).isShallow()))
    return client;
  client.close();
  throw new Refusal(`The hub serves another repository than ${checkout.root}.`);
}
