import { join } from "node:path";
import type { Clock } from "../../../domain/clock";
import { findRegistries, type Registries } from "../sandbox/registries";
import type { DeviceSettings } from "../settings";
import { SharedCache } from "./cache";

/** The store's folders for the checks: one that holds a folder for each owner, and one that they all share. */
export const [CHECKS_FOLDER, SHARED_FOLDER] = ["checks", "check-cache"];

/** What all of a repository's checks have in common. */
export interface CheckMachine {
  checkout: string;
  store: string;
  programs: string;
  settings: () => DeviceSettings;
  clock: Clock;
  shared: SharedCache;
  registries: () => Promise<Registries>;
}

export function checkMachine(parts: Omit<CheckMachine, "shared" | "registries">): CheckMachine {
  let registries: Promise<Registries> | undefined;
  return {
    ...parts,
    shared: new SharedCache(join(parts.store, SHARED_FOLDER)),
    registries: () => (registries ??= findRegistries()),
  };
}
