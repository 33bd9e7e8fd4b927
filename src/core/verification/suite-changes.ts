import type { TestOutcome } from "../../domain/verification/command-run";
import { findTestSource, type TestSources } from "./test-sources";

interface SuiteChanges {
  /** Tests that ran on the base and no longer do, unless they were only renamed or moved. */
  missing: TestOutcome[];
  /** The names of the base's tests whose source or cases have changed. */
  changed: string[];
  /** New tests, and old ones to which lines were only added. */
  added: TestOutcome[];
}

/** Matches the tests that ran on the base with those that ran on the result, also across renames and moves. */
export function compareSuites(before: TestOutcome[], after: TestOutcome[], sources: TestSources): SuiteChanges {
  const [oldSource, newSource] = [createSourceLookup(sources.before), createSourceLookup(sources.after)];
  const afterByName = new Map(after.map((test) => [test.name, test]));
  const ranBefore = before.filter(({ status }) => status !== "skipped");
  const namesBefore = new Set(ranBefore.map(({ name }) => name));
  const unmatched = after.filter(({ name, status }) => status !== "skipped" && !namesBefore.has(name));
  const changes: SuiteChanges = { missing: [], changed: [], added: [] };
  const takeUnmatched = (matches: (test: TestOutcome) => boolean): TestOutcome | undefined => {
    const index = unmatched.findIndex(matches);
    return index < 0 ? undefined : unmatched.splice(index, 1)[0];
  };

  for (const test of ranBefore) {
    const source = oldSource(test);
    const sameName = afterByName.get(test.name);
    if (sameName?.status === "skipped") changes.missing.push(test);
    else if (sameName) {
      const sourceAfter = newSource(sameName) ?? [];
      if (!source || source.join("") === sourceAfter.join("")) continue;
      changes.changed.push(nameWithoutCase(test));
      if (isSubsequence(source, sourceAfter)) changes.added.push(sameName);
    } else {
      const body = sourceWithoutTitle(test, source);
      const isRenamed = (other: TestOutcome): boolean =>
        sourceWithoutTitle(other, newSource(other)) === body && (body !== undefined || other.title === test.title);
      // A parameterised test names each case by its values, so a case whose values change gets a new name.
      const isOtherCase = (other: TestOutcome): boolean =>
        other.suite === test.suite &&
        (other.title === test.title || (test.suite !== "" && !source && !newSource(other)));
      if (takeUnmatched(isRenamed)) continue;
      const otherCase = takeUnmatched(isOtherCase);
      if (!otherCase) changes.missing.push(test);
      else changes.changed.push(nameWithoutCase(test));
      // Inserting a case shifts the numbers of the later cases, so any of those may be the new one.
      if (otherCase && source && isSubsequence(source, newSource(otherCase) ?? [])) changes.added.push(otherCase);
    }
  }
  return { ...changes, added: [...unmatched, ...changes.added] };
}

function createSourceLookup(files: Map<string, string>): (test: TestOutcome) => string[] | undefined {
  const found = new Map<string, string[] | undefined>();
  return (test) => {
    const key = `${test.file} ${test.title}`;
    if (!found.has(key)) found.set(key, findTestSource(test, files));
    return found.get(key);
  };
}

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
