import type { Recipe } from "../../../domain/verification/project";
import type { ProjectFiles } from "./project-files";

export function findGoRecipes(files: ProjectFiles): Recipe[] {
  return files.has("go.mod") ? [{ setUp: files.has("go.sum") ? ["go mod download"] : [], test: "go test ./..." }] : [];
}

export function isCargoWorkspace(manifest = ""): boolean {
  return /^\[workspace\]/m.test(manifest);
}

export async function findRustRecipes(files: ProjectFiles): Promise<Recipe[]> {
  const manifest = await files.read("Cargo.toml");
  if (manifest === undefined) return [];
  // Without a lockfile, fetching would write one into the Worker's files.
  const setUp = files.has("Cargo.lock") ? ["cargo fetch"] : [];
  const tests = [...(isCargoWorkspace(manifest) ? ["cargo test --workspace"] : []), "cargo test"];
  return tests.map((test) => ({ setUp, test }));
}

/** A wrapper downloads its tool, which may need a host that is not open, so an installed one is tried too. */
export function findJavaRecipes(files: ProjectFiles): Recipe[] {
  const programs = (wrapper: string, tool: string): string[] => (files.has(wrapper) ? [`./${wrapper}`, tool] : [tool]);
  const isGradle = ["build", "settings"].some((name) => files.has(`${name}.gradle`) || files.has(`${name}.gradle.kts`));
  return [
    ...(files.has("pom.xml") ? programs("mvnw", "mvn") : []).map((maven) => `${maven} --batch-mode test`),
    ...(isGradle ? programs("gradlew", "gradle") : []).map((gradle) => `${gradle} test`),
  ].map((test) => ({ setUp: [], test }));
}
