import { systemClock } from "../adapters/clock";
import type { Checkout } from "../adapters/git/checkout";
import { GitObjects } from "../adapters/git/objects";
import { createGitTreeStore } from "../adapters/git/trees";
import { withModelRetries } from "../adapters/model/retry";
import { findProjects } from "../adapters/project/ecosystems/find-projects";
import { findSiteRecipes } from "../adapters/project/ecosystems/find-sites";
import {
  type ListedProjectFiles,
  projectFilesFromList,
  projectFilesInTree,
} from "../adapters/project/ecosystems/project-files";
import { hasVerifyCommand, readProjectCommands } from "../adapters/project/saved-commands";
import { SiteError } from "../adapters/site/start-site";
import { findProjectCommands, recipeCommands, type TryCommands } from "../core/verification/set-up/find-commands";
import { findSite, type TrySite } from "../core/verification/set-up/find-site";
import { proposeCommands } from "../core/verification/set-up/propose-commands";
import type { Project, Recipe, SetUpReport } from "../domain/verification/project";
import { ALL_PATHS, type ProjectCommands } from "../domain/verification/request";
import type { Alert } from "../lib/loops";
import { ModelError } from "../ports/model";
import { type LocalCheckOptions, type LocalChecks, requireHeadCommit, withLocalChecks } from "./local-checks";

interface ProjectSetUpOptions extends LocalCheckOptions {
  /** Whether a model may propose commands, if the rules find none that work. */
  mayAskModel: boolean;
  onTry: (setUp: string, command: string) => void;
  onAlert: (message: string) => void;
}

/** Finds how a repository installs, tests and serves its site, by trying commands on its last commit. Nothing is saved. */
export function detectProjectSetUp(options: ProjectSetUpOptions): Promise<SetUpReport> {
  const { configuration, paths } = options;
  return withLocalChecks(options, async (checks) => {
    const files = await projectFilesInTree(checks.trees, checks.head);
    const report = await detectTestCommands(options, checks, files);
    const current = await readProjectCommands(configuration.device, paths.store).catch(() => configuration.device);
    // Saving only a site would replace a verify command that fails just now.
    if (!report.commands && (report.fault || hasVerifyCommand(current))) return report;
    return findSite(report, await findSiteRecipes(files), configuration.device, createSiteTrial(options, checks));
  });
}

async function detectTestCommands(
  options: ProjectSetUpOptions,
  { head, withRunner }: LocalChecks,
  files: ListedProjectFiles,
): Promise<SetUpReport> {
  const { configuration, signal } = options;
  const tryCommands: TryCommands = async (setUp, verify) => {
    options.onTry(setUp, verify);
    const startedAt = systemClock.now();
    const run = await withRunner(head, setUp, (runner) => runner.run(head, verify, "base"));
    return { run, durationMs: systemClock.now() - startedAt };
  };
  const projects = withSettingsFirst(await findProjects(files), configuration.device);
  const report = await findProjectCommands(projects, tryCommands);
  if (report.commands || report.fault || configuration.model.findSetupProblem() || !options.mayAskModel) return report;
  const alert: Alert = (message) => message && options.onAlert(message);
  const model = withModelRetries(() => configuration.model, systemClock, alert);
  return proposeCommands(report, { model, ...files, tryCommands }, signal).catch((error: unknown) => {
    if (!(error instanceof ModelError)) throw error;
    options.onAlert(error.message);
    return report;
  });
}

function createSiteTrial({ onTry }: ProjectSetUpOptions, { head, withRunner }: LocalChecks): TrySite {
  return async (setUp, site, address) => {
    onTry(setUp ?? "", site.command);
    const isGuess = address === "guessed";
    try {
      const { url, status } = await withRunner(head, setUp, ({ scratch }) =>
        scratch.withSite(head, site, (running) => Promise.resolve(running), { isGuess }),
      );
      // A library may use Vite only to build, and has no page.
      if (isGuess && status === 404) return { setUp, site, problem: `There is no page at ${url}.` };
      if (status >= 500) return { setUp, site, problem: `${url} answers with the error ${status}.` };
      return { setUp, site: isGuess ? { ...site, url } : site };
    } catch (error) {
      if (error instanceof SiteError) return { setUp, site, problem: error.message };
      throw error;
    }
  };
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
  const [project] = await findProjects(await readLastCommit(checkout));
  return project?.recipes[0] && recipeCommands(project.folder, project.recipes[0]).verify;
}

export async function seemsToHaveSite(checkout: Checkout): Promise<boolean> {
  return (await findSiteRecipes(await readLastCommit(checkout))).length > 0;
}

async function readLastCommit(checkout: Checkout): Promise<ListedProjectFiles> {
  const head = checkout.git && (await requireHeadCommit(checkout.root).catch(() => undefined));
  if (!head) return projectFilesFromList([], () => Promise.resolve(undefined));
  return projectFilesInTree(createGitTreeStore(GitObjects.forCheckout(checkout)), head);
}
