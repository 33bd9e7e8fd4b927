import { appendFileSync, readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { FileLog } from "../../../src/adapters/disk/file-log";
import { logContract } from "../../support/log-contract";
import { scratchFolder } from "../../support/repository";

const FIRST = "000000000000.log";

logContract(() => {
  const root = scratchFolder();
  return (name) => FileLog.open(join(root, name), 60);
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
