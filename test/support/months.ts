import fc from "fast-check";
import { expect } from "vitest";
import { recallHistory } from "../../src/core/knowledge/recall";
import { expireOldTriggers } from "../../src/core/knowledge/trigger-expiry";
import { decide } from "./endpoint";
import { openStore } from "./store";

const DAY_MS = 86_400_000;
const WORDS = [
  "export import bug page total filter login invoice search cache slow crash button report order price".split(" "),
  "导出 订单 页面 问题 登录 搜索 报表 价格 缓存 按钮 修复 发票".split(" "),
  "エクスポート 注文 画面 不具合 ログイン 検索 請求書 価格 キャッシュ 修正 の を".split(" "),
];
/** A request, its result, and how someone asks for it months later. */
const PLANTED = [
  [
    "The CSV export drops its last row",
    "Flushed the writer before closing it.",
    "what we did for the export bug, dropped rows",
  ],
  ["导出报表的时候中文变成乱码了", "给文件加上了字节顺序标记。", "之前导出乱码是怎么修的"],
  ["請求書の端数処理が切り捨てになっている", "銀行丸めに変更しました。", "請求書の端数の件"],
];

/** Simulates days of 300 triggers and 20 tickets each, and measures the Router's prompt after a week and at the end. */
export async function simulateDays(days, keepDays) {
  let prompt;
  const store = await openStore({
    router({ triggers }, messages, tools) {
      prompt = Buffer.byteLength(JSON.stringify([messages, tools]));
      return decide(...triggers.map(({ id, overheard }) => ({ trigger: id, action: overheard ? "ignore" : "accept" })));
    },
  });
  const { view, time } = store;
  const picks = fc.sample(fc.nat(), { seed: 6, numRuns: 9973, unbiased: true });
  let next = 0;
  const pick = (items) => items[picks[next++ % picks.length] % items.length];
  const sentence = (words = pick(WORDS)) =>
    Array.from({ length: 9 }, () => pick(words)).join(words === WORDS[0] ? " " : "");
  const measure = async () => {
    await store.receive("Has anyone seen the new page?", { addressed: false });
    await store.route();
    return prompt;
  };
  const planted = [];
  let afterAWeek;
  for (let day = 1; day <= days; day++) {
    for (let hour = 0; hour < 10; hour++) {
      const fact = hour === 0 ? PLANTED[day - 2] : undefined;
      const chatter = Array.from({ length: 28 }, () => store.receive(sentence(), { addressed: false }));
      await Promise.all([...chatter, store.receive(sentence()), store.receive(fact?.[0] ?? sentence())]);
      await store.route();
      const [other, last] = view.tickets.where("status = 'queued' ORDER BY seq");
      await store.finish(other, sentence(), ["src/page.ts"]);
      await store.finish(last, fact?.[1] ?? sentence(), ["src/report.ts"]);
      if (fact) planted.push(last.id);
      time.now += DAY_MS / 10;
    }
    await expireOldTriggers(store.journal, time.now - keepDays * DAY_MS);
    if (day === 7) afterAWeek = await measure();
  }
  const atTheEnd = await measure();
  expect(atTheEnd / afterAWeek).toBeLessThan(1.2);
  for (const [index, [, summary, query]] of PLANTED.entries()) {
    const found = { id: planted[index], digest: `${summary} Changed src/report.ts (verified).` };
    expect(recallHistory(view, { query }).tickets[0]).toMatchObject(found);
    expect(recallHistory(view, { query: summary, since: "2027-03-01", until: "2027-03-31" }).tickets[0]).toMatchObject(
      found,
    );
  }
  expect(view.totals.get("totals")).toMatchObject({ arrived: days * 300 + 2, accepted: days * 20 });
  expect(view.triggers.count("1")).toBeLessThan(days * 20 + (keepDays + 1) * 280);
  return { afterAWeek, atTheEnd, view };
}
