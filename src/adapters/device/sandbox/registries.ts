import { basename } from "node:path";
import { hostOf } from "../../../domain/host";
import { findCargo, probeCargo } from "./ecosystems/cargo";
import type { Ecosystem } from "./ecosystems/ecosystem";
import { findGo } from "./ecosystems/go";
import { findGradle, probeGradle } from "./ecosystems/gradle";
import { findMaven, probeMaven } from "./ecosystems/maven";
import { findMise } from "./ecosystems/mise";
import { findNode, probeCorepack } from "./ecosystems/node";
import { addresses, ask } from "./ecosystems/person";
import { findPython, probePoetry } from "./ecosystems/python";
import { isUsable, type Login } from "./logins";

/** These start a slow tool or use the network, so each runs only for a project that has one of its files. */
const PROBES = [
  { manifests: ["package.json"], run: probeCorepack },
  { manifests: ["poetry.lock", "poetry.toml"], run: probePoetry },
  { manifests: ["Cargo.toml"], run: probeCargo },
  { manifests: ["pom.xml"], run: probeMaven },
  { manifests: ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"], run: probeGradle },
];
/** A probe that found nothing, as when the network is down, is not repeated sooner. */
const RETRY_MS = 60_000;

export const MANIFESTS = PROBES.flatMap(({ manifests }) => manifests);

/** Where the person's own tools get packages. */
export interface Registries {
  hosts: string[];
  /** The Python indexes. No address here holds a credential. */
  python: string[];
  ecosystems: Ecosystem[];
  /** Those that are added to commands' requests. */
  logins: Login[];
  /** The further hosts of a project with these files. Only their names count. */
  hostsFor(files: string[]): Promise<string[]>;
}

/** Asks the tools themselves, in the person's home, so that no repository has a say. */
export async function findRegistries(): Promise<Registries> {
  const [node, python, go, gem] = await Promise.all([findNode(), findPython(), findGo(), ask("gem", ["sources"])]);
  const ecosystems = [node, python, go, findCargo(), findMaven(), findGradle(), findMise()];
  const probes = PROBES.map(({ manifests, run }) => ({ manifests, run: remembered(run) }));
  return {
    hosts: hostsOf([...ecosystems.flatMap((ecosystem) => ecosystem.addresses), ...addresses(gem)]),
    python: python.addresses,
    ecosystems,
    logins: ecosystems.flatMap(({ logins = [] }) => logins).filter(isUsable),
    async hostsFor(files): Promise<string[]> {
      const needed = probes.filter(({ manifests }) => files.some((file) => manifests.includes(basename(file))));
      return hostsOf((await Promise.all(needed.map(({ run }) => run()))).flat());
    },
  };
}

function hostsOf(list: string[]): string[] {
  return [...new Set(list.flatMap((address) => hostOf(address) ?? []))];
}

function remembered(probe: () => Promise<string[]>): () => Promise<string[]> {
  let answer: Promise<string[]> | undefined;
  return () =>
    (answer ??= probe()
      .catch(() => [])
      .then((found) => {
        if (found.length === 0) setTimeout(() => (answer = undefined), RETRY_MS).unref();
        return found;
      }));
}
