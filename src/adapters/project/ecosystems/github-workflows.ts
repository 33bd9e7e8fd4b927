import * as z from "zod";
import type { Recipe } from "../../../domain/verification/project";
import type { ListedProjectFiles } from "./project-files";
import { ACTIVATE_VENV_COMMAND, CREATE_VENV_COMMANDS } from "./python";

const MAX_RECIPES = 2;
const WorkflowStep = z.object({ run: z.string().default(""), "working-directory": z.string().optional() });
const WorkflowFile = z.object({ jobs: z.record(z.string(), z.object({ steps: z.array(WorkflowStep).catch([]) })) });

/** Matches a test runner, a tool's `test` task, or a script that is named for its tests. */
const TEST_COMMAND =
  /^(\w+=\S+ )*((\S+ ){0,3}(\S*\/)?(pytest|unittest|tox|nox|rspec|ctest|prove|phpunit|jest|vitest|mocha)( |$)|node .*--test\b|(npm|pnpm|yarn|bun|deno|go|cargo|dotnet|mix|swift|zig|composer|rake|bundle|make|just|task|\S*mvnw?|\S*gradlew?) (.* )?tests?\b|(make|\S*gradlew?) (.* )?check\b|((ba)?sh |\.\/)\S*tests?(\.sh)?( |$))/;
const NON_TEST_COMMAND = /\b(install|add|sync|lint|fmt|format)\b/;
const SET_UP_COMMAND = /\b(install|ci|sync|build|generate|configure|cmake|make)\b/;
/** Matches a command that needs the CI's own machine, or that would change this machine or reach outside it. */
const CI_ONLY_COMMAND =
  /\$\{\{|\$GITHUB_|\b(sudo|apt|apt-get|brew|docker|curl|wget|git|publish|deploy|upload|release|codecov|coveralls|rustup|pipx)\b| (-g|--global)\b/;

/** Makes a recipe from each job of the GitHub workflows that runs tests. */
export async function findWorkflowRecipes(files: ListedProjectFiles): Promise<Recipe[]> {
  const recipes: Recipe[] = [];
  for (const path of files.paths.filter((path) => /^\.github\/workflows\/[^/]+\.ya?ml$/.test(path))) {
    const { parse } = await import("yaml");
    const parsing = files.read(path).then((text = "") => WorkflowFile.parse(parse(text, { logLevel: "error" })));
    // GitHub could not run an invalid workflow either, so it is skipped.
    const workflow = await parsing.catch(() => undefined);
    recipes.push(...Object.values(workflow?.jobs ?? {}).flatMap(({ steps }) => toRecipe(steps) ?? []));
  }
  return recipes.slice(0, MAX_RECIPES);
}

function toRecipe(steps: z.infer<typeof WorkflowStep>[]): Recipe | undefined {
  const lines = steps
    .flatMap((step) => (step["working-directory"] ? [] : step.run.replace(/\\\r?\n/g, " ").split("\n")))
    .map((line) => line.trim())
    .filter((line) => line && !line.startsWith("#") && !CI_ONLY_COMMAND.test(line));
  const test = lines.find((line) => TEST_COMMAND.test(line) && !NON_TEST_COMMAND.test(line));
  if (!test) return undefined;
  const setUp = lines.slice(0, lines.indexOf(test)).filter((line) => SET_UP_COMMAND.test(line));
  if (!setUp.some((line) => /\bpip3? install/.test(line))) return { setUp, test };
  // CI installs into its machine's own Python, which a project must not change here.
  const venv = [...CREATE_VENV_COMMANDS, ACTIVATE_VENV_COMMAND];
  return { setUp: [...venv, ...setUp], test: `${ACTIVATE_VENV_COMMAND} && ${test}` };
}
