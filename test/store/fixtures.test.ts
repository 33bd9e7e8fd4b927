import { cpSync, readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { openStoreFolder } from "../../src/adapters/disk/store-folder";
import { Connection } from "../../src/client/connection";
import { listAllRows, SessionCursor } from "../../src/client/paging";
import { buildConfiguration } from "../../src/config/configuration";
import { createUnavailableModel } from "../../src/config/model";
import { findRepositoryPaths } from "../../src/config/repository-paths";
import { Settings } from "../../src/config/settings";
import { STORE_VERSION } from "../../src/domain/event";
import { finish } from "../support/endpoint";
import { makeRepository, readText, scratchFolder } from "../support/repository";
import { NEW, startSuperagent } from "../support/runtime";

const FOLDER = "test/store/fixtures";

async function contents(client) {
  const all = { notes: await client.call("notes", {}), approvals: await client.call("approvals", {}), sessions: [] };
  for (const name of ["triggers", "evaluations", "tickets", "replies"]) all[name] = await listAllRows(client, name);
  for (const { id } of all.tickets) all.sessions.push((await new SessionCursor(client, id, 0).next()).length);
  return JSON.parse(JSON.stringify(all));
}

test("there is a store of every format", () =>
  expect(readdirSync(FOLDER)).toEqual(Array.from({ length: STORE_VERSION }, (_, index) => String(index + 1))));

// These files are never changed. A later release may show more, and no less.
test.each(readdirSync(FOLDER))("a store of format %s opens whole, and takes new work", async (version) => {
  const [repo, home] = [makeRepository(), scratchFolder()];
  const paths = await findRepositoryPaths(repo, home);
  cpSync(`${FOLDER}/${version}/store`, paths.store, { recursive: true });
  const reader = new Connection(
    paths,
    () => buildConfiguration(Settings.parse({}), createUnavailableModel("None.")),
    false,
  );
  const found = await contents(reader).finally(() => reader.close());
  expect(found).toMatchObject(JSON.parse(readText(FOLDER, version, "contents.json")));

  const app = await startSuperagent({ repo, home, worker: () => finish("Still here.") });
  expect((await app.ticket("Go on", NEW)).trigger).toBe(`T${found.triggers.length + 1}`);
});

test("a store of format 1 stays so while it is only read, and is stamped with its first new record", async () => {
  const paths = await findRepositoryPaths(makeRepository(), scratchFolder());
  cpSync(`${FOLDER}/1/store`, paths.store, { recursive: true });
  const version = () => JSON.parse(readText(paths.store, "store.json")).version;
  const storage = await openStoreFolder(paths.store, paths.checkout.repository);
  await storage.journal.read(0, 10);
  expect(version()).toBe(1);
  await (await storage.session("worker-16e6b2652fd4")).append([{ v: STORE_VERSION, at: 1, kind: "note", text: "New" }]);
  expect(version()).toBe(STORE_VERSION);
});
