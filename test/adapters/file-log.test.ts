import { appendFileSync, readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { FileLog } from "../../src/adapters/disk/file-log";
import { scratchFolder } from "../support/repository";

const FIRST = "000000000000.log";

test("any range reads back what was appended, across segments and reopenings", async () => {
  const root = scratchFolder();
  let run = 0;
  const batches = fc.array(fc.array(fc.string({ unit: "binary" }), { minLength: 1, maxLength: 4 }), { maxLength: 6 });
  await fc.assert(
    fc.asyncProperty(batches, fc.nat(12), fc.nat(24), async (all, from, to) => {
      const folder = join(root, String(run++));
      for (const batch of all) await (await FileLog.open(folder, 60)).append(batch);
      const log = await FileLog.open(folder, 60);
      expect(log.length).toBe(all.flat().length);
      expect(await log.read(from, to)).toEqual(all.flat().slice(from, to));
    }),
  );
});

test("a log that ends in part of a record loses only that part, wherever it was torn", async () => {
  const root = scratchFolder();
  for (let lost = 1; lost < 17; lost++) {
    const folder = join(root, String(lost));
    await (await FileLog.open(folder)).append(["one", "你好"]);
    truncateSync(join(folder, FIRST), statSync(join(folder, FIRST)).size - lost);
    await (await FileLog.open(folder)).append(["three"]);
    expect(await (await FileLog.open(folder)).read(0, 9)).toEqual(["one", "three"]);
  }
});

test("a tail of zeros, as a power cut leaves it, is trimmed", async () => {
  const folder = scratchFolder();
  await (await FileLog.open(folder)).append([1]);
  appendFileSync(join(folder, FIRST), Buffer.alloc(4096));
  await (await FileLog.open(folder)).append([2]);
  expect(await (await FileLog.open(folder)).read(0, 9)).toEqual([1, 2]);
});

test("damage before the tail is reported with its place, and the file is kept", async () => {
  const folder = scratchFolder();
  await (await FileLog.open(folder)).append(["one", "two", "three"]);
  const damaged = readFileSync(join(folder, FIRST), "utf8").replace("two", "twa");
  writeFileSync(join(folder, FIRST), damaged);
  await expect((await FileLog.open(folder)).read(0, 3)).rejects.toThrow(/Line 2 of .*000\.log is damaged/);
  expect(readFileSync(join(folder, FIRST), "utf8")).toBe(damaged);
});

test("a missing segment is reported, not skipped", async () => {
  const folder = scratchFolder();
  const log = await FileLog.open(folder, 1);
  for (const record of [1, 2, 3]) await log.append([record]);
  rmSync(join(folder, readdirSync(folder)[1]));
  await expect((await FileLog.open(folder, 1)).read(0, 3)).rejects.toThrow("Record 1 is missing");
});
