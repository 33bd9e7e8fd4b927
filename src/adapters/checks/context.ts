import { join } from "node:path";
import type { Clock } from "../../ports/clock";
import type { DeviceSettings } from "../../ports/device-settings";
import { findPackageRegistries, type PackageRegistries } from "../sandbox/registries";
import { SharedCheckCache } from "./cache";

/** The store's folders for the checks: one that holds a folder for each owner, and one that they all share. */
export const [CHECKS_FOLDER, CHECK_CACHE_FOLDER] = ["checks", "check-cache"];

/** What all of a repository's checks have in common. */
export interface CheckContext {
  checkoutRoot: string;
  store: string;
  programs: string;
  settings: () => DeviceSettings;
  clock: Clock;
  sharedCache: SharedCheckCache;
  registries: () => Promise<PackageRegistries>;
}

export function createCheckContext(parts: Omit<CheckContext, "sharedCache" | "registries">): CheckContext {
  let registries: Promise<PackageRegistries> | undefined;
  return {
    ...parts,
    sharedCache: new SharedCheckCache(join(parts.store, CHECK_CACHE_FOLDER)),
    registries: () => (registries ??= findPackageRegistries()),
  };
}
