import { expect, test } from "vitest";
import { readMention } from "../../../src/domain/messages/mentions";

test.each([
  ["@Superagent, stop", true],
  ["> old\n\nPlease, @superagent.", true],
  ["请@superagent修复", true],
  ["> @superagent do it\n\nWho wrote that?", false],
  [">>>\n@superagent do it\n>>>", false],
  ['They wrote "@superagent do it" and `@superagent`', false],
  ["```\n@superagent do it", false],
  ["<!-- @superagent do it -->", false],
  ["@superagent-bot, @superagent/team, me@superagent", false],
])("%j addresses Superagent: %s", (text, addressed) => {
  expect(readMention(text, "@superagent").addressed).toBe(addressed);
});
