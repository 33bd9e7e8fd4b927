import { expect, test } from "vitest";
import { recallHistory } from "../../../src/core/knowledge/recall";
import { expireOldTriggers } from "../../../src/core/knowledge/trigger-expiry";
import { placeTrigger } from "../../../src/core/router/route-by-person";
import { RecallQuery } from "../../../src/domain/knowledge/recall";
import { decide } from "../../support/endpoint";
import { simulateDays } from "../../support/months";
import { openStore } from "../../support/store";

const ignoreAll = ({ triggers }) => decide(...triggers.map(({ id }) => ({ trigger: id, action: "ignore" })));

test("weeks of traffic leave the Router's prompt as it was, and the first days within reach", () =>
  simulateDays(16, 7));

test.each([
  ["The exports were failing", "export fail"],
  ["Le café est fermé", "CAFE"],
  ["订单导出太慢了", "导出"],
  ["订单导出太慢", "慢"],
  ["修复API网关", "api"],
  ["ﾛｸﾞｲﾝできません", "ログイン"],
  ["サーバーが落ちた", "サーバー"],
  ["The checkout page is slow", "checko"],
  ["It keeps running", "runni"],
  ["Fix the authentication", "authenticat"],
  ["Überweisung fehlt", "überw"],
  ["Shipping to Canada", "shipp zzz"],
  ["parseDate throws", "date"],
  ["see src/cart_total.ts", "cart total"],
  ['NOT "this" OR (that*', 'NOT "this OR (that* -x NEAR/2 words:'],
])("%s is found by %s", async (text, query) => {
  const store = await openStore();
  await Promise.all([store.receive("无关的 unrelated メッセージ"), store.receive(text)]);
  expect(recallHistory(store.view, { query }).triggers.map((found) => found.text)).toEqual([text]);
  expect(recallHistory(store.view, { query: "?! zebra" }).triggers).toEqual([]);
});

test("a search finds a ticket by its id or the start of that, and a message by its own", async () => {
  const store = await openStore();
  await Promise.all([store.receive("Fix the export"), store.receive("Paint the door")]);
  await store.route();
  const { id, trigger } = store.lastTicket();
  for (const query of [id, id.slice(0, 8), `#${id.slice(0, 7).toUpperCase()}`, `superagent/${id.slice(0, 8)}`])
    expect(recallHistory(store.view, { query }).tickets.map((ticket) => ticket.id)).toEqual([id]);
  expect(recallHistory(store.view, { query: trigger.toLowerCase() }).triggers).toMatchObject([{ tickets: [id] }]);
  expect(recallHistory(store.view, { query: id, until: "2020-01-01" }).tickets).toEqual([]);
});

test("dates narrow a search, and each answer leads to its neighbours", async () => {
  const store = await openStore();
  const { view } = store;
  for (const month of [2, 5]) {
    store.time.now = Date.UTC(2027, month, 30, 23);
    await store.receive("Fix the export", { thread: `slack:eng:${month}` });
    await store.route();
    await store.finish(store.lastTicket(), `Fixed in month ${month + 1}.`, ["export.ts"]);
  }
  const [march, ...others] = recallHistory(view, { query: "export", since: "2027-03-01", until: "2027-03-30" }).tickets;
  expect([march.digest, others]).toEqual(["Fixed in month 3. Changed export.ts (verified).", []]);

  const ticket = recallHistory(view, { id: march.id.slice(0, 6) });
  expect(ticket.replies.map(({ kind }) => kind)).toEqual(["ack", "result"]);
  const [trigger] = recallHistory(view, { id: ticket.triggers[0].id }).triggers;
  expect(trigger).toMatchObject({ thread: "slack:eng:2", tickets: [march.id], reason: "accept: Scripted." });
  expect(recallHistory(view, { id: trigger.thread }).tickets).toEqual([march]);
  expect(RecallQuery.safeParse({ query: "export", since: "March" }).error.message).toContain("YYYY-MM-DD");
});

test("old ignored triggers leave the view by an event, and neither their ids nor their keys come back", async () => {
  const store = await openStore({ router: ignoreAll });
  const { view, journal } = store;
  for (const key of ["kept", "a", "b"]) await store.receive(`Lunch ${key}`, { key });
  await store.route();
  await journal.commit((transaction) => placeTrigger(transaction, "T1", { action: "accept" }));
  await expireOldTriggers(journal, store.time.now);
  expect(view.triggers.count("1")).toBe(3);
  await expireOldTriggers(journal, store.time.now + 1);
  expect((await store.log.read(0, 99)).at(-1).events).toEqual([{ type: "triggers.expired", triggers: ["T2", "T3"] }]);

  await store.receive("Lunch b", { key: "b" });
  await store.receive("Dinner");
  expect(view.triggers.where("1").map(({ id, text }) => `${id} ${text}`)).toEqual(["T1 Lunch kept", "T4 Dinner"]);
  expect(recallHistory(view, { query: "lunch" })).toMatchObject({ tickets: [{ title: "Lunch kept" }], triggers: [] });
  expect(() => view.getTrigger("T3")).toThrow("Only an export still has it");
});
