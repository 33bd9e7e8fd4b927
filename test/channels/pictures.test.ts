import { expect, test } from "vitest";
import { CART_SITE, FIX_COUPON, siteSettings } from "../support/cart-site";
import { firstTicket, startWithChannels } from "../support/channels";
import { call, decide, finish, gate } from "../support/endpoint";
import { makeRepository } from "../support/repository";
import { SANDBOX } from "../support/sandbox";

const NAMES = ["page-1-before.png", "page-1-after.png", "page-1-difference.png"];
const RESULT = expect.stringMatching(/It takes a tenth off[^]*superagent pictures \w+/);

test("a result's pictures go in its one reply, once, and a service that refuses them still gets the reply", async () => {
  const everyoneHasAsked = gate();
  let ticket = undefined;
  let hasFixed = false;
  const { app, slack, feishu, email } = await startWithChannels(["slack", "feishu", "email"], {
    repo: makeRepository(CART_SITE),
    settings: { ...SANDBOX, ...siteSettings() },
    router: ({ triggers }) =>
      decide(...triggers.map(({ id }) => ({ trigger: id, action: ticket ? "attach" : "accept", ticket }))),
    async worker({ text }) {
      await everyoneHasAsked.passed;
      if (text.includes("Why")) return finish("A sign was wrong.");
      const pages = [{ url: "/cart", steps: [{ click: "Use coupon" }] }];
      const reply = hasFixed ? call("finish", { summary: "It takes a tenth off.", pages }) : FIX_COUPON;
      hasFixed = true;
      return reply;
    },
  });
  const inSlack = slack.say("The coupon raises the total");
  await expect.poll(() => firstTicket(app)).toBeDefined();
  ticket = (await firstTicket(app)).id;
  const [inFeishu, inEmail, withoutScope] = [feishu, email, slack].map((service) => service.say("I see that too"));
  await expect.poll(app.decisions).toHaveLength(4);
  await app.sentAll();
  slack.intercept(({ url }) =>
    url.pathname.endsWith("getUploadURLExternal") && slack.pictures(inSlack).length > 0
      ? { body: { ok: false, error: "missing_scope" } }
      : undefined,
  );
  slack.loseAnswer();
  feishu.loseAnswer();
  everyoneHasAsked.open();

  const results = (service, thread) => service.posts(thread).filter((text) => text.includes("a tenth off"));
  await expect.poll(() => results(slack, withoutScope)).toEqual([RESULT]);
  await app.sentAll();
  expect([results(slack, inSlack), results(feishu, inFeishu), results(email, inEmail)]).toEqual([
    [RESULT],
    [RESULT],
    [RESULT],
  ]);
  expect([slack.pictures(inSlack), slack.pictures(withoutScope)]).toEqual([NAMES, []]);
  expect(feishu.pictures(inFeishu)).toHaveLength(3);
  expect(email.sent.at(-1).attachments).toMatchObject(NAMES.map((filename) => ({ filename, mimeType: "image/png" })));

  feishu.say("Why was it wrong?", { thread: inFeishu });
  await expect.poll(() => feishu.posts(inFeishu).at(-1)).toContain("A sign was wrong.");
  expect(feishu.pictures(inFeishu)).toHaveLength(3);
  expect(await app.texts()).toHaveLength(5);
});
