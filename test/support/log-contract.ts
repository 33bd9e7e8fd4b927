import fc from "fast-check";
import { expect, test } from "vitest";

/** What every `Log` must do. `start` returns a function that opens a log by its name, as a new process would. */
export function logContract(start) {
  test("any range of any JSON reads back as it was appended, across reopenings", async () => {
    const open = await start();
    let run = 0;
    const record = fc.oneof(
      fc.string({ unit: "binary" }),
      fc.constantFrom("\0", "\ud800", "NULL", null, { a: ['"{,}\\'] }),
    );
    const batches = fc.array(fc.array(record, { minLength: 1, maxLength: 4 }), { maxLength: 6 });
    await fc.assert(
      fc.asyncProperty(batches, fc.nat(12), fc.nat(24), async (all, from, to) => {
        const name = String(run++);
        for (const batch of all) await (await open(name)).append(batch);
        const log = await open(name);
        expect(log.length).toBe(all.flat().length);
        expect(await log.read(from, to)).toEqual(all.flat().slice(from, to));
      }),
    );
  });

  test("appends keep their order, one that fails changes nothing, and a rewrite or a clearing lasts and spares other logs", async () => {
    const open = await start();
    const [log, other] = [await open("one"), await open("other")];
    const stored = async (name) => (await open(name)).read(0, 99);
    await Promise.all([log.append([1, 2]), other.append([2]), log.append([3])]);
    await expect(async () => log.append([4, 5n])).rejects.toThrow("BigInt");
    expect([log.length, await stored("one")]).toEqual([3, [1, 2, 3]]);

    expect(await log.rewrite((record) => record)).toBe(false);
    expect(await log.rewrite((record) => (record === 2 ? "erased" : record))).toBe(true);
    await log.append([4]);
    expect(await stored("one")).toEqual([1, "erased", 3, 4]);

    await log.clear();
    await log.append(["anew"]);
    expect([await stored("one"), await stored("other")]).toEqual([["anew"], [2]]);
  });
}
