import { systemClock } from "../adapters/clock";
import type { Checkout } from "../adapters/git/checkout";
import { GitObjects } from "../adapters/git/objects";
import { createGitTreeStore } from "../adapters/git/trees";
import { withModelRetries } from "../adapters/model/retry";
import { findProjects } from "../adapters/project/ecosystems/find-projects";
import { projectFilesInTree } from "../adapters/project/ecosystems/project-files";
import { findProjectCommands, recipeCommands, type TryCommands } from "../core/verification/set-up/find-commands";
import { proposeCommands } from "../core/verification/set-up/propose-commands";
import type { Project, Recipe, SetUpReport } from "../domain/verification/project";
import { ALL_PATHS, type ProjectCommands } from "../domain/verification/request";
import type { Alert } from "../lib/loops";
import { ModelError } from "../ports/model";
import { type LocalCheckOptions, requireHeadCommit, withLocalChecks } from "./local-checks";

interface ProjectSetUpOptions extends LocalCheckOptions {
  /** Whether a model may propose commands, if the rules find none that work. */
  mayAskModel: boolean;
  onTry: (setUp: string, verify: string) => void;
  onAlert: (message: string) => void;
}

/** Finds how a repository installs and tests, by trying commands on its last commit. Nothing is saved. */
export function detectProjectSetUp(options: ProjectSetUpOptions): Promise<SetUpReport> {
  const { configuration, signal } = options;
  return withLocalChecks(options, async ({ trees, head, withRunner }) => {
    const files = await projectFilesInTree(trees, head);
    const tryCommands: TryCommands = async (setUp, verify) => {
      options.onTry(setUp, verify);
      const startedAt = systemClock.now();
      const run = await withRunner(head, setUp, (runner) => runner.run(head, verify, "base"));
      return { run, durationMs: systemClock.now() - startedAt };
    };
    const projects = withSettingsFirst(await findProjects(files), configuration.device);
    const report = await findProjectCommands(projects, tryCommands);
    if (report.commands || report.fault || configuration.model.findSetupProblem() || !options.mayAskModel)
      return report;
    const alert: Alert = (message) => message && options.onAlert(message);
    const model = withModelRetries(() => configuration.model, systemClock, alert);
    return proposeCommands(report, { model, ...files, tryCommands }, signal).catch((error: unknown) => {
      if (!(error instanceof ModelError)) throw error;
      options.onAlert(error.message);
      return report;
    });
  });
}

/** Commands in the settings override the saved commands, so they are tried first. */
function withSettingsFirst(projects: Project[], { setUp, verify }: ProjectCommands): Project[] {
  const test = verify[ALL_PATHS];
  if (setUp === null && test === undefined) return projects;
  const topProject = projects.find(({ folder }) => folder === "");
  const found = topProject?.recipes ?? (test ? [{ setUp: [], test }] : []);
  const setUpFor = (recipe: Recipe): string[] => (setUp === null ? recipe.setUp : [setUp]);
  const fromSettings = found.map((recipe) => ({ ...(test ? { test } : recipe), setUp: setUpFor(recipe) }));
  const first = { folder: "", ecosystem: "", recipes: [...fromSettings, ...found] };
  return [first, ...(test ? [] : projects.filter((project) => project !== topProject))];
}

/** Guesses a verify command from the last commit, without trying it. Returns undefined if no project is found. */
export async function suggestVerifyCommand(checkout: Checkout): Promise<string | undefined> {
  const head = checkout.git && (await requireHeadCommit(checkout.root).catch(() => undefined));
  if (!head) return undefined;
  const trees = createGitTreeStore(GitObjects.forCheckout(checkout));
  const [project] = await findProjects(await projectFilesInTree(trees, head));
  return project?.recipes[0] && recipeCommands(project.folder, project.recipes[0]).verify;
}
