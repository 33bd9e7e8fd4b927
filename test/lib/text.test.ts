import fc from "fast-check";
import { expect, test } from "vitest";
import { choosePhrases } from "../../src/domain/replies/phrases";
import { truncate } from "../../src/lib/text";

test("clipping keeps whole characters only", () => {
  const character = fc.constantFrom("a", "好", "😀", "👨‍👩‍👧", "e\u0301", "👍🏽");
  fc.assert(
    fc.property(
      fc.array(character, { minLength: 1, maxLength: 40 }),
      fc.integer({ min: 1, max: 60 }),
      (characters, length) => {
        const clipped = truncate(characters.join(""), length);
        const beginnings = characters.map((_, count) => `${characters.slice(0, count).join("")}…`);
        expect([...beginnings, characters.join("")]).toContain(clipped);
        expect(clipped.length).toBeLessThanOrEqual(length);
      },
    ),
  );
});

test.each([
  ["Create hello.txt containing 你好，我是 Worker，已收到任务。, read it back and report", "Done."],
  ["创建 hello.txt，写入 hello world，然后读回来", "已完成。"],
  ["修复 `a very long identifier with many english words in it` 的报错", "已完成。"],
  ["README の誤字を直してください", "完了しました。"],
  ["1234", "Done."],
])("the runtime answers %s in its own language", (request, done) => {
  expect(choosePhrases(request).done).toBe(done);
});
