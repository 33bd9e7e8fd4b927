// By landing a change to a sensitive file, a ticket could widen its own powers or those of later tickets.
import { isInstructionFile } from "../knowledge/instruction-files";
import { SPECIALISTS_FOLDER } from "../knowledge/specialist";
import type { ChangedFile } from "../tickets/worktree";
import { type Evidence, type NameList, toNameList } from "./evidence";

const HOOK =
  /(^|\/)\.(husky|git-?hooks|lefthook(-local)?|hooks)(\/|$)|(^|\/)\.?(pre-commit-config|lefthook(-local)?|overcommit|huskyrc|husky\.config|simple-git-hooks|lintstagedrc|lint-staged\.config|commitlintrc|commitlint\.config)(\.\w+)?$/i;
const SETTINGS = /(^|\/)\.vscode(\/settings\.json)?$|\.code-workspace$/i;
const TASKS = /(^|\/)(\.vscode\/(tasks|launch|mcp)\.json|\.devcontainer(\.json|\/.*)|\.mcp\.json|\.envrc)$/i;
const WORKFLOW =
  /^\.(github\/(workflows|actions)|(gitea|forgejo)\/workflows|gitlab\/ci|circleci|buildkite)\/|(^|\/)(\.gitlab-ci|\.travis|\.drone|azure-pipelines|bitbucket-pipelines)\.ya?ml$|(^|\/)Jenkinsfile$/i;

/** Matches a git hook, or the configuration of a program that runs hooks, in the usual places. */
export function isUsualHookFile(path: string): boolean {
  return HOOK.test(path);
}

/** Matches a file that can hold the editor's settings, or a link in place of the `.vscode` folder. */
export function isSettingsFile(path: string): boolean {
  return SETTINGS.test(path);
}

export function findSensitiveChanges(files: ChangedFile[]): Pick<Evidence, keyof Evidence & `changed${string}`> {
  const listMatches = (isMatch: (path: string, file: ChangedFile) => boolean): NameList | undefined =>
    toNameList(files.filter((file) => isMatch(file.path, file)).map(({ path }) => path));
  return {
    changedHooks: listMatches((path, { isHook }) => isHook === true || isUsualHookFile(path)),
    changedSettings: listMatches(isSettingsFile),
    changedSpecialists: listMatches((path) => path.toLowerCase().startsWith(`${SPECIALISTS_FOLDER}/`)),
    changedInstructions: listMatches(isInstructionFile),
    changedWorkflows: listMatches((path) => WORKFLOW.test(path)),
    changedTasks: listMatches((path) => TASKS.test(path)),
  };
}
