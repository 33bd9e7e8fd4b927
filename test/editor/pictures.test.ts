import { expect, test } from "vitest";
import { seriousFaults } from "../support/accessibility";
import { CART_SITE, COUPON_FLOW, FIX_COUPON, siteSettings } from "../support/cart-site";
import { clickButton, sees, startEditor, WITHOUT_CHAT } from "../support/editor";
import { call, scripted, startModel } from "../support/endpoint";
import { makeRepository } from "../support/repository";
import { WITHOUT_SERVERS } from "../support/shop";

test("a result shows its page before and after, and the keyboard enlarges it", async () => {
  const { url } = await startModel({
    worker: scripted({
      coupon: [FIX_COUPON, call("finish", { summary: "The coupon now takes a tenth off.", pages: [COUPON_FLOW] })],
    }),
  });
  const editor = await startEditor({
    repo: makeRepository(CART_SITE),
    env: { SUPERAGENT_BASE_URL: url },
    settings: { ...WITHOUT_CHAT, ...WITHOUT_SERVERS, ...siteSettings(), "superagent.verify": "true" },
  });
  const window = await editor.openWindow();
  const { board, page } = window;
  const { keyboard } = page;
  await window.showBoard();
  await window.send("The coupon raises the total");
  await sees(window.need("The coupon"), "proven");
  await window.command("Superagent: Open Inbox");
  const picture = (name) => board.getByRole("img", { name });
  await picture("The page /cart before the change").waitFor();
  await picture("The page /cart after the change").locator("image[href]").waitFor();
  await sees(board.locator(".page-pictures"), "The flow fails without the fix");
  expect(await seriousFaults(board)).toEqual([]);
  await window.screenshot("result with pictures");

  const viewer = board.getByRole("dialog", { name: "Pictures" });
  await keyboard.press("i");
  await viewer.getByRole("img", { name: "after the change" }).waitFor();
  await keyboard.press("ArrowRight");
  const difference = viewer.getByRole("img", { name: "what has changed in red" });
  await expect.poll(() => difference.evaluate((image) => image.naturalWidth)).toBe(1280);
  // Behind the viewer, this key would discard the ticket.
  await keyboard.press("x");
  expect(await seriousFaults(board)).toEqual([]);
  await window.screenshot("enlarged picture");
  await clickButton(viewer, "Open in the Editor");
  const countLoaded = (frame) =>
    frame.evaluate(
      () => [...document.images].filter((image) => image.src.includes("page-1-") && image.naturalWidth === 1280).length,
    );
  const countShown = async () => (await Promise.all(page.frames().map(countLoaded))).filter(Boolean).length;
  await expect.poll(countShown).toBe(2);
  await clickButton(viewer, "Close");
  await viewer.waitFor({ state: "detached" });
  await window.screenshot("pictures side by side");
  expect(await editor.cli.json("tickets")).toMatchObject([{ status: "done" }]);
});
