import { expect, test } from "vitest";
import { receiveLocalMessage } from "../../../src/core/router/intake/local-message";
import { decide, gate } from "../../support/endpoint";
import { startSuperagent } from "../../support/runtime";
import { openStore } from "../../support/store";

test("a sender past 1,000 messages an hour is told once, and is heard again later", async () => {
  const { receive, view, time } = await openStore();
  await Promise.all(Array.from({ length: 1003 }, () => receive("Again")));
  await receive("Hello", { sender: "slack:U2" });
  time.now += 3_600_000;
  await receive("Again");
  expect(view.triggers.where("status != 'stored'").map(({ id }) => id)).toEqual(["T1001", "T1002", "T1003"]);
  expect(view.replies.where("1").map(({ text }) => text)).toEqual([
    expect.stringContaining("over 1,000 messages within an hour"),
  ]);
});

test("a full queue refuses a message, and still takes a stop", async () => {
  const { receive, route, view, journal, lastTicket } = await openStore();
  await receive("Work", { thread: "mine" });
  await route();
  view.totals.update("totals", ({ arrived }) => ({ arrived: arrived + 19_999 }));
  const send = (text) =>
    journal.commit((transaction) =>
      receiveLocalMessage(transaction, { channel: "cli", key: text, text, thread: "mine", place: "cli", from: "user" }),
    );
  await send("The last one");
  await expect(send("One more")).rejects.toThrow("20,000 messages are waiting");
  await receive("And from afar");
  await send("stop");
  expect([view.replies.where("1").at(-1).text, lastTicket().stopping]).toEqual([
    expect.stringContaining("was not taken"),
    true,
  ]);
});

test("under load another place is decided beside a slow call, and the same place waits for it", async () => {
  const slow = gate();
  const app = await startSuperagent({
    async router({ triggers }) {
      if (triggers[0].id === "T1") await slow.passed;
      return decide(...triggers.map(({ id }) => ({ trigger: id, action: "ignore" })));
    },
  });
  await app.send("First");
  await expect.poll(() => app.requests.router.length).toBe(1);
  for (const channel of ["cli", "cli", "cli", "editor", "editor", "editor"]) await app.send("Next", { channel });
  await expect.poll(app.decisions).toEqual(["T5", "T6", "T7"].map((id) => `${id} ignore model`));
  slow.open();
  await expect
    .poll(async () => (await app.decisions()).slice(3))
    .toEqual(["T1", "T2", "T3", "T4"].map((id) => `${id} ignore model`));
});
