import { type BacktestReport, type BacktestRun, isReference } from "../../domain/verification/backtest";
import { countTests, listFailedTests } from "../../domain/verification/command-run";
import type { SetUpAttempt, SetUpReport, SiteAttempt } from "../../domain/verification/project";
import { formatCost } from "../../lib/format";
import { toOneLine } from "../../lib/text";
import { createEvidenceWording } from "./evidence";
import type { Translate } from "./translate";

// The reports of `init` and `backtest`, as paragraphs of plain text for the editor and the terminal.

const MAX_FAILING_TESTS = 10;
const MAX_FAILED_ATTEMPTS = 3;
const MAX_OUTPUT_LINES = 6;

export function describeSetUpReport(report: SetUpReport, t: Translate): string[] {
  const { attempts, chosen, fault, costUsd } = report;
  const failures = attempts.filter(({ folder }) => !chosen.some((attempt) => attempt.folder === folder));
  return compact([
    ...chosen.map((attempt) => describeAttempt(attempt, t)),
    ...failures.slice(0, MAX_FAILED_ATTEMPTS).map((attempt) => describeFailedAttempt(attempt, t)),
    attempts.length === 0 && t("Superagent found nothing in the last commit that says how to test this project."),
    report.site && describeSiteAttempt(report.site, chosen, t),
    fault && createEvidenceWording(t).setUpFault(fault),
    costUsd > 0 && t("Asking the model for commands cost {0}.", formatCost(report)),
  ]);
}

function describeAttempt({ setUp, verify, run, durationMs }: SetUpAttempt, t: Translate): string {
  const seconds = Math.ceil(durationMs / 1000);
  const counts = run.outcomes && createEvidenceWording(t).testCounts(countTests(run.outcomes));
  const failing = listFailedTests(run).map(({ name }) => `  ${toOneLine(name, 120)}`);
  const errors = toOneLine(run.errors.join(", "), 300);
  return compact([
    t("Set-up: {0}", setUp || t("none")),
    t("Verify: {0}", verify),
    counts
      ? t("Tests: {0} ({1} s, including set-up)", counts, seconds)
      : t("The commands took {0} s. No test results could be read, so only the exit code will be used.", seconds),
    failing.length > 0 && t("These tests already fail, and will not count against a result:"),
    ...failing.slice(0, MAX_FAILING_TESTS),
    failing.length > MAX_FAILING_TESTS && `  ${t("and {0} more", failing.length - MAX_FAILING_TESTS)}`,
    run.errors.length > 0 && t("Until this is fixed, every result will be labelled failing: {0}", errors),
    run.reached.length > 0 && t("Hosts reached: {0}", run.reached.join(", ")),
  ]).join("\n");
}

function describeFailedAttempt({ run }: SetUpAttempt, t: Translate): string {
  const { command, exitCode, text } = run.setUp?.exitCode ? run.setUp : run;
  return [
    exitCode ? t("Failed with exit code {0}: {1}", exitCode, command) : t("This command ran no tests: {0}", command),
    ...indentLastLines(text.split("\n")),
  ].join("\n");
}

function describeSiteAttempt({ setUp, site, problem }: SiteAttempt, chosen: SetUpAttempt[], t: Translate): string {
  if (problem) {
    const [cause = "", ...output] = problem.split("\n");
    return [t("No site was saved: {0}", toOneLine(cause, 400)), ...indentLastLines(output)].join("\n");
  }
  const isNewSetUp = !!setUp && !chosen.some((attempt) => attempt.setUp === setUp);
  return compact([isNewSetUp && t("Set-up: {0}", setUp), t("Site: {0}, at {1}", site.command, site.url)]).join("\n");
}

function indentLastLines(lines: string[]): string[] {
  return lines
    .filter((line) => line.trim())
    .slice(-MAX_OUTPUT_LINES)
    .map((line) => `  ${toOneLine(line, 200)}`);
}

export function describeBacktestRun(run: BacktestRun, t: Translate): string {
  const { commit, subject, model, evidence, reason, solved, labelRight, withoutFix } = run;
  const words = createEvidenceWording(t);
  const facts = [
    !isReference(run) && `${model}: ${solved ? t("solved") : t("not solved")}`,
    evidence ? words.label(evidence) : `${t("no result")} ${toOneLine(reason ?? "", 200)}`.trim(),
    ...(evidence ? words.warnings(evidence) : []),
    !labelRight && t("the label is wrong"),
    withoutFix === "verified" && t("its tests are verified without the fix"),
  ];
  return `${commit.slice(0, 8)} ${toOneLine(subject, 60)} (${facts.filter(Boolean).join("; ")})`;
}

export function describeBacktestReport({ models, leftOut, overBudget }: BacktestReport, t: Translate): string[] {
  const { noTests, passedBefore, failsAfter, cannotRun } = leftOut;
  const scores = models.map((score) =>
    compact([
      isReference(score) ? t("The real changes") : score.model,
      !isReference(score) && t("Solved: {0} of {1}", score.solved, score.commits),
      t("Label right: {0} of {1}", score.labelRight, score.commits),
      t("Verified: {0}, of which {1} proven", score.verified, score.proven),
      t("Wrong changes that were verified: {0}", score.falseVerified),
      t("Cost: {0}. Time: {1} s.", formatCost(score), score.seconds),
    ]).join("\n  "),
  );
  return compact([
    compareScores(models, t),
    ...scores,
    scores.length === 0 && t("No past commit can be used: none has tests that fail before it and pass after it."),
    [
      t("Commits left out: {0}", noTests + passedBefore + failsAfter + cannotRun),
      t("{0} change no test, or only tests", noTests),
      t("{0} have tests that also pass without the commit's other changes", passedBefore),
      t("{0} do not pass their own checks on this machine", failsAfter),
      t("{0} cannot be set up or run with today's commands", cannotRun),
    ].join("\n  "),
    overBudget && t("The backtest stopped early, because today's budget is used up."),
  ]);
}

/** Puts two or more contenders side by side, one on each line. */
function compareScores(models: BacktestReport["models"], t: Translate): string | undefined {
  const rows = models.filter((score) => !isReference(score));
  const width = Math.max(...rows.map(({ model }) => model.length));
  const lines = rows.map((score) =>
    [
      score.model.padEnd(width),
      t("Solved: {0} of {1}", String(score.solved).padStart(String(score.commits).length), score.commits),
      t("Cost: {0}. Time: {1} s.", formatCost(score), score.seconds),
    ].join("  "),
  );
  return lines.length > 1 ? lines.join("\n") : undefined;
}

function compact(lines: (string | false | undefined)[]): string[] {
  return lines.filter((line) => typeof line === "string");
}
