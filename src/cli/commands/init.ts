import {
  findOverridingSettings,
  saveCommandsToSettings,
  saveCommandsToStore,
} from "../../adapters/project/saved-commands";
import {
  EXIT_CODES,
  type GlobalOptions,
  print,
  printJson,
  printToStderr,
  unlessInterrupted,
} from "../../client/command-line/terminal";
import { detectProjectSetUp } from "../../client/project-set-up";
import { describeSetUpReport } from "../../client/text/reports";
import { formatInEnglish } from "../../client/text/translate";
import { createSetUpNeed } from "../../domain/tickets/need";
import { countTests, listFailedTests } from "../../domain/verification/command-run";
import type { SetUpAttempt, SetUpReport } from "../../domain/verification/project";
import { toVerifySetting } from "../../domain/verification/request";
import { describeSetUpFault } from "../../domain/verification/set-up-fault";
import { askYesOrNo, isInteractive, loadCheckOptions } from "../confirm";
import { withConnection } from "../connect";
import { formatChoiceCommands } from "./needs";

export interface InitFlags extends GlobalOptions {
  yes?: boolean;
  share?: boolean;
}

export async function handleInit(options: InitFlags): Promise<number> {
  const checks = await loadCheckOptions(options);
  const { paths: site, configuration, signal } = checks;
  const onTry = (setUp: string, verify: string): void =>
    printToStderr(`Trying ${[setUp, verify].filter(Boolean).join(" && ")}`, "dim");
  const report = await unlessInterrupted(
    detectProjectSetUp({ ...checks, mayAskModel: true, onTry, onAlert: printToStderr }),
    signal,
  );
  if (!report) return EXIT_CODES.interrupted;
  const { commands, fault } = report;
  (options.json ? printToStderr : print)(describeSetUpReport(report, formatInEnglish).join("\n\n"));

  const agreed =
    commands && (options.yes ?? (isInteractive() && (await askYesOrNo("Use these commands for this repository?"))));
  const saved =
    agreed &&
    (await (options.share
      ? saveCommandsToSettings(site.checkout.root, commands)
      : saveCommandsToStore(site.store, commands)));
  await withConnection(options, { working: false }, async (client) => {
    if (saved) await client.call("retry", {});
    if (fault) await client.call("reportSetUpFault", { fault });
  });
  if (options.json) printJson(reportToJson(report, saved || null));

  const overriding = saved && !options.share ? findOverridingSettings(configuration.device, commands) : [];
  if (saved) printToStderr(`Saved in ${saved}.`);
  if (overriding.length > 0)
    printToStderr(`Your settings win over what is saved. To use it, remove ${overriding.join(" and ")}.`);
  if (fault)
    printToStderr(
      `${formatChoiceCommands(createSetUpNeed(fault))}${saved ? "" : "\nThen run `superagent init` again."}`,
    );
  else if (!commands)
    printToStderr(
      'Nothing was saved. Set "superagent.verify" and "superagent.worktree.setUp" in .vscode/settings.json, and run `superagent init` to try them.',
    );
  else if (!saved) printToStderr("Nothing was saved. To save without being asked, add --yes.");
  return fault ? EXIT_CODES.waiting : saved ? EXIT_CODES.success : EXIT_CODES.usage;
}

function reportToJson({ commands, chosen, attempts, fault, costUsd }: SetUpReport, saved: string | null): object {
  const outcomes = chosen.flatMap(({ run }) => run.outcomes ?? []);
  return {
    setUp: commands?.setUp ?? null,
    verify: commands ? toVerifySetting(commands.verify) : null,
    saved,
    tests: chosen.some(({ run }) => run.outcomes) ? countTests(outcomes) : null,
    red: listFailedTests({ outcomes }).map(({ name }) => name),
    seconds: chosen.reduce((sum, { durationMs }) => sum + durationMs, 0) / 1000,
    hosts: [...new Set(chosen.flatMap(({ run }) => run.reached))],
    need: fault ? describeSetUpFault(fault) : null,
    attempts: attempts.map(attemptToJson),
    costUsd,
  };
}

function attemptToJson({ setUp, verify, works, run }: SetUpAttempt): object {
  const { exitCode, text } = run.setUp?.exitCode ? run.setUp : run;
  return { setUp, verify, works, exitCode, blocked: run.blocked, output: works ? undefined : text };
}
