import { systemClock } from "../adapters/clock";
import type { Checkout } from "../adapters/git/checkout";
import { GitObjects } from "../adapters/git/objects";
import { createGitTreeStore } from "../adapters/git/trees";
import { withModelRetries } from "../adapters/model/retry";
import { findProjects } from "../adapters/project/ecosystems/find-projects";
import { projectFilesInTree } from "../adapters/project/ecosystems/project-files";
import { findProjectCommands, recipeCommands, type TryCommands } from "../core/verification/set-up/find-commands";
import { proposeCommands } from "../core/verification/set-up/propose-commands";
import type { Project, SetUpReport } from "../domain/verification/project";
import { ALL_PATHS, type ProjectCommands } from "../domain/verification/request";
import { ModelError } from "../ports/model";
import { type LocalCheckOptions, requireHeadCommit, withLocalChecks } from "./local-checks";

export interface ProjectSetUpOptions extends LocalCheckOptions {
  /** Whether a model may propose commands, if the rules find none that work. */
  mayAskModel: boolean;
  onTry: (setUp: string, verify: string) => void;
  onAlert: (message: string) => void;
}

/** Finds how a repository installs and tests, by trying commands on its last commit. It saves nothing. */
export function detectProjectSetUp(options: ProjectSetUpOptions): Promise<SetUpReport> {
  const { configuration, signal } = options;
  return withLocalChecks(options, async ({ trees, head, withRunner: against }) => {
    const files = await projectFilesInTree(trees, head);
    const tryCommands: TryCommands = async (setUp, verify) => {
      options.onTry(setUp, verify);
      const started = systemClock.now();
      const run = await against(head, setUp, (runner) => runner.run(head, verify, "base"));
      return { run, durationMs: systemClock.now() - started };
    };
    const report = await findProjectCommands(
      withSettingsFirst(await findProjects(files), configuration.device),
      tryCommands,
    );
    if (report.commands ?? report.fault ?? configuration.model.findSetupProblem() ?? !options.mayAskModel)
      return report;
    const model = withModelRetries(
      () => configuration.model,
      systemClock,
      (message) => message && options.onAlert(message),
    );
    return proposeCommands(report, { model, ...files, tryCommands }, signal).catch((error: unknown) => {
      if (!(error instanceof ModelError)) throw error;
      options.onAlert(error.message);
      return report;
    });
  });
}

/** The settings win over what is saved, so the commands that they have are tried first. */
function withSettingsFirst(projects: Project[], { setUp, verify }: ProjectCommands): Project[] {
  const test = verify[ALL_PATHS];
  if (setUp === null && test === undefined) return projects;
  const top = projects.find(({ folder }) => folder === "");
  const found = top?.recipes ?? (test ? [{ setUp: [], test }] : []);
  const own = found.map((recipe) => ({
    ...(test ? { test } : recipe),
    setUp: setUp === null ? recipe.setUp : [setUp],
  }));
  const first = { folder: "", ecosystem: "", recipes: [...own, ...found] };
  return [first, ...(test ? [] : projects.filter((project) => project !== top))];
}

/** The likeliest verify command by the rules alone, untried. Undefined if they find no project in the last commit. */
export async function suggestVerifyCommand(checkout: Checkout): Promise<string | undefined> {
  const head = checkout.git && (await requireHeadCommit(checkout.root).catch(() => undefined));
  if (!head) return undefined;
  const [project] = await findProjects(
    await projectFilesInTree(createGitTreeStore(GitObjects.forCheckout(checkout)), head),
  );
  return project?.recipes[0] && recipeCommands(project.folder, project.recipes[0]).verify;
}
