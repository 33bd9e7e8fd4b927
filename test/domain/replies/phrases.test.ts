import { expect, test } from "vitest";
import { choosePhrases } from "../../../src/domain/replies/phrases";

test.each([
  ["Create hello.txt containing 你好，我是 Worker，已收到任务。, read it back and report", "Done."],
  ["创建 hello.txt，写入 hello world，然后读回来", "已完成。"],
  ["修复 `a very long identifier with many english words in it` 的报错", "已完成。"],
  ["README の誤字を直してください", "完了しました。"],
  ["1234", "Done."],
])("the runtime answers %s in the request's language", (request, done) => {
  expect(choosePhrases(request).done).toBe(done);
});
