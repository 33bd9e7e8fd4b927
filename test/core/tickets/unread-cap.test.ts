import { expect, test } from "vitest";
import { finish, scripted, write } from "../../support/endpoint";
import { NEW, startSuperagent, to } from "../../support/runtime";

const worker = scripted({ Write: [write("a.txt", "a"), finish("Written.")] });
const HELD = expect.stringContaining("unread results have reached the limit of 1");

async function withCapReached() {
  const app = await startSuperagent({ worker, settings: { "superagent.maxUnreadResults": 1 } });
  const first = await app.ticket("Write first", NEW);
  for (const text of ["Write second", "Write third"]) await app.send(text, NEW);
  const reasons = async () => (await app.list("tickets")).map(({ reason }) => reason);
  await expect.poll(reasons).toEqual([null, HELD, HELD]);
  return { app, first, reasons };
}

test("the cap holds new tickets back and says so once, until a result is settled", async () => {
  const { app, first, reasons } = await withCapReached();
  await app.restart();
  expect([await app.statuses(), await app.said("notice")]).toEqual([
    ["done", "queued", "queued"],
    [HELD, HELD],
  ]);
  expect((await app.call("status")).heldForReading).toBe(2);
  await app.discard(first);
  await expect.poll(app.statuses).toEqual(["closed", "done", "done"]);
  expect(await reasons()).toEqual([null, null, null]);
});

test("Move to Front and a follow-up both get past the cap", async () => {
  const { app, first, reasons } = await withCapReached();
  await app.call("prioritise", { ticket: (await app.list("tickets"))[2].id });
  await expect.poll(app.statuses).toEqual(["done", "queued", "done"]);
  expect((await app.ticket("Write more", to(first))).status).toBe("done");
  expect([await reasons(), await app.said("notice")]).toEqual([
    [null, HELD, null],
    [HELD, HELD],
  ]);
});

test("turning the cap off starts the held tickets", async () => {
  const { app } = await withCapReached();
  app.setUp({});
  await app.call("retry");
  await expect.poll(app.statuses).toEqual(["done", "done", "done"]);
});
