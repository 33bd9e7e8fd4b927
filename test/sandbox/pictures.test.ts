import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { PNG } from "pngjs";
import { expect, test } from "vitest";
import { exportStore } from "../../src/client/export";
import { listPictures } from "../../src/domain/browser/pictures";
import { CART_SITE, COUPON_FLOW, FIX_COUPON, siteSettings } from "../support/cart-site";
import { commandLine } from "../support/cli";
import { call, finish, scripted, write } from "../support/endpoint";
import { makeRepository, scratchFolder, writeFiles } from "../support/repository";
import { startSuperagent } from "../support/runtime";
import { SANDBOX } from "../support/sandbox";

const start = (scripts, repo = makeRepository(CART_SITE)) =>
  startSuperagent({
    repo,
    settings: {
      ...SANDBOX,
      ...siteSettings(),
      "superagent.worktree.include": [".env"],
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

test("a broken site and a failing flow go back to the Worker, leaving them out is told, and a secret is not pictured", async () => {
  const key = "sk9Xq27LmPz41vBn";
  const repo = makeRepository({ ...CART_SITE, ".gitignore": ".env\n", "about.html": `<p>${key}</p>` });
  writeFiles(repo, { ".env": `API_KEY=${key}\n` });
  const app = await start(
    {
      Coupon: [
        write("server.cjs", 'throw new Error("No such route table")'),
        call("finish", { summary: "Fixed.", pages: [COUPON_FLOW] }),
        write("server.cjs", `${CART_SITE["server.cjs"]}\n`),
        finish("Fixed."),
        call("finish", { summary: "Fixed.", pages: [{ url: "/about" }] }),
      ],
    },
    repo,
  );
  const ticket = await app.ticket("Coupon raises the total");
  const { evidence } = ticket;
  const told = lastMessages(app);
  expect(told[2]).toMatch(/opens without your change, and not with it[^]*No such route table/);
  expect(told[4]).toMatch(/stopped at click button "Use coupon" expect Total: \$18\.00[^]*Total: \$22\.00/);
  expect(evidence).toMatchObject({ proven: false, droppedSteps: { names: ["url /cart", "expect Total: $18.00"] } });
  expect(evidence.pages[0].problems[0].text).toContain("shows a secret");
  expect(listPictures(evidence.pages)).toEqual([]);
  expect(
    (await app.session(ticket))
      .filter(({ role }) => role === "site")
      .map(({ exitCode }) => exitCode)
      .slice(0, 2),
  ).toEqual([1, 0]);
});
