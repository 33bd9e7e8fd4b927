import { basename } from "node:path";
import { normalizeHost } from "../../lib/url";
import { probeCargoRegistries, readCargoSetup } from "./ecosystems/cargo";
import type { EcosystemSetup } from "./ecosystems/ecosystem";
import { readGoSetup } from "./ecosystems/go";
import { probeGradleRegistries, readGradleSetup } from "./ecosystems/gradle";
import { probeMavenRegistries, readMavenSetup } from "./ecosystems/maven";
import { readMiseSetup } from "./ecosystems/mise";
import { probeCorepackRegistries, readNodeSetup } from "./ecosystems/node";
import { probePoetryRegistries, readPythonSetup } from "./ecosystems/python";
import { extractUrls } from "./ecosystems/user-config";
import { runUserTool } from "./ecosystems/user-tools";
import { isSafeLogin, type RegistryLogin } from "./logins";

/** These start a slow tool or use the network, so each runs only for a project that has one of its files. */
const REGISTRY_PROBES = [
  { manifests: ["package.json"], run: probeCorepackRegistries },
  { manifests: ["poetry.lock", "poetry.toml"], run: probePoetryRegistries },
  { manifests: ["Cargo.toml"], run: probeCargoRegistries },
  { manifests: ["pom.xml"], run: probeMavenRegistries },
  {
    manifests: ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"],
    run: probeGradleRegistries,
  },
];
/** A probe that found nothing, as when the network is down, is not repeated sooner. */
const PROBE_RETRY_MS = 60_000;

export const PROBED_MANIFESTS = REGISTRY_PROBES.flatMap(({ manifests }) => manifests);

/** Where the person's own tools get packages. */
export interface PackageRegistries {
  hosts: string[];
  /** The Python indexes. No address here holds a credential. */
  pythonIndexes: string[];
  ecosystems: EcosystemSetup[];
  /** Those that are added to commands' requests. */
  logins: RegistryLogin[];
  /** The further hosts of a project with these files. Only their names count. */
  findProjectHosts(files: string[]): Promise<string[]>;
}

/** Asks the tools themselves, in the person's home, so that no repository has a say. */
export async function findPackageRegistries(): Promise<PackageRegistries> {
  const [node, python, go, gem] = await Promise.all([
    readNodeSetup(),
    readPythonSetup(),
    readGoSetup(),
    runUserTool("gem", ["sources"]),
  ]);
  const ecosystems = [node, python, go, readCargoSetup(), readMavenSetup(), readGradleSetup(), readMiseSetup()];
  const probes = REGISTRY_PROBES.map(({ manifests, run }) => ({ manifests, run: cacheProbe(run) }));
  return {
    hosts: uniqueHosts([...ecosystems.flatMap((ecosystem) => ecosystem.registryUrls), ...extractUrls(gem)]),
    pythonIndexes: python.registryUrls,
    ecosystems,
    logins: ecosystems.flatMap(({ logins = [] }) => logins).filter(isSafeLogin),
    async findProjectHosts(files): Promise<string[]> {
      const needed = probes.filter(({ manifests }) => files.some((file) => manifests.includes(basename(file))));
      return uniqueHosts((await Promise.all(needed.map(({ run }) => run()))).flat());
    },
  };
}

function uniqueHosts(list: string[]): string[] {
  return [...new Set(list.flatMap((address) => normalizeHost(address) ?? []))];
}

function cacheProbe(probe: () => Promise<string[]>): () => Promise<string[]> {
  let answer: Promise<string[]> | undefined;
  return () =>
    (answer ??= probe()
      .catch(() => [])
      .then((found) => {
        if (found.length === 0) setTimeout(() => (answer = undefined), PROBE_RETRY_MS).unref();
        return found;
      }));
}
