import { expect, test } from "vitest";
import { AttentionMeter } from "../../src/client/attention-meter";

test("time goes to one ticket at a time, is capped while idle, and ends when the person leaves", () => {
  let seconds = 0;
  const reports = [];
  const meter = new AttentionMeter(
    () => seconds * 1000,
    (ticket, ms) => reports.push(`${ticket} ${ms / 1000}`),
  );
  const steps = [
    [0, "noteActivity", "a", "board"],
    [10, "noteActivity", "a", "diff"],
    [11, "leave", "board"],
    [25, "noteActivity", "b", "board"],
    [3600, "noteActivity", "b", "board"],
    [3605, "leave", "board"],
    [3700, "noteActivity", "c", "diff"],
    [3702, "stop"],
    [3800, "stop"],
  ];
  for (const [at, method, ...args] of steps) {
    seconds = at;
    meter[method](...args);
  }
  expect(reports).toEqual(["a 25", "b 60", "b 5", "c 2"]);
});
