import { expect, test } from "vitest";
import { withPictures } from "../../../src/adapters/model/pictures";
import { applyCompaction, estimateMessageTokens } from "../../../src/core/worker/context";

const step = (n) => [
  { role: "assistant", text: "", calls: [] },
  { role: "tool", call: `c${n}`, text: "Page", screenshot: `picture ${n}` },
];

async function send(steps, canSee) {
  const model = withPictures({ complete: async ({ messages }) => messages }, {}, async () => canSee);
  const messages = await model.complete({ messages: Array.from({ length: steps }, (_, n) => step(n)).flat() });
  return JSON.stringify(messages).match(/picture \d+/g) ?? [];
}

test("a model is shown only the latest screenshots, and one that cannot see is sent none", async () => {
  expect(await send(7, true)).toHaveLength(7);
  expect(await send(8, true)).toEqual(["picture 6", "picture 7"]);
  expect(await send(3, false)).toEqual([]);
});

test("a screenshot counts as a picture and not as its text, and a compaction drops the old ones", () => {
  const message = { ...step(0)[1], screenshot: "A".repeat(200_000) };
  expect(estimateMessageTokens(message)).toBeLessThan(1500);
  const items = applyCompaction(
    [1, 2].map((position) => ({ position, message })),
    { before: 2 },
  );
  expect(items.map((item) => item.message.screenshot?.length)).toEqual([undefined, 200_000]);
});
