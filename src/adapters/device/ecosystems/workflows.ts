import * as z from "zod";
import type { Recipe } from "../../../domain/project";
import type { ListedFiles } from "./files";
import { ACTIVATE, MAKE_VENV } from "./python";

const MAX_RECIPES = 2;
const Workflow = z.object({
  jobs: z.record(
    z.string(),
    z.object({
      steps: z.array(z.object({ run: z.string().optional(), "working-directory": z.string().optional() })).catch([]),
    }),
  ),
});

const TESTS = /\b(test|tests|pytest|tox|nox|check|rspec|ctest|prove)\b/;
const PREPARES = /\b(install|ci|sync|build|generate|configure|cmake|make)\b/;
/** What belongs to the CI's own machine, or would change this one or reach outside it. */
const FOR_CI_ONLY =
  /\$\{\{|\$GITHUB_|\b(sudo|apt|apt-get|brew|docker|curl|wget|git|publish|deploy|upload|release|codecov|coveralls|rustup|pipx)\b| (-g|--global)\b/;

/** What the jobs of GitHub's workflows run, up to their tests. */
export async function workflowRecipes(files: ListedFiles): Promise<Recipe[]> {
  const { parseDocument } = await import("yaml");
  const recipes: Recipe[] = [];
  for (const path of files.paths.filter((one) => /^\.github\/workflows\/[^/]+\.ya?ml$/.test(one))) {
    const workflow = Workflow.safeParse(parseDocument((await files.read(path)) ?? "").toJS()).data;
    for (const { steps } of Object.values(workflow?.jobs ?? {})) {
      const lines = steps
        .flatMap(({ run = "", "working-directory": folder }) =>
          folder ? [] : run.replace(/\\\r?\n/g, " ").split("\n"),
        )
        .map((line) => line.trim())
        .filter((line) => line && !line.startsWith("#") && !FOR_CI_ONLY.test(line));
      const index = lines.findIndex((line) => TESTS.test(line) && !/\b(install|sync|lint|fmt|format)\b/.test(line));
      const test = lines[index];
      const setUp = lines.slice(0, index).filter((line) => PREPARES.test(line));
      if (test)
        recipes.push(
          setUp.some((line) => /\bpip3? install/.test(line)) ? inVirtualEnvironment(setUp, test) : { setUp, test },
        );
    }
  }
  return recipes.slice(0, MAX_RECIPES);
}

/** CI installs into its machine's own Python, which a project must not change here. */
function inVirtualEnvironment(setUp: string[], test: string): Recipe {
  return { setUp: [...MAKE_VENV, ACTIVATE, ...setUp], test: `${ACTIVATE} && ${test}` };
}
