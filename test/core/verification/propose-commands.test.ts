import { expect, test } from "vitest";
import { proposeCommands } from "../../../src/core/verification/set-up/propose-commands";
import { NO_SPEND } from "../../../src/domain/sessions/spend";

test("a proposal that is written as text is not tried, and the model is told to call the tool", async () => {
  const texts = ['{"name": "propose", "parameters": {"verify": "make test"}}', "I cannot tell."];
  const told = [];
  const complete = async ({ messages }) => {
    told.push(messages.at(-1).text);
    return { text: texts.shift(), calls: [], spend: NO_SPEND };
  };
  const report = await proposeCommands({ attempts: [] }, { model: { complete }, paths: [] });
  expect(told.slice(1)).toEqual([expect.stringContaining("written as text")]);
  expect(report.attempts).toEqual([]);
});
