import { dirname, join } from "node:path";
import type { Clock } from "../../ports/clock";
import type { DeviceSettings } from "../../ports/device-settings";
import { Machine } from "../machine/machine";
import { findPackageRegistries, type PackageRegistries } from "../sandbox/registries";
import { SharedCheckCache } from "./cache";
import { InstallTemplates } from "./install-templates";

/** This folder of the store has a subfolder for each owner of checks. */
export const CHECKS_FOLDER = "checks";
export const MERGE_QUEUE_OWNER = "merge-queue";
export const CHECK_CACHE_FOLDER = "check-cache";

/** What all of a repository's checks share. */
export interface CheckContext {
  checkoutRoot: string;
  store: string;
  /** The folder of Superagent's helper programs. */
  programs: string;
  settings: () => DeviceSettings;
  clock: Clock;
  sharedCache: SharedCheckCache;
  installTemplates: InstallTemplates;
  machine: Machine;
  registries: () => Promise<PackageRegistries>;
}

export function createCheckContext(
  deps: Omit<CheckContext, "sharedCache" | "installTemplates" | "machine" | "registries">,
): CheckContext {
  let registries: Promise<PackageRegistries> | undefined;
  const sharedCache = new SharedCheckCache(join(deps.store, CHECK_CACHE_FOLDER));
  const installTemplates = new InstallTemplates(join(deps.store, CHECK_CACHE_FOLDER, "installs"));
  const machine = new Machine(dirname(deps.store), () => deps.settings().machine);
  return {
    ...deps,
    sharedCache,
    installTemplates,
    machine,
    registries: () => (registries ??= findPackageRegistries()),
  };
}
