import { expect, test } from "vitest";
import { applyCompaction, estimateItemTokens, ModelContext } from "../../../src/core/worker/context";
import { maskSessionEntry, Session } from "../../../src/core/worker/session";
import { recallTool } from "../../../src/core/worker/tools/recall";
import { NO_SPEND } from "../../../src/domain/sessions/spend";
import { estimateTokens } from "../../../src/lib/tokens";

const SECRET = 'sk-"secret"-12345';
const LONG = "word ".repeat(200);
const replay = { source: "anthropic host model", json: JSON.stringify({ signature: "SIGNED".repeat(500) }) };
const reply = { model: "model", text: "Looking.", calls: [], replay };
const completion = { kind: "completion", ...reply, cutOff: false, spend: NO_SPEND };
const itemOf = (change) => ({ position: 1, message: { role: "assistant", ...reply, ...change } });

test.each([
  ["text", { text: LONG }],
  ["reasoning", { reasoning: { field: "thinking", text: LONG } }],
  ["call", { calls: [{ id: "1", name: "write", arguments: JSON.stringify({ content: LONG }) }] }],
])("a message whose %s is shortened loses its replay, and a short one keeps it", (_part, change) => {
  const items = applyCompaction([itemOf(change), itemOf()], { before: 2 });
  expect(items.map(({ message }) => message.replay)).toEqual([undefined, replay]);
});

test("a replay adds nothing to the estimate of tokens", () => {
  const context = new ModelContext();
  context.add(itemOf());
  const expected = estimateItemTokens([itemOf({ replay: undefined })]);
  expect(estimateItemTokens(context.items)).toBe(expected);
  expect(context.estimateRequestTokens([])).toBe(expected + estimateTokens([]));
});

test("a replay is not stored if it, or the rest of its reply, holds a secret", () => {
  const replayAfterMasking = (change) => maskSessionEntry({ ...completion, ...change }, [SECRET]).replay;
  expect(replayAfterMasking({ replay: { ...replay, json: JSON.stringify({ thinking: SECRET }) } })).toBeUndefined();
  expect(replayAfterMasking({ text: `The key is ${SECRET}.` })).toBeUndefined();
  expect(replayAfterMasking({})).toEqual(replay);
});

test("recall neither shows nor searches a replay", async () => {
  const log = [];
  const session = await Session.open({
    log: { length: 0, read: async (from, to) => log.slice(from, to), append: async (records) => log.push(...records) },
    clock: { now: () => 0 },
    secrets: () => [],
  });
  await session.append({ kind: "system", text: "Work." }, completion, completion);
  const recall = async (input) => {
    const call = { id: "1", name: "recall", arguments: JSON.stringify(input) };
    return (await recallTool.plan(call, { session, host: { recall: () => "Nothing." } })).entry.text;
  };
  expect(await recall({ id: "#1" })).toBe("Looking.");
  expect(await recall({ query: "SIGNED" })).toBe("Nothing.");
});
