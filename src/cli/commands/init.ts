import {
  findOverridingSettings,
  hasVerifyCommand,
  saveCommandsToSettings,
  saveCommandsToStore,
} from "../../adapters/project/saved-commands";
import { EXIT_CODES, print, printJson, printToStderr, unlessInterrupted } from "../../client/command-line/terminal";
import { detectProjectSetUp } from "../../client/project-set-up";
import { describeSetUpReport } from "../../client/text/reports";
import { formatInEnglish } from "../../client/text/translate";
import { createSetUpNeed } from "../../domain/tickets/need";
import { countTests, listFailedTests } from "../../domain/verification/command-run";
import type { SetUpAttempt, SetUpReport } from "../../domain/verification/project";
import { toVerifySetting } from "../../domain/verification/request";
import { describeSetUpFault } from "../../domain/verification/set-up-fault";
import type { CliHandler } from "../command";
import { loadCheckOptions, withConnection } from "../connect";
import { askYesOrNo } from "../input";
import { formatChoiceCommands } from "./needs";

const NO_COMMANDS_FOUND =
  'Nothing was saved. Set "superagent.verify" and "superagent.worktree.setUp" in .vscode/settings.json, and run `superagent init` to try them.';
const ONLY_SITE_FOUND = 'There is no verify command. If the project has checks, set "superagent.verify".';

export const handleInit: CliHandler<{ yes?: boolean; share?: boolean }> = async (flags) => {
  const checkOptions = await loadCheckOptions(flags);
  const { paths, configuration, signal } = checkOptions;
  const onTry = (setUp: string, verify: string): void =>
    printToStderr(`Trying ${[setUp, verify].filter(Boolean).join(" && ")}`, "dim");
  const detection = detectProjectSetUp({ ...checkOptions, mayAskModel: true, onTry, onAlert: printToStderr });
  const report = await unlessInterrupted(detection, signal);
  if (!report) return EXIT_CODES.interrupted;
  const { commands, fault } = report;
  (flags.json ? printToStderr : print)(describeSetUpReport(report, formatInEnglish).join("\n\n"));

  let savedPath: string | null = null;
  if (commands && (flags.yes ?? (await askYesOrNo("Use these commands for this repository?")))) {
    savedPath = flags.share
      ? await saveCommandsToSettings(paths.checkout.root, commands)
      : await saveCommandsToStore(paths.store, commands);
  }
  await withConnection(flags, "record", async (client) => {
    if (savedPath) await client.call("retry", {});
    if (fault) await client.call("reportSetUpFault", { fault });
  });
  if (flags.json) printJson(reportToJson(report, savedPath));

  if (savedPath) printToStderr(`Saved in ${savedPath}.`);
  const overriding =
    commands && savedPath && !flags.share ? findOverridingSettings(configuration.device, commands) : [];
  if (overriding.length > 0)
    printToStderr(
      `Your settings override the saved commands. To use the saved ones, remove ${overriding.join(" and ")}.`,
    );
  if (fault) {
    printToStderr(formatChoiceCommands(createSetUpNeed(fault)));
    if (!savedPath) printToStderr("Then run `superagent init` again.");
    return EXIT_CODES.waiting;
  }
  if (savedPath && report.chosen.length === 0) printToStderr(ONLY_SITE_FOUND);
  // Tests that were found but do not run are a failure, even if the site starts.
  if (savedPath && report.chosen.length === 0 && report.attempts.length > 0) return EXIT_CODES.usage;
  if (savedPath) return EXIT_CODES.success;
  printToStderr(commands ? "Nothing was saved. To save without being asked, add --yes." : NO_COMMANDS_FOUND);
  return EXIT_CODES.usage;
};

function reportToJson(report: SetUpReport, saved: string | null): object {
  const { commands, chosen, attempts, fault, costUsd, estimatedUsd } = report;
  const outcomes = chosen.flatMap(({ run }) => run.outcomes ?? []);
  return {
    setUp: commands?.setUp ?? null,
    verify: commands && hasVerifyCommand(commands) ? toVerifySetting(commands.verify) : null,
    site: commands?.site ?? null,
    siteProblem: report.site?.problem,
    saved,
    tests: chosen.some(({ run }) => run.outcomes) ? countTests(outcomes) : null,
    red: listFailedTests({ outcomes }).map(({ name }) => name),
    seconds: chosen.reduce((sum, { durationMs }) => sum + durationMs, 0) / 1000,
    hosts: [...new Set(chosen.flatMap(({ run }) => run.reached))],
    need: fault ? describeSetUpFault(fault) : null,
    attempts: attempts.map(attemptToJson),
    costUsd,
    estimatedUsd,
  };
}

function attemptToJson({ setUp, verify, works, run }: SetUpAttempt): object {
  const { exitCode, text } = run.setUp?.exitCode ? run.setUp : run;
  return { setUp, verify, works, exitCode, blocked: run.blocked, output: works ? undefined : text };
}
