import type { Recipe } from "../../../domain/verification/project";
import type { ProjectFiles } from "./project-files";

export function findGoRecipes(files: ProjectFiles): Recipe[] {
  return files.has("go.mod") ? [{ setUp: files.has("go.sum") ? ["go mod download"] : [], test: "go test ./..." }] : [];
}

export async function isCargoWorkspace(files: ProjectFiles): Promise<boolean> {
  return /^\[workspace\]/m.test((await files.read("Cargo.toml")) ?? "");
}

export async function findRustRecipes(files: ProjectFiles): Promise<Recipe[]> {
  if ((await files.read("Cargo.toml")) === undefined) return [];
  // Without a lockfile, fetching would write one into the Worker's files.
  const setUp = files.has("Cargo.lock") ? ["cargo fetch"] : [];
  const tests = (await isCargoWorkspace(files)) ? ["cargo test --workspace", "cargo test"] : ["cargo test"];
  return tests.map((test) => ({ setUp, test }));
}

/** A wrapper script downloads its tool from a host that the sandbox may block, so the installed tool is tried too. */
export function findJavaRecipes(files: ProjectFiles): Recipe[] {
  const programs = (wrapper: string, tool: string): string[] => (files.has(wrapper) ? [`./${wrapper}`, tool] : [tool]);
  const isGradle = ["build", "settings"].some((name) => files.has(`${name}.gradle`) || files.has(`${name}.gradle.kts`));
  return [
    ...(files.has("pom.xml") ? programs("mvnw", "mvn") : []).map((maven) => `${maven} --batch-mode test`),
    ...(isGradle ? programs("gradlew", "gradle") : []).map((gradle) => `${gradle} test`),
  ].map((test) => ({ setUp: [], test }));
}
