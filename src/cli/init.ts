import { overridingSettings, saveCommands, shareCommands } from "../adapters/device/saved-commands";
import { describeSetUp } from "../api/report-words";
import { english } from "../api/translate";
import { countTests, failedTests } from "../domain/command-run";
import { setUpNeed } from "../domain/need";
import type { Attempt, SetUpReport } from "../domain/project";
import { describeFault } from "../domain/set-up-fault";
import { asVerifySetting } from "../domain/verification";
import { trySetUp } from "../host/set-up";
import { type CommonOptions, EXIT, print, printJson, remark, unlessInterrupted } from "../host/terminal";
import { canAsk, checkOptions, confirm } from "./confirm";
import { withConnection } from "./context";
import { howToChoose } from "./needs";

export interface InitOptions extends CommonOptions {
  yes?: boolean;
  share?: boolean;
}

export async function init(options: InitOptions): Promise<number> {
  const checks = await checkOptions(options);
  const { site, configuration, signal } = checks;
  const onTry = (setUp: string, verify: string): void =>
    remark(`Trying ${[setUp, verify].filter(Boolean).join(" && ")}`, "dim");
  const report = await unlessInterrupted(trySetUp({ ...checks, mayAskModel: true, onTry, onAlert: remark }), signal);
  if (!report) return EXIT.interrupted;
  const { commands, fault } = report;
  (options.json ? remark : print)(describeSetUp(report, english).join("\n\n"));

  const agreed = commands && (options.yes ?? (canAsk() && (await confirm("Use these commands for this repository?"))));
  const saved =
    agreed &&
    (await (options.share ? shareCommands(site.checkout.root, commands) : saveCommands(site.store, commands)));
  await withConnection(options, { working: false }, async (client) => {
    if (saved) await client.call("retry", {});
    if (fault) await client.call("reportSetUpFault", { fault });
  });
  if (options.json) printJson(reportJson(report, saved || null));

  const overriding = saved && !options.share ? overridingSettings(configuration.device, commands) : [];
  if (saved) remark(`Saved in ${saved}.`);
  if (overriding.length > 0)
    remark(`Your settings win over what is saved. To use it, remove ${overriding.join(" and ")}.`);
  if (fault) remark(`${howToChoose(setUpNeed(fault))}${saved ? "" : "\nThen run `superagent init` again."}`);
  else if (!commands)
    remark(
      'Nothing was saved. Set "superagent.verify" and "superagent.worktree.setUp" in .vscode/settings.json, and run `superagent init` to try them.',
    );
  else if (!saved) remark("Nothing was saved. To save without being asked, add --yes.");
  return fault ? EXIT.waiting : saved ? EXIT.success : EXIT.usage;
}

function reportJson({ commands, chosen, attempts, fault, costUsd }: SetUpReport, saved: string | null): object {
  const outcomes = chosen.flatMap(({ run }) => run.outcomes ?? []);
  return {
    setUp: commands?.setUp ?? null,
    verify: commands ? asVerifySetting(commands.verify) : null,
    saved,
    tests: chosen.some(({ run }) => run.outcomes) ? countTests(outcomes) : null,
    red: failedTests({ outcomes }).map(({ name }) => name),
    seconds: chosen.reduce((sum, { durationMs }) => sum + durationMs, 0) / 1000,
    hosts: [...new Set(chosen.flatMap(({ run }) => run.reached))],
    need: fault ? describeFault(fault) : null,
    attempts: attempts.map(attemptJson),
    costUsd,
  };
}

function attemptJson({ setUp, verify, works, run }: Attempt): object {
  const { exitCode, text } = run.setUp?.exitCode ? run.setUp : run;
  return { setUp, verify, works, exitCode, blocked: run.blocked, output: works ? undefined : text };
}
