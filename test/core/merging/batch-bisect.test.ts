import fc from "fast-check";
import { expect, test } from "vitest";
import { findCulprits } from "../../../src/core/merging/owner-side/queue/bisect";

const range = (length) => Array.from({ length }, (_, index) => index);

/** A list fails if it has all of one of the `clashes`. `runs` starts at one, for the run on the branch's tip. */
async function sortOut(count, { clashes = [], conflicts = [], after = {}, flakyRun } = {}) {
  let runs = 1;
  const outcomes = new Map();
  const hasAll = (items) => (group) => group.every((item) => items.includes(item));
  const run = (items, attempt) => {
    const key = `${items} ${attempt}`;
    if (!outcomes.has(key)) outcomes.set(key, ++runs === flakyRun || clashes.some(hasAll(items)));
    return outcomes.get(key);
  };
  const { passing, culprits } = await findCulprits(range(count), {
    findConflict: async (items) => items.findIndex((_, index) => conflicts.some(hasAll(items.slice(0, index + 1)))),
    findFailure: async (items, retries) => (run(items, 1) && (!retries || run(items, 2)) ? "It fails." : undefined),
    buildsOn: (item, other) => after[item] === other,
  });
  const hasPassed = [1, 2].some((attempt) => outcomes.get(`${passing} ${attempt}`) === false);
  return { passing, culprits, runs, hasPassed };
}

test("twenty independent items take one run besides the base's", async () => {
  expect(await sortOut(20)).toEqual({ passing: range(20), culprits: [], runs: 2, hasPassed: true });
});

test("wherever a clashing pair is among sixteen, fifteen pass and the pair is named, within twelve runs", async () => {
  const counts = [];
  for (const later of range(16)) {
    for (const earlier of range(later)) {
      const { passing, culprits, runs, hasPassed } = await sortOut(16, { clashes: [[earlier, later]] });
      expect({ passing, culprits, hasPassed }).toEqual({
        passing: range(16).filter((item) => item !== later),
        culprits: [{ item: later, failure: "It fails.", clashesWith: earlier }],
        hasPassed: true,
      });
      counts.push(runs);
    }
  }
  expect([counts.length, Math.min(...counts), Math.max(...counts)]).toEqual([120, 9, 12]);
});

test("an item that fails by itself clashes with the branch", async () => {
  const { culprits } = await sortOut(8, { clashes: [[5]] });
  expect(culprits).toEqual([{ item: 5, failure: "It fails.", clashesWith: undefined }]);
});

test("a conflict costs no run", async () => {
  expect(await sortOut(8, { conflicts: [[2, 6], [4]] })).toMatchObject({
    passing: [0, 1, 2, 3, 5, 7],
    culprits: [
      { item: 4, clashesWith: undefined },
      { item: 6, clashesWith: 2 },
    ],
    runs: 2,
  });
});

test("what builds on a culprit does not pass, and is not blamed", async () => {
  const { passing, culprits } = await sortOut(6, { clashes: [[0, 1]], after: { 3: 1, 4: 3 } });
  expect([passing, culprits.map(({ item }) => item)]).toEqual([[0, 2, 5], [1]]);
});

test("one flaky run blames nobody, and hides no culprit", async () => {
  expect(await sortOut(16, { flakyRun: 2 })).toMatchObject({ passing: range(16), culprits: [], hasPassed: true });
  for (const flakyRun of range(13)) {
    const { culprits } = await sortOut(16, { clashes: [[3, 12]], flakyRun });
    expect(culprits.map(({ item }) => item)).toEqual([12]);
  }
});

test("with any clashes and conflicts, what passes has passed together, and each culprit could not have joined it", async () => {
  const groups = fc.array(fc.uniqueArray(fc.nat(11), { minLength: 1, maxLength: 3 }), { maxLength: 4 });
  await fc.assert(
    fc.asyncProperty(groups, groups, async (clashes, conflicts) => {
      const { passing, culprits, hasPassed } = await sortOut(12, { clashes, conflicts });
      const isBad = (groups, items) => groups.some((group) => group.every((item) => items.includes(item)));
      expect([hasPassed, isBad([...clashes, ...conflicts], passing)]).toEqual([true, false]);
      expect(passing.length + culprits.length).toBe(12);
      for (const { item, failure } of culprits)
        expect(failure ? isBad(clashes, [...passing, item]) : conflicts.flat().includes(item)).toBe(true);
    }),
  );
});
