import { basename } from "node:path";
import { probeCargo, readCargoSetup } from "./ecosystems/cargo";
import type { EcosystemSetup } from "./ecosystems/ecosystem";
import { readGoSetup } from "./ecosystems/go";
import { probeGradle, readGradleSetup } from "./ecosystems/gradle";
import { probeMaven, readMavenSetup } from "./ecosystems/maven";
import { readMiseSetup } from "./ecosystems/mise";
import { probeCorepack, readNodeSetup } from "./ecosystems/node";
import { probePoetry, readPythonSetup } from "./ecosystems/python";
import { extractUrls, uniqueHosts } from "./ecosystems/user-config";
import { runUserTool } from "./ecosystems/user-tools";
import { isSafeLogin, type RegistryLogin } from "./logins";

/** A probe starts a slow tool or uses the network, so it runs only for a project that has one of its manifests. */
const REGISTRY_PROBES = [
  { manifests: ["package.json"], run: probeCorepack },
  { manifests: ["poetry.lock", "poetry.toml"], run: probePoetry },
  { manifests: ["Cargo.toml"], run: probeCargo },
  { manifests: ["pom.xml"], run: probeMaven },
  { manifests: ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"], run: probeGradle },
];
/** A probe that found nothing, as when the network is down, can run again after this long. */
const PROBE_RETRY_MS = 60_000;

export const PROBED_MANIFESTS = REGISTRY_PROBES.flatMap(({ manifests }) => manifests);

/** Where the user's own tools get packages. */
export interface PackageRegistries {
  hosts: string[];
  /** The URLs of the Python indexes, without any credential. */
  pythonIndexes: string[];
  ecosystems: EcosystemSetup[];
  /** The logins that are added to the requests of commands. */
  logins: RegistryLogin[];
  /** The certificates that the tools' configs tell them to trust, in PEM. */
  certificates: string[];
  /** Finds the further hosts that a project with these files needs. Only the files' names are looked at. */
  findProjectHosts(files: string[]): Promise<string[]>;
}

/** Asks the tools themselves. They run in the user's home, so that no repository's config can add a registry. */
export async function findPackageRegistries(): Promise<PackageRegistries> {
  const askGem = runUserTool("gem", ["sources"]);
  const [node, python, go, gemSources] = await Promise.all([readNodeSetup(), readPythonSetup(), readGoSetup(), askGem]);
  const [cargo, maven, mise] = await Promise.all([readCargoSetup(), readMavenSetup(), readMiseSetup()]);
  const ecosystems = [node, python, go, cargo, maven, readGradleSetup(), mise];
  const probes = REGISTRY_PROBES.map(({ manifests, run }) => ({ manifests, run: cacheProbe(run) }));
  return {
    hosts: uniqueHosts([...ecosystems.flatMap(({ registryUrls }) => registryUrls), ...extractUrls(gemSources)]),
    pythonIndexes: python.registryUrls,
    ecosystems,
    logins: ecosystems.flatMap(({ logins = [] }) => logins).filter(isSafeLogin),
    certificates: ecosystems.flatMap(({ certificates = [] }) => certificates),
    async findProjectHosts(files): Promise<string[]> {
      const needed = probes.filter(({ manifests }) => files.some((file) => manifests.includes(basename(file))));
      return uniqueHosts((await Promise.all(needed.map(({ run }) => run()))).flat());
    },
  };
}

function cacheProbe(probe: () => Promise<string[]>): () => Promise<string[]> {
  let cached: Promise<string[]> | undefined;
  const run = async (): Promise<string[]> => {
    const urls = await probe().catch(() => []);
    if (urls.length === 0) setTimeout(() => (cached = undefined), PROBE_RETRY_MS).unref();
    return urls;
  };
  return () => (cached ??= run());
}
