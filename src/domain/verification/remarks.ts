import { RiskKind } from "../review/risks";
import type { Evidence, NameList } from "./evidence";

/** The most serious remark comes first. */
const REMARK_FIELDS = [
  "broken",
  "discardedBase",
  "changedHooks",
  "changedSettings",
  "changedTasks",
  "changedWorkflows",
  "changedSpecialists",
  "changedInstructions",
  "uncommitted",
  "leftOut",
  "missingTests",
  "uncheckedFiles",
  "redBefore",
  "changedTests",
  "flaky",
  "provenBy",
] as const;

export interface Remark extends NameList {
  kind: (typeof REMARK_FIELDS)[number] | "noTests" | "exitCodeOnly";
}

/** A remark is something that a person must know beside a result's label. `findRisks` lists those that are risks. */
export function listRemarks(evidence: Evidence): Remark[] {
  return listRemarksAndRisks(evidence).filter(({ kind }) => !RiskKind.safeParse(kind).success);
}

function listRemarksAndRisks(evidence: Evidence): Remark[] {
  const verifyChecks = evidence.checks.filter(({ role, exitCode }) => role === "verify" && exitCode !== null);
  const toRemarks = (kind: Remark["kind"], checks: typeof verifyChecks): Remark[] =>
    checks.length > 0
      ? [{ kind, count: checks.length, names: [...new Set(checks.map(({ command }) => command))] }]
      : [];
  const withNoTests = verifyChecks.filter(({ tests }) => tests && tests.passed + tests.failed === 0);
  const withoutReport = verifyChecks.filter(({ tests }) => !tests);
  return [
    ...REMARK_FIELDS.flatMap((kind) => (evidence[kind] ? { kind, ...evidence[kind] } : [])),
    ...(evidence.label === "failing" ? [] : toRemarks("noTests", withNoTests)),
    ...(evidence.label === "unchecked" ? [] : toRemarks("exitCodeOnly", withoutReport)),
  ];
}

/** Warnings are the remarks that qualify the label, so they are shown wherever the label is. */
export function listWarnings(evidence: Evidence): Remark[] {
  return listRemarksAndRisks(evidence).filter(({ kind }) => kind !== "provenBy" && kind !== "exitCodeOnly");
}
