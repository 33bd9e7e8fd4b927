import { cpSync } from "node:fs";
import { expect, test } from "vitest";
import { seriousFaults } from "../support/accessibility";
import { sees, startEditor, WITHOUT_CHAT } from "../support/editor";
import { scripted, startModel } from "../support/endpoint";
import { readText } from "../support/repository";
import { makeShop, SHOP_WORK, shopRouter, WITHOUT_SERVERS } from "../support/shop";

const THEMES = {
  dark: ["Dark Modern", "vs-dark"],
  light: ["Light Modern", "vs"],
  contrast: ["Default High Contrast", "hc-black"],
};
/** `npm run screenshots` shows every theme in every language, narrow and wide, and renews the pictures in media/. */
const everything = process.env.npm_lifecycle_event === "screenshots";

async function busyBoard(language) {
  const { url } = await startModel({ router: shopRouter, worker: scripted(SHOP_WORK) });
  const editor = await startEditor({
    repo: makeShop({ ".vscode/settings.json": '{ "superagent.verify": "node --test" }' }),
    env: { SUPERAGENT_BASE_URL: url, SUPERAGENT_SANDBOX: "off" },
    settings: { ...WITHOUT_CHAT, ...WITHOUT_SERVERS },
    language: language === "en" ? undefined : language,
  });
  const window = await editor.openWindow();
  const requests = [
    "Show two decimals",
    "Show prices in euros",
    "Offer free shipping",
    "The total ignores quantities",
    "Anyone for lunch?",
    "Add coupons",
  ];
  for (const text of [...requests, "Fetch exchange rates"]) await editor.cli.json("send", text);
  await editor.cli.json("send", "--plan", "Build a checkout page");
  await expect.poll(() => window.statusBar.innerText()).toMatch(/\b7\b/);
  return { editor, window };
}

async function setSidebar({ page }, width) {
  const box = await page.locator(".part.sidebar").boundingBox();
  await page.mouse.move(box.x + box.width, 400);
  await page.mouse.down();
  await page.mouse.move(box.x + width, 400);
  await page.mouse.up();
}

test.each(everything ? ["en", "zh-cn", "ja"] : ["en"])(
  "every view in %s fits its width, and axe-core finds no serious fault",
  { timeout: 900_000 },
  async (language) => {
    const texts = language === "en" ? {} : JSON.parse(readText(`media/l10n/bundle.l10n.${language}.json`));
    const t = (text) => texts[text] ?? text;
    const { editor, window } = await busyBoard(language);
    const { board, overview, page } = window;
    const button = (within, name) => within.getByRole("button", { name: t(name), exact: true });
    await window.showBoard();
    await sees(board.locator(".needs h2"), new RegExp(t("Needs you"), "i"));
    await board.locator(".needs .more button").click();
    await window.command(
      `Superagent: ${language === "en" ? "Show Overview" : JSON.parse(readText(`package.nls.${language}.json`))["command.showOverview"]}`,
    );
    await sees(overview.locator(".timeline"), "Add coupons");

    const faults = [];
    let rules;
    const look = async (name, frame = board) => {
      await window.screenshot(`views/${name}`);
      const overflows = await frame
        .locator("html")
        .evaluate((html) =>
          [html, ...html.querySelectorAll(".scroll")].some((box) => box.scrollWidth > box.clientWidth),
        );
      faults.push(
        ...[...(await seriousFaults(frame, rules)), ...(overflows ? ["too wide"] : [])].map(
          (fault) => `${name}: ${fault}`,
        ),
      );
    };
    for (const theme of Object.keys(THEMES)) {
      editor.set({ "workbench.colorTheme": THEMES[theme][0] });
      await page.locator(`.monaco-workbench.${THEMES[theme][1]}`).waitFor();
      for (const [size, width] of Object.entries(everything ? { narrow: 250, wide: 850 } : { narrow: 250 })) {
        const name = (view) => `${language} ${theme} ${size} ${view}`;
        await setSidebar(window, width);
        await look(name("1 needs"));
        await look(name("2 overview"), overview);
        for (const [index, tab] of ["Tickets", "Triggers", "Evaluations"].entries()) {
          await board.getByRole("tab", { name: t(tab) }).click();
          await board.getByRole("tabpanel").locator("li").first().waitFor();
          await board.getByRole("tablist").evaluate((tabs) => tabs.scrollIntoView());
          await look(name(`${index + 3} ${tab}`));
        }
        await button(window.need("The total ignores"), "Merge…").click();
        await board.locator(".evidence summary").first().click();
        await board.getByLabel(t("Commit message")).waitFor();
        await look(name("6 ticket"));
        await button(board, "Board").click();
        await button(board, "Open Inbox").click();
        await board.locator('[aria-keyshortcuts="x"][aria-disabled="false"]').waitFor();
        await look(name("7 inbox"));
        await button(board, "Board").click();
        await window.need("Offer free shipping").waitFor();
      }
      // The other themes differ only in their colours.
      rules = ["color-contrast", "link-in-text-block"];
    }
    expect(faults).toEqual([]);

    await overview.getByRole("searchbox").fill("SHOW");
    await sees(overview.locator(".timeline"), /^Show prices in euros[^]*Show two decimals(?![^]*coupons)/);
    await overview.getByRole("searchbox").fill("");
    if (language !== "en") return;
    await board.getByRole("tab", { name: "Tickets" }).click();
    await sees(window.row("Build a checkout"), "Add checkout.js, which uses total. · Test an empty");
    const question = window.need("Add coupons");
    await button(board, "Pause Routing").click();
    await button(question, "Yes").click();
    await sees(question, /two coupons at once\?\s+Yes\s+Stored. It waits until routing is resumed/);
    await window.screenshot("answered while paused");
    await button(question, "Withdraw").click();
    await button(question, "No").waitFor();
    await button(board.locator(".summary"), "Resume Routing").click();

    editor.set({ "workbench.colorTheme": "Dark Modern" });
    await page.locator(".monaco-workbench.vs-dark").waitFor();
    await setSidebar(window, 380);
    await board.locator(".needs h2").scrollIntoViewIfNeeded();
    await window.screenshot("board");
    await window.need("The total ignores").getByRole("button", { name: "The total ignores" }).click();
    await button(board, "Review").click();
    await sees(page.locator(".multiDiffEditor"), "quantity.js");
    await page.setViewportSize({ width: 1400, height: 820 });
    await board.locator(".evidence").waitFor();
    await window.screenshot("review");
    await window.command("Welcome: Open Walkthrough...");
    await window.pick("Get Started with Superagent");
    await sees(page.locator(".gettingStartedContainer"), /Set up a model[^]*Merge it/);
    const picture = page.locator(".getting-started-media img");
    await expect.poll(() => picture.evaluate(({ naturalWidth }) => naturalWidth)).toBeGreaterThan(0);
    await window.screenshot("walkthrough");
    if (everything)
      for (const name of ["board", "review"]) cpSync(`.cache/screenshots/${name}.png`, `media/screenshots/${name}.png`);
  },
);
