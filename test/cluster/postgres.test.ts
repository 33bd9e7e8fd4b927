import { expect, test } from "vitest";
import { Database } from "../../src/cluster/postgres/database";
import { PostgresLog } from "../../src/cluster/postgres/log";
import { postgres } from "../support/cluster";
import { logContract } from "../support/log-contract";

logContract(async () => {
  const database = await (await postgres()).open();
  return (name) => PostgresLog.open(database, name);
});

test("one hub leads, a deposed one cannot write, and damage or a newer format is refused", async () => {
  const server = await postgres();
  const [first, second] = [await server.open(), await server.open()];
  expect([await first.tryToLead(), await second.tryToLead()]).toEqual([true, false]);
  const old = await PostgresLog.open(first, "journal");
  await old.append(["one", "two"]);

  await second.query("SELECT pg_terminate_backend(pid, 60000) FROM pg_locks WHERE locktype = 'advisory'");
  expect(await second.tryToLead()).toBe(true);
  await expect(old.append(["late"])).rejects.toThrow(/terminat/i);
  expect(first.lost.aborted).toBe(true);
  const log = await PostgresLog.open(second, "journal");
  expect(await log.read(0, 9)).toEqual(["one", "two"]);

  await second.query("DELETE FROM superagent_records WHERE position = 0");
  await expect(log.read(0, 9)).rejects.toThrow("missing from PostgreSQL");
  await second.query("UPDATE superagent_store SET version = version + 1");
  await expect(Database.open(server.url)).rejects.toThrow("a newer Superagent wrote it");
});
