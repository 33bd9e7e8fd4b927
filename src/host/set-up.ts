import { systemClock } from "../adapters/clock";
import type { Checkout } from "../adapters/device/checkout";
import { gitTrees } from "../adapters/device/checks/trees";
import { filesOfTree } from "../adapters/device/ecosystems/files";
import { findProjects } from "../adapters/device/ecosystems/projects";
import { Objects } from "../adapters/device/objects";
import { retrying } from "../adapters/model/retry";
import { commandsOf, findCommands, type TryCommands } from "../core/verification/find-commands";
import { proposeCommands } from "../core/verification/propose-commands";
import { ModelError } from "../domain/model";
import type { Project, SetUpReport } from "../domain/project";
import { ALL_PATHS, type ProjectCommands } from "../domain/verification";
import { type CheckOptions, headOf, withChecks } from "./checks";

export interface SetUpOptions extends CheckOptions {
  /** Whether a model may propose commands, if the rules find none that work. */
  mayAskModel: boolean;
  onTry: (setUp: string, verify: string) => void;
  onAlert: (message: string) => void;
}

/** Finds how a repository installs and tests, by trying commands on its last commit. It saves nothing. */
export function trySetUp(options: SetUpOptions): Promise<SetUpReport> {
  const { configuration, signal } = options;
  return withChecks(options, async ({ trees, head, against }) => {
    const files = await filesOfTree(trees, head);
    const tryCommands: TryCommands = async (setUp, verify) => {
      options.onTry(setUp, verify);
      const started = systemClock.now();
      const run = await against(head, setUp, (runner) => runner.run(head, verify, "base"));
      return { run, durationMs: systemClock.now() - started };
    };
    const report = await findCommands(withSettingsFirst(await findProjects(files), configuration.device), tryCommands);
    if (report.commands ?? report.fault ?? configuration.model.problem() ?? !options.mayAskModel) return report;
    const model = retrying(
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
export async function suggestVerify(checkout: Checkout): Promise<string | undefined> {
  const head = checkout.git && (await headOf(checkout.root).catch(() => undefined));
  if (!head) return undefined;
  const [project] = await findProjects(await filesOfTree(gitTrees(Objects.of(checkout)), head));
  return project?.recipes[0] && commandsOf(project.folder, project.recipes[0]).verify;
}
