import { expect, test } from "vitest";
import { createAlertWording } from "../../../src/client/text/alerts";
import { formatInEnglish } from "../../../src/client/text/translate";
import { describeOutages } from "../../../src/domain/outage";

const outage = { provider: "one.example", since: new Date(2027, 2, 1, 9).getTime(), reason: "Overloaded." };
const outages = [
  outage,
  { ...outage },
  { ...outage, provider: "two.example", fallback: { model: "spare", problem: "No." } },
];
const alerts = ["The disk is full.", ...describeOutages(outages)];

test("in English, the editor words an outage as the host does", () => {
  expect(createAlertWording(formatInEnglish).alerts({ alerts, outages }, "en")).toEqual(alerts);
});

test("only the outages are translated, and the alerts of an earlier release's host stay as they are", () => {
  const words = createAlertWording((...parts) => `«${formatInEnglish(...parts)}»`);
  const translated = expect.stringMatching(/^«.*3月1日/);
  expect(words.alerts({ alerts, outages }, "ja")).toEqual(["The disk is full.", translated, translated]);
  expect(words.alerts({ alerts }, "ja")).toEqual(alerts);
});
