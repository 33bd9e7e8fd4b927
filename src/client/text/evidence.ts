import type { Risk } from "../../domain/review/risks";
import type { Check, Evidence, TestCounts } from "../../domain/verification/evidence";
import { listRemarks, listWarnings, type Remark } from "../../domain/verification/remarks";
import type { SetUpFault } from "../../domain/verification/set-up-fault";
import type { Translate } from "./translate";

export interface EvidenceWording {
  label(evidence: Evidence): string;
  /** What the label means for this result. */
  meaning(evidence: Evidence): string;
  /** What else the checks found, each remark with the tests or files that it is about. */
  remarks(evidence: Evidence): (Remark & { text: string })[];
  /** The remarks that qualify the label, and so are shown wherever the label is. */
  warnings(evidence: Evidence): string[];
  risk(risk: Pick<Risk, "kind" | "count">): string;
  checkRole(check: Check): string;
  checkOutcome(check: Check): string;
  testCounts(counts: TestCounts): string;
  setUpFault(fault: SetUpFault): string;
}

export function createEvidenceWording(t: Translate): EvidenceWording {
  const labels = { verified: t("verified"), checked: t("checked"), failing: t("failing"), unchecked: t("unchecked") };
  const roles: Record<Check["role"], string> = {
    markers: t("Conflict markers"),
    setUp: t("Set-up"),
    verify: t("Verify"),
    base: t("Verify, without this ticket's changes"),
    reproduce: t("Reproduction"),
    before: t("Without the fix"),
    check: t("Worker's check"),
    site: t("Pictures"),
  };
  const describeRemark = ({ kind, count }: Pick<Remark | Risk, "kind" | "count">): string => {
    const texts: Record<typeof kind, [singular: string, plural?: string]> = {
      broken: [t("1 test fails"), t("{0} tests fail", count)],
      redBefore: [t("1 test was already failing"), t("{0} tests were already failing", count)],
      missingTests: [t("1 test no longer runs"), t("{0} tests no longer run", count)],
      changedTests: [t("1 test was changed"), t("{0} tests were changed", count)],
      flaky: [t("1 test is flaky"), t("{0} tests are flaky", count)],
      provenBy: [t("1 test fails without the fix"), t("{0} tests fail without the fix", count)],
      failedFlows: [t("1 flow fails"), t("{0} flows fail", count)],
      fixedFlows: [t("1 flow fails without the fix"), t("{0} flows fail without the fix", count)],
      droppedSteps: [t("The Worker left out a page or an expectation that had failed")],
      consoleErrors: [t("1 new console error"), t("{0} new console errors", count)],
      missingPictures: [t("A page could not be shown as the Worker asked")],
      uncheckedFiles: [
        t("No verify command covers 1 changed file"),
        t("No verify command covers {0} changed files", count),
      ],
      uncommitted: [t("The checks pass only with your uncommitted work")],
      leftOut: [
        t("1 change inside a submodule is not in this result"),
        t("{0} changes inside submodules are not in this result", count),
      ],
      discardedBase: [t("The checks ran on top of a ticket that has since been discarded")],
      changedHooks: [t("It changes what your git hooks run")],
      changedSettings: [t("It changes the settings of Superagent or the editor")],
      changedTasks: [t("It changes what the editor runs")],
      changedWorkflows: [t("It changes a CI workflow")],
      changedSpecialists: [t("It changes a specialist")],
      changedInstructions: [t("It changes instructions for agents")],
      deletedTestFiles: [t("1 test file was deleted"), t("{0} test files were deleted", count)],
      changedTestFiles: [t("1 test file was changed"), t("{0} test files were changed", count)],
      migrations: [t("It changes a database's migrations or schema")],
      dependencies: [t("It changes dependencies")],
      manifests: [t("It changes a project's manifest")],
      size: [t("It is a large change")],
      noTests: [t("No tests were found")],
      exitCodeOnly: [t("No test results could be read, so only the exit code was used")],
    };
    return (count > 1 && texts[kind][1]) || texts[kind][0];
  };
  const testCounts = ({ passed, failed, skipped }: TestCounts): string =>
    [t("{0} passed", passed), failed > 0 && t("{0} failed", failed), skipped > 0 && t("{0} skipped", skipped)]
      .filter(Boolean)
      .join(", ");
  return {
    testCounts,
    label: ({ label, proven }) => (proven ? t("proven") : labels[label]),
    meaning(evidence): string {
      const { label, proven, failsOnBase, altered, checks } = evidence;
      if (proven && !checks.some(({ role }) => role === "before"))
        return t("Your checks pass on this commit, and a flow in the browser fails without the fix.");
      if (proven) return t("Your checks pass on this commit, and its tests fail without the fix.");
      const ranVerify = checks.some(({ role, exitCode }) => role === "verify" && exitCode !== null);
      const meaning = {
        verified: failsOnBase
          ? t("This commit breaks none of your checks.")
          : t("Your verify command passed on this commit."),
        checked: ranVerify
          ? t("The checks that ran have passed, but they are not enough to verify this commit.")
          : t("Only the Worker's own check ran, and passed."),
        failing: failsOnBase
          ? t("Your verify command fails, but it fails without this ticket's changes too.")
          : t("A check fails on this commit. This is what Superagent saw, even if the Worker reports success."),
        unchecked: evidence.discardedBase
          ? t("No check has run on the files that would be merged.")
          : t("No check has run on this commit."),
      }[label];
      if (altered.length === 0) return meaning;
      return `${meaning} ${t("The fix is not proven: {0} changed after the reproduction.", altered.join(", "))}`;
    },
    remarks: (evidence) => listRemarks(evidence).map((remark) => ({ ...remark, text: describeRemark(remark) })),
    warnings: (evidence) => listWarnings(evidence).map(describeRemark),
    risk: describeRemark,
    checkRole: ({ role }) => roles[role],
    checkOutcome({ exitCode, tests }): string {
      if (exitCode === null) return t("not allowed");
      if (tests && (exitCode === 0 || tests.failed > 0)) return testCounts(tests);
      return exitCode === 0 ? t("passed") : t("exit code {0}", exitCode);
    },
    setUpFault: ({ cause, subject, hosts }) =>
      ({
        hosts: t("The project's checks need {0}, which the sandbox blocks.", subject),
        service:
          hosts.length > 0
            ? t("The project's tests need {0}. Start it, and allow the sandbox to reach it.", subject)
            : t("The project's tests need {0}, which the sandbox cannot reach.", subject),
        install: t("The set-up command fails, even without any ticket's changes: {0}", subject),
        program: t("The verify command cannot start: {0}", subject),
      })[cause],
  };
}
