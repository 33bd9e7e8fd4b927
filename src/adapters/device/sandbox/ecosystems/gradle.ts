import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { children } from "../toolchains";
import type { Ecosystem } from "./ecosystem";
import { addresses, ask, inScratch, JAVA_TIMEOUT_MS } from "./person";

const SETTINGS = `def all = pluginManagement.repositories
[all.mavenCentral(), all.gradlePluginPortal(), all.google()].each { println "repository $it.url" }
`;

export function findGradle(): Ecosystem {
  return {
    addresses: [],
    furnish: ({ home, cache, slot }) => ({
      env: { GRADLE_USER_HOME: join(home, ".gradle") },
      links: {
        // A Gradle keeps its caches locked until another asks for them on the loopback network, which sandboxes do not share.
        ".gradle/caches": join(cache, "gradle", `caches-${slot}`),
        ".gradle/wrapper": join(cache, "gradle", "wrapper"),
      },
    }),
  };
}

/** Gradle's built-in repositories. The person's init scripts may hold credentials, so they apply neither here nor inside. */
export function probeGradle(): Promise<string[]> {
  return inScratch({ "settings.gradle": SETTINGS }, async (cwd) => {
    const args = ["--offline", "--no-daemon", "--quiet", "--gradle-user-home", join(cwd, "home"), "help"];
    const run = (program: string): Promise<string> => ask(program, args, { cwd, timeoutMs: JAVA_TIMEOUT_MS });
    const fromWrapper = children(join(process.env.GRADLE_USER_HOME || join(homedir(), ".gradle"), "wrapper", "dists"))
      .flatMap(children)
      .flatMap(children)
      .map((folder) => join(folder, "bin", "gradle"))
      .findLast((program) => existsSync(program));
    const answer = (await run("gradle")) || (fromWrapper ? await run(fromWrapper) : "");
    return addresses(answer.match(/^repository .*/gm)?.join(" ") ?? "");
  });
}
