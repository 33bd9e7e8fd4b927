import { failedTests } from "../../domain/command-run";
import type { Attempt, Project, Recipe, SetUpReport } from "../../domain/project";
import { faultOf } from "../../domain/set-up-fault";
import { shellQuote } from "../../domain/text";
import { ALL_PATHS, type ProjectCommands } from "../../domain/verification";

export type TryCommands = (setUp: string, verify: string) => Promise<Pick<Attempt, "run" | "durationMs">>;

/** Tries each project's recipes until one works. */
export async function findCommands(projects: Project[], tryCommands: TryCommands): Promise<SetUpReport> {
  const attempts: Attempt[] = [];
  const chosen: Attempt[] = [];
  for (const { folder, recipes } of projects) {
    let best: Attempt | undefined;
    for (const recipe of recipes) {
      const { setUp, verify } = commandsOf(folder, recipe);
      if (attempts.some((one) => one.setUp === setUp && one.verify === verify)) continue;
      if (attempts.some((one) => one.run.setUp?.exitCode && `${setUp} &&`.startsWith(`${one.setUp} &&`))) continue;
      // Once the tests all run, only a longer set-up for the same tests, as with a build, can turn red ones green.
      if (
        best?.run.errors.length === 0 &&
        !(redCount(best) > 0 && setUp.startsWith(best.setUp) && best.verify.includes(recipe.test))
      )
        continue;
      const tried = await tryRecipe(folder, recipe, tryCommands);
      attempts.push(...tried);
      const last = tried.at(-1);
      if (last?.works && (!best || redCount(last) < redCount(best))) best = last;
    }
    if (best) chosen.push(best);
  }
  return reportOf(attempts, chosen);
}

export async function attempt(
  folder: string,
  setUp: string,
  verify: string,
  tryCommands: TryCommands,
): Promise<Attempt> {
  const { run, durationMs } = await tryCommands(setUp, verify);
  const fault = faultOf(run);
  const ranTests = run.outcomes ? run.outcomes.some(({ status }) => status !== "skipped") : run.exitCode === 0;
  const works =
    !run.setUp?.exitCode && (fault?.cause === "service" || (ranTests && (run.errors.length === 0 || !fault)));
  return { folder, setUp, verify, run, durationMs, works, fault };
}

export function reportOf(attempts: Attempt[], chosen: Attempt[], costUsd = 0): SetUpReport {
  const unsolved = attempts.filter(({ folder }) => !chosen.some((one) => one.folder === folder));
  const fault = [...chosen, ...unsolved].find(
    (one) => one.fault?.cause === "service" || one.fault?.cause === "hosts",
  )?.fault;
  return {
    attempts,
    chosen,
    commands:
      chosen.length > 0 ? joinProjects(chosen, new Set(attempts.map(({ folder }) => folder)).size > 1) : undefined,
    fault,
    costUsd,
  };
}

/** Drops each linter that fails already, since it would make every result fail. */
async function tryRecipe(folder: string, recipe: Recipe, tryCommands: TryCommands): Promise<Attempt[]> {
  const { setUp, verify } = commandsOf(folder, recipe);
  const tried = await attempt(folder, setUp, verify, tryCommands);
  const others = recipe.others?.filter((other) => !tried.run.errors.some((error) => error.endsWith(other)));
  if (others?.length === recipe.others?.length) return [tried];
  return [tried, ...(await tryRecipe(folder, { ...recipe, others }, tryCommands))];
}

export function commandsOf(folder: string, { setUp, test, others = [] }: Recipe): Pick<Attempt, "setUp" | "verify"> {
  const inFolder = (steps: string[]): string => (steps.length > 0 ? enter(folder) + steps.join(" && ") : "");
  return { setUp: inFolder(setUp), verify: inFolder([test, ...others]) };
}

/** Of `several` folders, each command is only for its own, so that one with no command shows as unchecked. */
function joinProjects(chosen: Attempt[], several: boolean): ProjectCommands {
  const verify: ProjectCommands["verify"] = {};
  for (const { folder, verify: command } of chosen) {
    const glob = folder && several ? `${folder}/**` : ALL_PATHS;
    const earlier = verify[glob];
    verify[glob] = earlier ? `${earlier} && ${command.slice(enter(folder).length)}` : command;
  }
  const setUps = chosen.flatMap(({ folder, setUp }) =>
    setUp && folder && chosen.length > 1 ? `(${setUp})` : setUp || [],
  );
  return { setUp: setUps.join(" && "), verify };
}

function enter(folder: string): string {
  return folder && `cd ${shellQuote(`./${folder}`)} && `;
}

function redCount({ run }: Attempt): number {
  // A failure outside the tests is never excused, so it weighs more than any number of red tests.
  return failedTests(run).length + run.errors.length * 1e6;
}
