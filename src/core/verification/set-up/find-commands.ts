import { NO_SPEND } from "../../../domain/sessions/spend";
import { listFailedTests } from "../../../domain/verification/command-run";
import type { Project, Recipe, SetUpAttempt, SetUpReport } from "../../../domain/verification/project";
import { ALL_PATHS, type ProjectCommands } from "../../../domain/verification/request";
import { findSetUpFault } from "../../../domain/verification/set-up-fault";
import { shellQuote } from "../../../lib/text";

type CommandPair = Pick<SetUpAttempt, "setUp" | "verify">;
export type TryCommands = (setUp: string, verify: string) => Promise<Pick<SetUpAttempt, "run" | "durationMs">>;

/** Tries each project's recipes until one works. */
export async function findProjectCommands(projects: Project[], tryCommands: TryCommands): Promise<SetUpReport> {
  const attempts: SetUpAttempt[] = [];
  const chosen: SetUpAttempt[] = [];
  for (const { folder, recipes } of projects) {
    let best: SetUpAttempt | undefined;
    for (const recipe of recipes) {
      const { setUp, verify } = recipeCommands(folder, recipe);
      if (attempts.some((attempt) => attempt.setUp === setUp && attempt.verify === verify)) continue;
      // A set-up that starts with one that has failed would fail too.
      if (attempts.some((attempt) => attempt.run.setUp?.exitCode && `${setUp} &&`.startsWith(`${attempt.setUp} &&`)))
        continue;
      // Once all tests run, only a longer set-up for the same tests, as with a build, can make more of them pass.
      const mayImprove =
        best && failureScore(best) > 0 && setUp.startsWith(best.setUp) && best.verify.includes(recipe.test);
      if (best?.run.errors.length === 0 && !mayImprove) continue;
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
  pair: CommandPair,
  tryCommands: TryCommands,
): Promise<SetUpAttempt> {
  const { setUp, verify } = pair;
  const { run, durationMs } = await tryCommands(setUp, verify);
  const fault = findSetUpFault(run);
  const ranTests = run.outcomes ? run.outcomes.some(({ status }) => status !== "skipped") : run.exitCode === 0;
  const works =
    !run.setUp?.exitCode && (fault?.cause === "service" || (ranTests && (run.errors.length === 0 || !fault)));
  return { folder, setUp, verify, run, durationMs, works, fault };
}

export function buildSetUpReport(
  attempts: SetUpAttempt[],
  chosen: SetUpAttempt[],
  { costUsd, estimatedUsd } = NO_SPEND,
): SetUpReport {
  const unsolved = attempts.filter(({ folder }) => !chosen.some((attempt) => attempt.folder === folder));
  const faults = [...chosen, ...unsolved].map((attempt) => attempt.fault);
  const fault = faults.find((found) => found?.cause === "service" || found?.cause === "hosts");
  const hasSeveralFolders = new Set(attempts.map(({ folder }) => folder)).size > 1;
  const commands = chosen.length > 0 ? combineProjectCommands(chosen, hasSeveralFolders) : undefined;
  return { attempts, chosen, commands, fault, costUsd, estimatedUsd };
}

/** Drops each linter that fails already, since it would make every result fail. */
async function tryRecipe(folder: string, recipe: Recipe, tryCommands: TryCommands): Promise<SetUpAttempt[]> {
  const tried = await attemptCommands(folder, recipeCommands(folder, recipe), tryCommands);
  const others = recipe.others?.filter((other) => !tried.run.errors.some((error) => error.endsWith(other)));
  if (others?.length === recipe.others?.length) return [tried];
  return [tried, ...(await tryRecipe(folder, { ...recipe, others }, tryCommands))];
}

export function recipeCommands(folder: string, { setUp, test, others = [] }: Recipe): CommandPair {
  const inFolder = (steps: string[]): string => (steps.length > 0 ? cdPrefix(folder) + steps.join(" && ") : "");
  return { setUp: inFolder(setUp), verify: inFolder([test, ...others]) };
}

/** With several folders, each command covers only its own, so that a folder with no command shows as unchecked. */
function combineProjectCommands(chosen: SetUpAttempt[], hasSeveralFolders: boolean): ProjectCommands {
  const verify: ProjectCommands["verify"] = {};
  for (const { folder, verify: command } of chosen) {
    const glob = folder && hasSeveralFolders ? `${folder}/**` : ALL_PATHS;
    const earlier = verify[glob];
    verify[glob] = earlier ? `${earlier} && ${command.slice(cdPrefix(folder).length)}` : command;
  }
  const setUps = chosen.flatMap(({ folder, setUp }) =>
    setUp && folder && chosen.length > 1 ? `(${setUp})` : setUp || [],
  );
  return { setUp: setUps.join(" && "), verify };
}

export function cdPrefix(folder: string): string {
  return folder && `cd ${shellQuote(`./${folder}`)} && `;
}

function failureScore({ run }: SetUpAttempt): number {
  // A failure outside the tests is never excused, so it weighs more than any number of failing tests.
  return listFailedTests(run).length + run.errors.length * 1e6;
}
