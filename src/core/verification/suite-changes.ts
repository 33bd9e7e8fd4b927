import type { TestOutcome } from "../../domain/verification/command-run";
import { findTestSource, type TestSources } from "./test-sources";

export interface SuiteChanges {
  /** Tests that ran on the base and no longer do, unless they were only renamed or moved. */
  missing: TestOutcome[];
  /** The names of the base's tests whose source or cases have changed. */
  changed: string[];
  /** New tests, and old ones to which lines were only added. */
  added: TestOutcome[];
}

export function compareSuites(before: TestOutcome[], after: TestOutcome[], sources: TestSources): SuiteChanges {
  const [oldSource, newSource] = [createSourceLookup(sources.before), createSourceLookup(sources.after)];
  const now = new Map(after.map((test) => [test.name, test]));
  const ranBefore = before.filter(({ status }) => status !== "skipped");
  const known = new Set(ranBefore.map(({ name }) => name));
  const fresh = after.filter(({ name, status }) => status !== "skipped" && !known.has(name));
  const changes: SuiteChanges = { missing: [], changed: [], added: [] };
  const take = (fits: (test: TestOutcome) => boolean): TestOutcome | undefined => {
    const index = fresh.findIndex(fits);
    return index < 0 ? undefined : fresh.splice(index, 1)[0];
  };

  for (const test of ranBefore) {
    const source = oldSource(test);
    const kept = now.get(test.name);
    if (kept?.status === "skipped") changes.missing.push(test);
    else if (kept) {
      const rewritten = newSource(kept) ?? [];
      if (!source || source.join("") === rewritten.join("")) continue;
      changes.changed.push(nameWithoutCase(test));
      if (isSubsequence(source, rewritten)) changes.added.push(kept);
    } else {
      const body = sourceWithoutTitle(test, source);
      const isRenamed = (other: TestOutcome): boolean =>
        sourceWithoutTitle(other, newSource(other)) === body && (body !== undefined || other.title === test.title);
      // The names of a test's cases are made from their values, so a case whose values change gets a new name.
      const isOtherCase = (other: TestOutcome): boolean =>
        other.suite === test.suite &&
        (other.title === test.title || (test.suite !== "" && !source && !newSource(other)));
      if (take(isRenamed)) continue;
      const otherCase = take(isOtherCase);
      if (!otherCase) changes.missing.push(test);
      else changes.changed.push(nameWithoutCase(test));
      // A case that is put among others shifts their numbers, so any of those that follow may be the new one.
      if (otherCase && source && isSubsequence(source, newSource(otherCase) ?? [])) changes.added.push(otherCase);
    }
  }
  return { ...changes, added: [...fresh, ...changes.added] };
}

function createSourceLookup(files: Map<string, string>): (test: TestOutcome) => string[] | undefined {
  const found = new Map<string, string[] | undefined>();
  return (test) => {
    const key = `${test.file} ${test.title}`;
    if (!found.has(key)) found.set(key, findTestSource(test, files));
    return found.get(key);
  };
}

/** A test's source without its title. */
function sourceWithoutTitle({ title }: TestOutcome, source: string[] | undefined): string | undefined {
  return source?.join("").replace(title.replace(/\s+/g, ""), "");
}

function nameWithoutCase({ suite, title }: TestOutcome): string {
  return suite ? `${suite} > ${title}` : title;
}

function isSubsequence(part: string[], whole: string[]): boolean {
  let found = 0;
  for (const line of whole) if (line === part[found]) found++;
  return found === part.length;
}
