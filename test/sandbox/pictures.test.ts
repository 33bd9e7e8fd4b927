import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { PNG } from "pngjs";
import { expect, test } from "vitest";
import { exportStore } from "../../src/client/export";
import { CART_SITE, COUPON_FLOW, FIX_COUPON, siteSettings } from "../support/cart-site";
import { commandLine } from "../support/cli";
import { call, finish, scripted, write } from "../support/endpoint";
import { makeRepository, scratchFolder } from "../support/repository";
import { startSuperagent } from "../support/runtime";
import { SANDBOX } from "../support/sandbox";

const start = (scripts) =>
  startSuperagent({
    repo: makeRepository(CART_SITE),
    settings: {
      ...SANDBOX,
      ...siteSettings(),
      "superagent.verify": "true",
      "superagent.model.reviewer": "deepseek-flash",
    },
    worker: scripted(scripts),
  });
const lastMessages = (app) => app.requests.worker.map(({ messages }) => messages.at(-1).content);

test("a flow proves a fix, and its pictures reach the Reviewer, the command line, the export and the eraser", async () => {
  const pages = [{ ...COUPON_FLOW, url: "http://localhost:9999/cart" }, { url: "/about" }];
  const app = await start({
    Coupon: [
      FIX_COUPON,
      call("edit", { path: "cart.html", old: "</script>", new: 'console.error("No coupon service")</script>' }),
      finish("It takes a tenth off."),
      call("finish", { pages: [{ url: "//elsewhere.test/cart" }] }),
      call("finish", { pages }),
    ],
  });
  const ticket = await app.ticket("Coupon raises the total");
  expect(lastMessages(app).slice(3)).toEqual([
    expect.stringContaining("named no page"),
    expect.stringContaining("expected a path on the site"),
  ]);
  const { messages, tools } = app.requests.worker[0];
  expect(messages[0].content.length + JSON.stringify(tools).length).toBeLessThan(10_000);
  expect(await app.said("result")).toEqual(["It takes a tenth off."]);
  expect(ticket.evidence).toMatchObject({ label: "verified", proven: true });
  const [cart, about] = ticket.evidence.pages;
  expect(cart).toMatchObject({ name: "/cart", flow: "fixed", newErrors: [expect.stringContaining("No coupon")] });
  expect(about).toMatchObject({ change: { width: 1280, height: 800 }, newErrors: [], problems: [] });
  expect([about.flow, about.difference, about.change.area]).toEqual([undefined, undefined, undefined]);
  // Only the digits of the total differ.
  const { area } = cart.change;
  expect(area.width * area.height).toBeLessThan(100 * 40);

  const [brief, ...pictures] = app.requests.reviewer[0].messages[1].content;
  expect(brief.text).toMatch(/fail before the change[^]*No coupon service[^]*- .*\$22\.00[^]*\+ .*\$18\.00/);
  expect(pictures.filter(({ type }) => type === "image_url")).toHaveLength(3);

  const cli = commandLine(app);
  expect((await cli.run(["show", ticket.id])).stdout).toMatch(
    /Pictures\n {2}\/cart · The flow passes only[^]*1 new console error/,
  );
  const [{ paths }] = await cli.json("pictures", ticket.id, "--out", scratchFolder());
  const [before, after, difference] = Object.values(paths).map((path) => PNG.sync.read(readFileSync(path)).data);
  expect(before.equals(after)).toBe(false);
  expect(difference.includes(Buffer.from([255, 0, 0, 255]))).toBe(true);

  const ids = [cart.before, cart.after, cart.difference, about.after].map(({ id }) => id).sort();
  const exported = scratchFolder();
  await exportStore(app.connection(), exported);
  expect(readdirSync(join(exported, "attachments")).sort()).toEqual(ids);
  await app.call("erase", { ticket: ticket.id });
  expect(readdirSync(join(app.paths.store, "attachments"))).toEqual([]);
  expect(JSON.stringify(await app.call("journal", { from: 0 }))).not.toMatch(/coupon|\/cart/i);
});

test("a broken site and a failing flow go back to the Worker, and leaving the expectation out is told", async () => {
  const app = await start({
    Coupon: [
      write("server.cjs", 'throw new Error("No such route table")'),
      call("finish", { summary: "Fixed.", pages: [COUPON_FLOW] }),
      write("server.cjs", `${CART_SITE["server.cjs"]}\n`),
      finish("Fixed."),
      call("finish", { summary: "Fixed.", pages: [] }),
    ],
  });
  const { evidence } = await app.ticket("Coupon raises the total");
  const told = lastMessages(app);
  expect(told[2]).toMatch(/opens without your change, and not with it[^]*No such route table/);
  expect(told[4]).toMatch(/stopped at click button "Use coupon" expect Total: \$18\.00[^]*Total: \$22\.00/);
  expect(evidence).toMatchObject({ proven: false, droppedExpectations: { names: ["expect Total: $18.00"] } });
});
