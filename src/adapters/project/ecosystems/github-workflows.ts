import * as z from "zod";
import type { Recipe } from "../../../domain/verification/project";
import type { ListedProjectFiles } from "./project-files";
import { ACTIVATE_VENV_COMMAND, CREATE_VENV_COMMANDS } from "./python";

const MAX_RECIPES = 2;
const GitHubWorkflowFile = z.object({
  jobs: z.record(
    z.string(),
    z.object({
      steps: z.array(z.object({ run: z.string().optional(), "working-directory": z.string().optional() })).catch([]),
    }),
  ),
});

/** A test runner, a tool's `test` task, or a script that is named for its tests. */
const TEST_COMMAND =
  /^(\w+=\S+ )*((\S+ ){0,3}(\S*\/)?(pytest|unittest|tox|nox|rspec|ctest|prove|phpunit|jest|vitest|mocha)( |$)|node .*--test\b|(npm|pnpm|yarn|bun|deno|go|cargo|dotnet|mix|swift|zig|composer|rake|bundle|make|just|task|\S*mvnw?|\S*gradlew?) (.* )?tests?\b|(make|\S*gradlew?) (.* )?check\b|((ba)?sh |\.\/)\S*tests?(\.sh)?( |$))/;
const SET_UP_COMMAND = /\b(install|ci|sync|build|generate|configure|cmake|make)\b/;
/** What belongs to the CI's own machine, or would change this one or reach outside it. */
const CI_ONLY_COMMAND =
  /\$\{\{|\$GITHUB_|\b(sudo|apt|apt-get|brew|docker|curl|wget|git|publish|deploy|upload|release|codecov|coveralls|rustup|pipx)\b| (-g|--global)\b/;

/** What the jobs of GitHub's workflows run, up to their tests. */
export async function findWorkflowRecipes(files: ListedProjectFiles): Promise<Recipe[]> {
  const recipes: Recipe[] = [];
  for (const path of files.paths.filter((one) => /^\.github\/workflows\/[^/]+\.ya?ml$/.test(one))) {
    const { parse } = await import("yaml");
    const workflow = await files
      .read(path)
      .then((text = "") => GitHubWorkflowFile.parse(parse(text, { logLevel: "error" })))
      // A workflow that GitHub could not run says nothing.
      .catch(() => undefined);
    for (const { steps } of Object.values(workflow?.jobs ?? {})) {
      const lines = steps
        .flatMap(({ run = "", "working-directory": folder }) =>
          folder ? [] : run.replace(/\\\r?\n/g, " ").split("\n"),
        )
        .map((line) => line.trim())
        .filter((line) => line && !line.startsWith("#") && !CI_ONLY_COMMAND.test(line));
      const index = lines.findIndex(
        (line) => TEST_COMMAND.test(line) && !/\b(install|add|sync|lint|fmt|format)\b/.test(line),
      );
      const test = lines[index];
      const setUp = lines.slice(0, index).filter((line) => SET_UP_COMMAND.test(line));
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
  return {
    setUp: [...CREATE_VENV_COMMANDS, ACTIVATE_VENV_COMMAND, ...setUp],
    test: `${ACTIVATE_VENV_COMMAND} && ${test}`,
  };
}
