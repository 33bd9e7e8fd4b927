import { listFailedTests } from "../../../domain/verification/command-run";
import type { Project, Recipe, SetUpAttempt, SetUpReport } from "../../../domain/verification/project";
import { ALL_PATHS, type ProjectCommands } from "../../../domain/verification/request";
import { findSetUpFault } from "../../../domain/verification/set-up-fault";
import { shellQuote } from "../../../lib/text";

export type TryCommands = (setUp: string, verify: string) => Promise<Pick<SetUpAttempt, "run" | "durationMs">>;

/** Tries each project's recipes until one works. */
export async function findProjectCommands(projects: Project[], tryCommands: TryCommands): Promise<SetUpReport> {
  const attempts: SetUpAttempt[] = [];
  const chosen: SetUpAttempt[] = [];
  for (const { folder, recipes } of projects) {
    let best: SetUpAttempt | undefined;
    for (const recipe of recipes) {
      const { setUp, verify } = recipeCommands(folder, recipe);
      if (attempts.some((one) => one.setUp === setUp && one.verify === verify)) continue;
      if (attempts.some((one) => one.run.setUp?.exitCode && `${setUp} &&`.startsWith(`${one.setUp} &&`))) continue;
      // Once the tests all run, only a longer set-up for the same tests, as with a build, can turn red ones green.
      if (
        best?.run.errors.length === 0 &&
        !(failureScore(best) > 0 && setUp.startsWith(best.setUp) && best.verify.includes(recipe.test))
      )
        continue;
      const tried = await tryRecipe(folder, recipe, tryCommands);
      attempts.push(...tried);
      const last = tried.at(-1);
      if (last?.works && (!best || failureScore(last) < failureScore(best))) best = last;
    }
    if (best) chosen.push(best);
  }
  return buildSetUpReport(attempts, chosen);
}

export async function attemptCommands(
  folder: string,
  setUp: string,
  verify: string,
  tryCommands: TryCommands,
): Promise<SetUpAttempt> {
  const { run, durationMs } = await tryCommands(setUp, verify);
  const fault = findSetUpFault(run);
  const ranTests = run.outcomes ? run.outcomes.some(({ status }) => status !== "skipped") : run.exitCode === 0;
  const works =
    !run.setUp?.exitCode && (fault?.cause === "service" || (ranTests && (run.errors.length === 0 || !fault)));
  return { folder, setUp, verify, run, durationMs, works, fault };
}

export function buildSetUpReport(attempts: SetUpAttempt[], chosen: SetUpAttempt[], costUsd = 0): SetUpReport {
  const unsolved = attempts.filter(({ folder }) => !chosen.some((one) => one.folder === folder));
  const fault = [...chosen, ...unsolved].find(
    (one) => one.fault?.cause === "service" || one.fault?.cause === "hosts",
  )?.fault;
  return {
    attempts,
    chosen,
    commands:
      chosen.length > 0
        ? combineProjectCommands(chosen, new Set(attempts.map(({ folder }) => folder)).size > 1)
        : undefined,
    fault,
    costUsd,
  };
}

/** Drops each linter that fails already, since it would make every result fail. */
async function tryRecipe(folder: string, recipe: Recipe, tryCommands: TryCommands): Promise<SetUpAttempt[]> {
  const { setUp, verify } = recipeCommands(folder, recipe);
  const tried = await attemptCommands(folder, setUp, verify, tryCommands);
  const others = recipe.others?.filter((other) => !tried.run.errors.some((error) => error.endsWith(other)));
  if (others?.length === recipe.others?.length) return [tried];
  return [tried, ...(await tryRecipe(folder, { ...recipe, others }, tryCommands))];
}

export function recipeCommands(
  folder: string,
  { setUp, test, others = [] }: Recipe,
): Pick<SetUpAttempt, "setUp" | "verify"> {
  const inFolder = (steps: string[]): string => (steps.length > 0 ? cdPrefix(folder) + steps.join(" && ") : "");
  return { setUp: inFolder(setUp), verify: inFolder([test, ...others]) };
}

/** Of `several` folders, each command is only for its own, so that one with no command shows as unchecked. */
function combineProjectCommands(chosen: SetUpAttempt[], several: boolean): ProjectCommands {
  const verify: ProjectCommands["verify"] = {};
  for (const { folder, verify: command } of chosen) {
    const glob = folder && several ? `${folder}/**` : ALL_PATHS;
    const earlier = verify[glob];
    verify[glob] = earlier ? `${earlier} && ${command.slice(cdPrefix(folder).length)}` : command;
  }
  const setUps = chosen.flatMap(({ folder, setUp }) =>
    setUp && folder && chosen.length > 1 ? `(${setUp})` : setUp || [],
  );
  return { setUp: setUps.join(" && "), verify };
}

function cdPrefix(folder: string): string {
  return folder && `cd ${shellQuote(`./${folder}`)} && `;
}

function failureScore({ run }: SetUpAttempt): number {
  // A failure outside the tests is never excused, so it weighs more than any number of red tests.
  return listFailedTests(run).length + run.errors.length * 1e6;
}
