import PostalMime from "postal-mime";
import { expect, test } from "vitest";
import { isMailAuthenticated } from "../../../src/adapters/channels/email/authentication";

const BIMI = 'bimi.icloud.com; bimi=skipped reason="insufficient dmarc"';
const dmarc = (verdict, server = "dmarc.icloud.com") => `${server}; dmarc=${verdict} header.from=shop.test`;

test.each([
  ["bimi.icloud.com", [BIMI, "arc.icloud.com; arc=none", dmarc("pass"), "spf.icloud.com; spf=pass"], true],
  ["dmarc.icloud.com", [BIMI, dmarc("pass")], true],
  ["icloud.com", [dmarc("pass")], true],
  ["icloud.com", [BIMI, dmarc("none"), dmarc("pass")], false],
  ["icloud.com", [BIMI, "mx.other.test; spf=pass", dmarc("pass")], false],
  ["icloud.com", [dmarc("pass", "bimi.icloud.com")], false],
  ["mx.shop.test", ["mx.shop.test; spf=none", dmarc("pass", "mx.shop.test")], false],
  ["mx.shop.test", [BIMI, dmarc("pass")], false],
])("does %s authenticate a mail with %j?", async (server, results, vouches) => {
  const headers = results.map((one) => `Authentication-Results: ${one}\r\n`).join("");
  expect(isMailAuthenticated(await PostalMime.parse(`${headers}From: me@shop.test\r\n\r\nHi`), server)).toBe(vouches);
});
