import { cpSync } from "node:fs";
import { expect, test } from "vitest";
import { seriousFaults } from "../support/accessibility";
import { CART_SITE, COUPON_FLOW, FIX_COUPON, siteSettings } from "../support/cart-site";
import { clickButton, sees, startEditor, WITHOUT_CHAT } from "../support/editor";
import { call, scripted } from "../support/endpoint";
import { makeRepository } from "../support/repository";
import { startSuperagent } from "../support/runtime";
import { SANDBOX } from "../support/sandbox";
import { WITHOUT_SERVERS } from "../support/shop";

test("a result shows its page before and after, the keyboard enlarges it, and a person previews it and comments on it", async () => {
  const repo = makeRepository(CART_SITE);
  const settings = {
    ...SANDBOX,
    ...siteSettings(),
    "superagent.verify": "true",
    "superagent.model.worker": "deepseek-flash",
  };
  const worker = scripted({
    coupon: [FIX_COUPON, call("finish", { summary: "The coupon now takes a tenth off.", pages: [COUPON_FLOW] })],
  });
  // The ticket runs in this process while the editor starts, and then leaves its store to the editor.
  const app = await startSuperagent({ repo, settings, worker });
  const env = { SUPERAGENT_BASE_URL: app.modelUrl, SUPERAGENT_HOME: app.home };
  const [editor] = await Promise.all([
    startEditor({
      repo,
      env,
      settings: {
        ...WITHOUT_CHAT,
        ...WITHOUT_SERVERS,
        ...settings,
        "breadcrumbs.enabled": false,
        "workbench.colorTheme": "Dark Modern",
      },
    }),
    app.run("The coupon raises the total"),
  ]);
  await app.connection().close();
  const window = await editor.openWindow();
  const { board, page } = window;
  const { keyboard } = page;
  await window.showBoard();
  await sees(window.need("The coupon"), "proven");
  await window.command("Superagent: Open Inbox");
  const picture = (name) => board.getByRole("img", { name });
  await picture("The page /cart before the change").waitFor();
  await picture("The page /cart after the change").locator("image[href]").waitFor();
  await sees(board.locator(".page-pictures"), "The flow passes only with the fix");
  expect(await seriousFaults(board)).toEqual([]);
  await window.screenshot("result with pictures");

  const viewer = board.getByRole("dialog", { name: "Pictures" });
  await board.locator(".inbox-item").press("i");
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
  await window.screenshot("pictures");
  if (process.env.npm_lifecycle_event === "screenshots")
    cpSync(".cache/screenshots/pictures.png", "media/screenshots/pictures.png");
  expect(await editor.cli.json("tickets")).toMatchObject([{ status: "done" }]);

  await board.locator(".inbox-item").press("v");
  const ready = window.toast("is ready");
  await sees(ready, /outside the sandbox.*forward port \d+ yourself/);
  await ready.hover();
  const previews = page.locator('[id$="superagent.previews"]');
  await sees(previews, "1 preview");
  await window.screenshot("preview is ready");
  const [site] = await Promise.all([page.context().waitForEvent("page"), clickButton(ready, "Open in My Browser")]);
  await clickButton(site, "Use coupon");
  await sees(site.locator("#total"), "$18.00");
  expect(await editor.cli.json("preview")).toMatchObject([{ url: site.url() }]);
  await site.close();
  await previews.click();
  await sees(page.locator(".quick-input-list"), ".localhost");
  await window.screenshot("list of previews");
  await keyboard.press("Escape");
  await window.command("Superagent: End Preview");
  await window.pick(".localhost");
  await previews.waitFor({ state: "hidden" });

  await picture("The page /cart after the change").click();
  await viewer.getByRole("img", { name: "after the change" }).click({ position: { x: 100, y: 20 } });
  await sees(viewer.getByRole("status"), "Marked: the point");
  await keyboard.type("Make the total green");
  await keyboard.press("Shift+Tab");
  for (const key of ["Shift+ArrowRight", "Shift+ArrowDown", "ArrowDown", "Enter"]) await keyboard.press(key);
  const [area] = /the area from x=\d+, y=\d+ to x=\d+, y=\d+/.exec(await viewer.getByRole("status").innerText());
  expect(await seriousFaults(board)).toEqual([]);
  await window.screenshot("comment on a picture");
  await keyboard.press("Enter");
  const findComment = () => app.requests.worker.at(-1).messages.findLast(({ role }) => role === "user").content;
  await expect
    .poll(findComment)
    .toMatchObject([
      { text: expect.stringMatching(new RegExp(`Make the total green[^]*/cart after your change.*${area}`)) },
      { image_url: { url: expect.stringContaining("data:image/png") } },
    ]);
});
