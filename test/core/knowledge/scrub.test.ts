import { expect, test } from "vitest";
import { createSessionScrubber } from "../../../src/core/knowledge/scrub";

const replay = { source: "responses host model", json: '["encrypted"]' };
const reply = (...calls) => ({ kind: "completion", text: "", calls, replay });
const recall = { id: "c1", name: "recall", arguments: '{"id":"T2"}' };

test.each([
  ["message", [{ kind: "message", trigger: "T2", text: "Private." }]],
  ["note", [{ kind: "memory", notes: [{ id: "n1", text: "Private." }], forgotten: [] }]],
  ["recalled message", [reply(recall), { kind: "result", call: "c1", text: "Private." }]],
])("every reply after an erased %s loses its replay", (_kind, erased) => {
  const scrub = createSessionScrubber({ tickets: [], triggers: ["T2"], notes: ["n1"] });
  const records = [reply(), ...erased, reply(), reply()].map(scrub);
  expect([records[0], ...records.slice(-2)].map((record) => record.replay)).toEqual([replay, undefined, undefined]);
});
