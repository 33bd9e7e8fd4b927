import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { CART_SITE, FIX_COUPON, siteSettings } from "../support/cart-site";
import { startCluster } from "../support/cluster";
import { call, scripted } from "../support/endpoint";
import { makeRepository, scratchFolder } from "../support/repository";

test("a device takes a result's pictures, and the hub keeps them until the ticket is erased", async () => {
  const pages = [{ url: "/cart", steps: [{ click: "Use coupon" }] }];
  const worker = scripted({ Coupon: [FIX_COUPON, call("finish", { summary: "Fixed.", pages })] });
  const cluster = await startCluster({ worker }, { repo: makeRepository(CART_SITE) });
  await cluster.hub();
  const settings = { "superagent.device.people": ["*"], ...siteSettings() };
  const builder = await cluster.machine("builder", { settings, env: { SUPERAGENT_SANDBOX: "on" } });
  await Promise.all([cluster.loop(), builder.start()]);
  const ada = await cluster.person("ada");

  const { id } = await ada.cli.json("run", "Coupon raises the total");
  const [{ paths }] = await ada.cli.json("pictures", id, "--out", scratchFolder());
  expect(Object.values(paths).map((path) => readFileSync(path, "latin1").slice(1, 4))).toEqual(["PNG", "PNG", "PNG"]);
  // This Reviewer's model takes no pictures.
  expect(cluster.requests.reviewer[0].messages[1].content).toMatch(/\+ .*Total: \$18\.00[^]*cannot see/);
  const stored = await ada.call("ticketPictures", { ticket: id });
  expect(stored).toHaveLength(3);
  await ada.call("erase", { ticket: id });
  for (const picture of stored)
    await expect(ada.call("attachment", { id: picture })).rejects.toThrow("not in PostgreSQL");
});
