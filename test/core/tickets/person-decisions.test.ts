import { join } from "node:path";
import { expect, test } from "vitest";
import { exportStore } from "../../../src/client/export";
import { call, scripted, write } from "../../support/endpoint";
import { filesHolding, readText, scratchFolder } from "../../support/repository";
import { NEW, startSuperagent, to } from "../../support/runtime";

test("each decision names its person and its ticket, also after a restart, in an export and after an erasure", async () => {
  const app = await startSuperagent({
    worker: scripted({ Zyzzyva: [call("plan", { text: "Zyzzyva" }), write("paint.txt", "Red")] }),
  });
  const outcome = await app.run("Zyzzyva", { ...NEW, planFirst: true });
  const [{ id: ticket }] = outcome.tickets;
  await app.choose(outcome, "deny");
  await app.run("stop", to({ id: ticket }));
  await app.call("discard", { ticket });
  await app.call("undo", { id: (await app.call("undoable")).id });
  await app.call("pause", { paused: true });
  const { id: trigger } = await app.send("Never mind");
  await app.call("place", { trigger, placement: { action: "ignore" } });
  await app.call("erase", { ticket });
  await app.restart();

  const decisions = await app.call("decisions");
  expect(decisions.map((one) => [one.by, one.action, one.ticket ?? one.subject])).toEqual([
    ["user", "denied", ticket],
    ["user", "stopped", ticket],
    ["user", "discarded", ticket],
    ["user", "undid", ticket],
    ["user", "paused", null],
    ["user", "placed", trigger],
    ["user", "erased", ticket],
  ]);
  expect(await app.call("decisions", { ticket, limit: 1 })).toMatchObject([{ action: "erased" }]);
  expect((await app.list("evaluations")).at(-1)).toMatchObject({ by: "human", person: "user" });
  const folder = join(scratchFolder(), "out");
  await exportStore(app, folder);
  expect(readText(folder, "decisions.jsonl").trim().split("\n").map(JSON.parse)).toEqual(decisions);
  expect(filesHolding(folder, "Zyzzyva")).toEqual([]);
  await expect(app.call("devices")).rejects.toThrow("Only a hub has devices");
});
