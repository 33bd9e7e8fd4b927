import { expect, test } from "vitest";
import { PostgresDatabase } from "../../src/cluster/store/database";
import { PostgresLog } from "../../src/cluster/store/log";
import { HubTokens } from "../../src/cluster/tokens";
import { STORE_VERSION } from "../../src/domain/event";
import { startTestPostgres } from "../support/cluster";
import { logContract } from "../support/log-contract";

logContract(async () => {
  const database = await (await startTestPostgres()).open();
  return (name) => PostgresLog.open(database, name);
});

test("one hub is active, a hub that lost the lock cannot write, and damage or a newer format is refused", async () => {
  const server = await startTestPostgres();
  const [first, second] = [await server.open(), await server.open()];
  expect([await first.tryLockForWriting(), await second.tryLockForWriting()]).toEqual([true, false]);
  const old = await PostgresLog.open(first, "journal");
  await old.append(["one", "two"]);

  await second.query("SELECT pg_terminate_backend(pid, 60000) FROM pg_locks WHERE locktype = 'advisory'");
  expect(await second.tryLockForWriting()).toBe(true);
  await expect(old.append(["late"])).rejects.toThrow(/terminat/i);
  expect(first.lostSignal.aborted).toBe(true);
  const log = await PostgresLog.open(second, "journal");
  expect(await log.read(0, 9)).toEqual(["one", "two"]);

  await second.query("DELETE FROM superagent_records WHERE position = 0");
  await expect(log.read(0, 9)).rejects.toThrow("missing from PostgreSQL");
  await second.query("UPDATE superagent_store SET version = version + 1");
  await expect(PostgresDatabase.open(server.url)).rejects.toThrow("a newer Superagent wrote it");
});

test("a database of format 1 keeps its tokens, and is stamped with its first new record", async () => {
  const database = await (await startTestPostgres()).open();
  const old = { name: "laptop", role: "device", hash: "00", at: 1 };
  await (await PostgresLog.open(database, "tokens")).append([{ v: 1, added: old }]);
  await database.query("UPDATE superagent_store SET version = 1");
  const tokens = await HubTokens.read(database);
  expect([tokens.grants, (await database.readStoreInfo()).version]).toEqual([[old], 1]);
  await tokens.add("desktop", "device");
  const names = (await HubTokens.read(database)).grants.map(({ name }) => name);
  expect([names, (await database.readStoreInfo()).version]).toEqual([["laptop", "desktop"], STORE_VERSION]);
});
