import { homedir } from "node:os";
import { join } from "node:path";
import { listFolderByVersion } from "../../process/toolchains";
import type { EcosystemSetup } from "./ecosystem";
import { extractUrls } from "./user-config";
import { runJavaTool, withProbeFolder } from "./user-tools";

const PROBE_SETTINGS = `def all = pluginManagement.repositories
[all.mavenCentral(), all.gradlePluginPortal(), all.google()].each { println "repository $it.url" }
`;

export function readGradleSetup(): EcosystemSetup {
  return {
    registryUrls: [],
    buildHome: ({ home, cache, cacheSlot }) => ({
      env: { GRADLE_USER_HOME: join(home, ".gradle") },
      folderLinks: {
        // Gradle keeps its caches locked until another Gradle asks for them over the loopback network. Sandboxes do not
        // share that network, so each running sandbox needs caches of its own.
        ".gradle/caches": join(cache, "gradle", `caches-${cacheSlot}`),
        ".gradle/wrapper": join(cache, "gradle", "wrapper"),
      },
    }),
  };
}

/** Finds Gradle's built-in repositories. The user's init scripts may hold credentials, so they are never used. */
export function probeGradle(): Promise<string[]> {
  return withProbeFolder({ "settings.gradle": PROBE_SETTINGS }, async (cwd) => {
    const args = ["--offline", "--no-daemon", "--quiet", "--gradle-user-home", join(cwd, "home"), "help"];
    const dists = join(process.env.GRADLE_USER_HOME || join(homedir(), ".gradle"), "wrapper", "dists");
    const downloads = listFolderByVersion(dists).flatMap(listFolderByVersion).flatMap(listFolderByVersion);
    return extractUrls(await runJavaTool("gradle", args, cwd, downloads), { within: /^repository .*/gm });
  });
}
