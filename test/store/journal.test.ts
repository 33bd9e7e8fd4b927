import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { systemClock } from "../../src/adapters/clock";
import { createFileCache } from "../../src/adapters/disk/file-cache";
import { FileLog } from "../../src/adapters/disk/file-log";
import { receiveLocalMessage } from "../../src/core/router/intake/local-message";
import { Journal } from "../../src/store/journal";
import { gate } from "../support/endpoint";
import { scratchFolder } from "../support/repository";

/** `before` runs ahead of each real append. */
async function open(folder, before = () => {}) {
  const log = await FileLog.open(join(folder, "journal"));
  const append = log.append.bind(log);
  log.append = async (records) => (await before(records), append(records));
  return Journal.open(log, createFileCache(join(folder, "view.cache")), systemClock);
}

const store = (journal, text) =>
  journal.commit((transaction) =>
    receiveLocalMessage(transaction, { channel: "cli", key: text, place: "cli", from: "user", text }),
  );
const storeMany = (journal, count, word) =>
  Promise.all(Array.from({ length: count }, (_, n) => store(journal, `${word} ${n}`)));
const texts = (journal) => journal.view.triggers.where("1 ORDER BY seq").map(({ text }) => text);

test("a decision is neither seen nor acknowledged before its sync", async () => {
  const [reached, synced] = [gate(), gate()];
  const journal = await open(scratchFolder(), () => (reached.open(), synced.passed));
  let acknowledged = false;
  const stored = store(journal, "one").then(() => (acknowledged = true));
  await reached.passed;
  expect([texts(journal), acknowledged]).toEqual([[], false]);
  synced.open();
  await stored;
  expect(texts(journal)).toEqual(["one"]);
});

test("commits that wait together share a sync, and each sees those before it", async () => {
  let syncs = 0;
  const journal = await open(scratchFolder(), () => syncs++);
  const stored = await Promise.all(["a", "b", "a", "c"].map((text) => store(journal, text)));
  expect(stored.map(({ id }) => id)).toEqual(["T1", "T2", "T1", "T3"]);
  expect(syncs).toBe(1);
});

test("a decision that throws records nothing, and spares the others of its group", async () => {
  const journal = await open(scratchFolder());
  const broken = journal.commit((transaction) => {
    transaction.emit({ type: "routing.paused", paused: true });
    throw new Error("no");
  });
  await Promise.all([expect(broken).rejects.toThrow("no"), store(journal, "kept")]);
  expect([journal.view.paused, texts(journal)]).toEqual([false, ["kept"]]);
});

test("after a failed write the view still equals the disk, and later writes work", async () => {
  const folder = scratchFolder();
  const journal = await open(
    folder,
    (records) => JSON.stringify(records).includes("lost") && Promise.reject(new Error("full")),
  );
  await expect(store(journal, "lost")).rejects.toThrow("full");
  await store(journal, "kept");
  expect([texts(journal), texts(await open(folder))]).toEqual([["kept"], ["kept"]]);
});

test("the saved view is a cache: used, damaged or missing, the state is the same", async () => {
  const folder = scratchFolder();
  const cache = join(folder, "view.cache");
  const first = await open(folder);
  await storeMany(first, 600, "old");
  await first.close();
  expect(existsSync(cache)).toBe(true);
  const second = await open(folder);
  await store(second, "after the snapshot");
  const expected = texts(second);
  expect(expected).toHaveLength(601);
  expect(texts(await open(folder))).toEqual(expected);
  writeFileSync(cache, readFileSync(cache).fill(7, 5000, 9000));
  expect(texts(await open(folder))).toEqual(expected);
  rmSync(cache);
  expect(texts(await open(folder))).toEqual(expected);
});

test("a saved view of another journal is not used", async () => {
  const [folder, other] = [scratchFolder(), scratchFolder()];
  for (const [where, word] of [
    [folder, "mine"],
    [other, "theirs"],
  ]) {
    const journal = await open(where);
    await storeMany(journal, 600, word);
    await journal.close();
  }
  writeFileSync(join(folder, "view.cache"), readFileSync(join(other, "view.cache")));
  expect(texts(await open(folder))[0]).toBe("mine 0");
});

test("a record of a newer version is refused", async () => {
  const folder = scratchFolder();
  await (await FileLog.open(join(folder, "journal"))).append([{ v: 3, at: 1, events: [] }]);
  await expect(open(folder)).rejects.toThrow(/Record 0 .* Update Superagent/);
});
