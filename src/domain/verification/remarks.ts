import type { PageEvidence } from "../browser/pictures";
import { RiskKind } from "../review/risks";
import { type Evidence, type NameList, toNameList } from "./evidence";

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
  "droppedSteps",
  "uncheckedFiles",
  "redBefore",
  "changedTests",
  "flaky",
  "provenBy",
] as const;

type PageRemarkKind = "failedFlows" | "consoleErrors" | "missingPictures" | "fixedFlows";

/** These remarks add to what the label says, and do not qualify it. */
const NOTE_KINDS: Remark["kind"][] = ["provenBy", "fixedFlows", "exitCodeOnly"];

export interface Remark extends NameList {
  kind: (typeof REMARK_FIELDS)[number] | "noTests" | "exitCodeOnly" | PageRemarkKind;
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
    ...listPageRemarks(evidence.pages ?? []),
    ...(evidence.label === "failing" ? [] : toRemarks("noTests", withNoTests)),
    ...(evidence.label === "unchecked" ? [] : toRemarks("exitCodeOnly", withoutReport)),
  ];
}

function listPageRemarks(pages: PageEvidence[]): Remark[] {
  const toRemarks = (kind: PageRemarkKind, listNames: (page: PageEvidence) => string[]): Remark[] => {
    const names = toNameList(pages.flatMap(listNames));
    return names ? [{ kind, ...names }] : [];
  };
  // Steps often stop early on the base, which lacks what the ticket adds. That is no fault if there is a picture.
  const describeProblems = ({ name, problems, before }: PageEvidence): string[] =>
    problems.flatMap(({ side, text }) => (side === "after" || !before ? `${name}: ${text}` : []));
  return [
    ...toRemarks("failedFlows", (page) => (page.flow === "fails" ? describeProblems(page).slice(0, 1) : [])),
    ...toRemarks("consoleErrors", ({ newErrors }) => newErrors),
    ...toRemarks("missingPictures", (page) => (page.flow === "fails" ? [] : describeProblems(page))),
    ...toRemarks("fixedFlows", ({ flow, steps }) => (flow === "fixed" ? [steps] : [])),
  ];
}

/** Warnings are the remarks that qualify the label, so they are shown wherever the label is. */
export function listWarnings(evidence: Evidence): Remark[] {
  return listRemarksAndRisks(evidence).filter(({ kind }) => !NOTE_KINDS.includes(kind));
}

/** Something on the site's pages needs a person's eye, whatever the label is. */
export function hasPageWarning({ pages = [], droppedSteps }: Evidence): boolean {
  return droppedSteps !== undefined || listPageRemarks(pages).some(({ kind }) => !NOTE_KINDS.includes(kind));
}
