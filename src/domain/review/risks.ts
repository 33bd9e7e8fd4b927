import * as z from "zod";
import type { ChangedFile } from "../tickets/worktree";
import { type Evidence, NameList, toNameList } from "../verification/evidence";
import { isLockfile, isManifest, isMigration, isTestFile } from "../verification/file-kinds";
import { findSensitiveChanges } from "../verification/sensitive-files";

/** Reviewers find a smaller share of the faults in a change that is larger than this. */
const LARGE_LINE_COUNT = 400;
const LARGE_FILE_COUNT = 20;

/** The most serious kind comes first. */
export const RiskKind = z.enum([
  "changedHooks",
  "changedSettings",
  "changedTasks",
  "changedWorkflows",
  "changedSpecialists",
  "changedInstructions",
  "missingTests",
  "deletedTestFiles",
  "migrations",
  "dependencies",
  "changedTests",
  "changedTestFiles",
  "manifests",
  "size",
]);
export type RiskKind = z.infer<typeof RiskKind>;

/** A risk is a fact about a result that calls for a closer look. Its names are files, tests or packages. */
export const Risk = NameList.extend({
  kind: RiskKind,
  /** The risk is best seen in this file. */
  path: z.string().optional(),
});
export type Risk = z.infer<typeof Risk>;

export const ResultSize = z.object({
  files: z.number(),
  added: z.number(),
  removed: z.number(),
  /** Counts the files whose lines are unknown, such as binary files. */
  uncounted: z.number(),
});
export type ResultSize = z.infer<typeof ResultSize>;

/** Apart from a lockfile's, no name makes a file generated, because a ticket chooses its own files' names. */
export function isGenerated({ path, generated }: ChangedFile): boolean {
  return generated ?? isLockfile(path);
}

/** A renamed file is stored as a deleted one and an added one. This leaves out the deleted one. */
export function withoutRenameSources(files: ChangedFile[]): ChangedFile[] {
  const sources = new Set(files.map(({ renamedFrom }) => renamedFrom));
  return files.filter(({ path, change }) => change !== "deleted" || !sources.has(path));
}

export function countChangedLines({ lines }: ChangedFile): number {
  return lines ? lines.added + lines.removed : 0;
}

/** Measures what there is to read, which leaves out generated files. */
export function measureSize(files: ChangedFile[]): ResultSize {
  const written = withoutRenameSources(files).filter((file) => !isGenerated(file));
  const sum = (side: "added" | "removed"): number =>
    written.reduce((total, { lines }) => total + (lines?.[side] ?? 0), 0);
  const uncounted = written.filter(({ lines }) => !lines).length;
  return { files: written.length, added: sum("added"), removed: sum("removed"), uncounted };
}

/** Finds a result's risks, the most serious first. Nothing that a model says goes into them. */
export function findRisks({ files, evidence }: { files: ChangedFile[]; evidence: Evidence }): Risk[] {
  const found: FoundRisks = {
    ...findSensitiveChanges(files),
    ...findTestRisks(files, evidence),
    ...findPackageRisks(files),
    migrations: listPaths(files.filter(({ path }) => isMigration(path))),
    size: findSizeRisk(files),
  };
  const paths = new Set(files.map(({ path }) => path));
  return RiskKind.options.flatMap((kind) => {
    const risk = found[kind];
    return risk ? { kind, ...risk, path: risk.path ?? risk.names.find((name) => paths.has(name)) } : [];
  });
}

type FoundRisks = Partial<Record<RiskKind, Omit<Risk, "kind">>>;

/** The checks name the very tests. Whole files are named only where the checks say nothing. */
function findTestRisks(files: ChangedFile[], { missingTests, changedTests, checks }: Evidence): FoundRisks {
  const testFiles = withoutRenameSources(files).filter(({ path }) => isTestFile(path));
  const deleted = testFiles.filter(({ change }) => change === "deleted");
  const rewritten = testFiles.filter(({ change, lines }) => change !== "deleted" && (lines?.removed ?? 0) > 0);
  const hasTestReport = checks.some(({ role, tests }) => role === "verify" && tests);
  return {
    missingTests: missingTests && { ...missingTests, path: (deleted[0] ?? rewritten[0])?.path },
    deletedTestFiles: missingTests ? undefined : listPaths(deleted),
    changedTests: changedTests && { ...changedTests, path: rewritten[0]?.path },
    changedTestFiles: changedTests || hasTestReport ? undefined : listPaths(rewritten),
  };
}

/** A lockfile that changes with no change to a manifest's packages is named itself. */
function findPackageRisks(files: ChangedFile[]): FoundRisks {
  const changed = files.filter(({ path }) => isManifest(path));
  const withPackages = changed.filter(({ packages }) => packages?.length);
  const lockfiles = changed.filter(({ path }) => isLockfile(path));
  const packages = toNameList(withPackages.flatMap((file) => file.packages ?? []));
  return {
    dependencies: packages ? { ...packages, path: withPackages[0]?.path } : listPaths(lockfiles),
    manifests: listPaths(changed.filter((file) => !file.packages?.length && !isLockfile(file.path))),
  };
}

function findSizeRisk(files: ChangedFile[]): NameList | undefined {
  const size = measureSize(files);
  const count = size.added + size.removed;
  return count > LARGE_LINE_COUNT || size.files > LARGE_FILE_COUNT ? { count, names: [] } : undefined;
}

function listPaths(files: ChangedFile[]): NameList | undefined {
  return toNameList(files.map(({ path }) => path));
}
