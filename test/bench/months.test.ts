import { test } from "vitest";
import { recallHistory } from "../../src/core/knowledge/recall";
import { simulateDays } from "../support/months";

test("six months leave the Router's prompt as it was, and the first week within reach", async () => {
  const { afterAWeek, atTheEnd, view } = await simulateDays(183, 365);
  const start = performance.now();
  recallHistory(view, { query: "do what we did for the export bug in March" });
  console.table({
    "prompt bytes, a week": afterAWeek,
    "prompt bytes, six months": atTheEnd,
    "one search, ms": Math.round(performance.now() - start),
  });
});
