import { cpSync, readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { openStoreFolder } from "../../src/adapters/disk/store-folder";
import { listAll, SessionCursor } from "../../src/api/follow";
import { STORE_VERSION } from "../../src/domain/event";
import { configure, unavailableModel } from "../../src/host/configuration";
import { Connection } from "../../src/host/connection";
import { Settings } from "../../src/host/settings";
import { findSite } from "../../src/host/site";
import { finish } from "../support/endpoint";
import { makeRepository, readText, scratchFolder } from "../support/repository";
import { NEW, startSuperagent } from "../support/runtime";

const FOLDER = "test/store/fixtures";

async function contents(client) {
  const all = { notes: await client.call("notes", {}), approvals: await client.call("approvals", {}), sessions: [] };
  for (const name of ["triggers", "evaluations", "tickets", "replies"]) all[name] = await listAll(client, name);
  for (const { id } of all.tickets) all.sessions.push((await new SessionCursor(client, id, 0).next()).length);
  return JSON.parse(JSON.stringify(all));
}

test("there is a store of every format", () =>
  expect(readdirSync(FOLDER)).toEqual(Array.from({ length: STORE_VERSION }, (_, index) => String(index + 1))));

// These files are never changed. A later release may show more, and no less.
test.each(readdirSync(FOLDER))("a store of format %s opens whole, and takes new work", async (version) => {
  const [repo, home] = [makeRepository(), scratchFolder()];
  const site = await findSite(repo, home);
  cpSync(`${FOLDER}/${version}/store`, site.store, { recursive: true });
  const reader = new Connection(site, () => configure(Settings.parse({}), unavailableModel("None.")), false);
  const found = await contents(reader).finally(() => reader.close());
  expect(found).toMatchObject(JSON.parse(readText(FOLDER, version, "contents.json")));

  const app = await startSuperagent({ repo, home, worker: () => finish("Still here.") });
  expect((await app.ticket("Go on", NEW)).trigger).toBe(`T${found.triggers.length + 1}`);
});

test("a store of format 1 stays so while it is only read, and is stamped with its first new record", async () => {
  const site = await findSite(makeRepository(), scratchFolder());
  cpSync(`${FOLDER}/1/store`, site.store, { recursive: true });
  const version = () => JSON.parse(readText(site.store, "store.json")).version;
  const storage = await openStoreFolder(site.store, site.checkout.repository);
  await storage.journal.read(0, 10);
  expect(version()).toBe(1);
  await (await storage.session("worker-16e6b2652fd4")).append([{ v: STORE_VERSION, at: 1, kind: "note", text: "New" }]);
  expect(version()).toBe(STORE_VERSION);
});
