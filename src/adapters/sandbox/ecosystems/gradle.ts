import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { listFolderByVersion } from "../../process/toolchains";
import type { EcosystemSetup } from "./ecosystem";
import { extractUrls } from "./user-config";
import { JAVA_TIMEOUT_MS, runUserTool, withProbeFolder } from "./user-tools";

const PROBE_SETTINGS = `def all = pluginManagement.repositories
[all.mavenCentral(), all.gradlePluginPortal(), all.google()].each { println "repository $it.url" }
`;

export function readGradleSetup(): EcosystemSetup {
  return {
    registryUrls: [],
    buildHome: ({ home, cache, cacheSlot: slot }) => ({
      env: { GRADLE_USER_HOME: join(home, ".gradle") },
      folderLinks: {
        // A Gradle keeps its caches locked until another asks for them on the loopback network, which sandboxes do not share.
        ".gradle/caches": join(cache, "gradle", `caches-${slot}`),
        ".gradle/wrapper": join(cache, "gradle", "wrapper"),
      },
    }),
  };
}

/** Gradle's built-in repositories. The person's init scripts may hold credentials, so they apply neither here nor inside. */
export function probeGradleRegistries(): Promise<string[]> {
  return withProbeFolder({ "settings.gradle": PROBE_SETTINGS }, async (cwd) => {
    const args = ["--offline", "--no-daemon", "--quiet", "--gradle-user-home", join(cwd, "home"), "help"];
    const run = (program: string): Promise<string> => runUserTool(program, args, { cwd, timeoutMs: JAVA_TIMEOUT_MS });
    const fromWrapper = listFolderByVersion(
      join(process.env.GRADLE_USER_HOME || join(homedir(), ".gradle"), "wrapper", "dists"),
    )
      .flatMap(listFolderByVersion)
      .flatMap(listFolderByVersion)
      .map((folder) => join(folder, "bin", "gradle"))
      .findLast((program) => existsSync(program));
    const answer = (await run("gradle")) || (fromWrapper ? await run(fromWrapper) : "");
    return extractUrls(answer.match(/^repository .*/gm)?.join(" ") ?? "");
  });
}
