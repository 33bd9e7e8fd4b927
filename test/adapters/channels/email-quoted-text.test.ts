import { expect, test } from "vitest";
import { splitQuotedText } from "../../../src/adapters/channels/email/quoted-text";

test.each([
  ["Gmail", "On Mon, 5 Jan 2026 at 10:00, Superagent <\nagent@shop.test> wrote:\n\n> OLD"],
  ["Apple Mail", "On 5 Jan 2026, at 10:00, Superagent wrote:\n\nOLD"],
  ["Outlook", "________________________________\r\nFrom: Superagent\r\nSent: Monday\r\n\r\nOLD"],
  ["QQ Mail", "------------------\u0020原始邮件 ------------------\n发件人: x\nOLD"],
  ["163 Mail", "在 2026-01-05 10:00:00，agent@shop.test 写道：\n>OLD"],
  ["Gmail in Japanese", "2026年1月5日(月) 10:00 Superagent <agent@shop.test>:\n\n> OLD"],
  ["a forward", "Begin forwarded message:\n\nOLD"],
])("the history of %s is set apart, and all of the sender's words stay", (_client, history) => {
  const own = "在首页也加上问候。\nUse this:\n---\nFrom: the start\nAs I wrote:\nrename it.";
  expect(splitQuotedText(`${own}\n\n${history}`)).toEqual({ own, quoted: expect.stringContaining("OLD") });
});

test("answers between quoted lines are kept", () => {
  expect(splitQuotedText("On 5 Jan 2026, Superagent wrote:\n> Which?\nBlue.\n> When?\nNow.").own).toBe("Blue.\nNow.");
});
