/** Tries lists of a batch's items on the branch's tip, each item on top of those before it. */
export interface BatchTrials<T> {
  /** Returns the index of the first item whose changes conflict, or -1. This runs no check. */
  findConflict(items: T[]): Promise<number>;
  /** Returns what fails, if anything does. With `retries`, a failure that does not repeat is not returned. */
  findFailure(items: T[], retries: boolean): Promise<string | undefined>;
  buildsOn(item: T, other: T): boolean;
}

interface Culprit<T> {
  item: T;
  /** There is no failure if the item's changes conflict. */
  failure?: string;
  /** This is absent if the item clashes with the branch itself. */
  clashesWith?: T;
}

/**
 * Finds the items that cannot land, and returns the others, which have passed together. An item that builds on a
 * culprit is in neither list. Each culprit among n items costs at most 2 log2(n) + 2 runs of the checks.
 */
export async function findCulprits<T>(
  items: T[],
  trials: BatchTrials<T>,
): Promise<{ passing: T[]; culprits: Culprit<T>[] }> {
  const conflicts = async (list: T[]): Promise<boolean> => (await trials.findConflict(list)) >= 0;
  const fails = async (list: T[]): Promise<boolean> =>
    (await conflicts(list)) || (await trials.findFailure(list, false)) !== undefined;
  const culprits: Culprit<T>[] = [];
  let rest = items;
  /** This many items at the start of `rest` have passed together. */
  let passed = 0;

  async function reject(index: number, isBad: typeof fails, failure?: string): Promise<void> {
    const item = rest[index] as T;
    const needed = rest.findLastIndex((other) => trials.buildsOn(item, other)) + 1;
    const count = await findFirst(needed, index, (length) => isBad([...rest.slice(0, length), item]));
    culprits.push({ item, failure, clashesWith: count > needed ? rest[count - 1] : undefined });
    const dropped = [item];
    for (const later of rest) if (dropped.some((earlier) => trials.buildsOn(later, earlier))) dropped.push(later);
    rest = rest.filter((other) => !dropped.includes(other));
  }

  while (passed < rest.length) {
    const conflict = await trials.findConflict(rest);
    if (conflict >= 0) {
      await reject(conflict, conflicts);
      continue;
    }
    if (!(await fails(rest))) break;
    const count = await findFirst(passed + 1, rest.length, (length) => fails(rest.slice(0, length)));
    // This one run decides who is blamed, so it alone is repeated.
    const failure = await trials.findFailure(rest.slice(0, count), true);
    passed = failure === undefined ? count : count - 1;
    if (failure !== undefined) await reject(count - 1, fails, failure);
  }
  return { passing: rest, culprits };
}

/** Returns the lowest number from `low` to `high` for which `holds` is true. It is known to hold for `high`. */
async function findFirst(low: number, high: number, holds: (value: number) => Promise<boolean>): Promise<number> {
  if (low >= high) return high;
  const middle = Math.floor((low + high) / 2);
  return (await holds(middle)) ? findFirst(low, middle, holds) : findFirst(middle + 1, high, holds);
}
