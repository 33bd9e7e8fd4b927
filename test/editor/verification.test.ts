import { expect, test } from "vitest";
import { ADDS, CALCULATOR, DOUBLES, FIX, RED, suite, tests, TESTS } from "../support/calculator";
import { clickButton, sees, startEditor, WITHOUT_CHAT } from "../support/editor";
import { finish, scripted, startModel } from "../support/endpoint";
import { makeRepository, readText } from "../support/repository";
import { WITHOUT_SERVERS } from "../support/shop";

test("one yes leads from a first request to a proven fix, which a backtest then finds", async () => {
  const { url } = await startModel({
    worker: scripted({
      Double: [FIX, tests(ADDS, RED, DOUBLES), finish("It doubles now.")],
      Tidy: [tests(RED, ADDS, DOUBLES), finish("Tidied.")],
    }),
  });
  const editor = await startEditor({
    repo: makeRepository({ ...CALCULATOR, [TESTS]: suite(ADDS, RED) }),
    env: { SUPERAGENT_BASE_URL: url },
    settings: { ...WITHOUT_CHAT, ...WITHOUT_SERVERS },
  });
  const window = await editor.openWindow();
  const { board, page } = window;
  await window.showBoard();
  await window.send("Double rightly");
  const offer = window.toast("Check every result with these commands?");
  await sees(offer, /Verify: npm test.*1 passed, 1 failed/);
  // A notification hides by itself unless the pointer is on it.
  await offer.hover();
  await window.screenshot("set-up offer");
  await clickButton(offer, "Save");

  const result = window.need("Double rightly");
  await sees(result, /proven[^]*1 test was already failing/);
  await window.screenshot("proven with a red test");
  await clickButton(result, "Merge…");
  await board.getByRole("button", { name: /into main/ }).click();
  await sees(board.locator(".heading"), "squashed");
  expect(readText(editor.repo, "index.js")).toContain("a * 2");
  await clickButton(board, "Board");

  await window.command("Superagent: Backtest on Past Commits");
  await window.pick("The real changes");
  await sees(page.locator(".editor-instance .view-lines"), /Double rightly \(proven/);
  await window.screenshot("backtest");

  // If the file were written from outside, the ticket could be checked before VS Code notices the change.
  await window.command("Superagent: Set Verify Command");
  await window.type("The command that must pass", "no-such-runner");
  await expect.poll(() => readText(editor.repo, ".vscode/settings.json")).toContain("no-such-runner");
  await window.send("Tidy the tests");
  await sees(board.locator(".needs"), "cannot start: no-such-runner");
  await window.screenshot("set-up need");
  await clickButton(board.locator(".needs"), "Go On Without");
  await sees(window.need("Tidy the tests"), "unchecked");

  await clickButton(window.need("Tidy the tests"), "Tidy the tests");
  await board.locator(".files button").first().click();
  await page.locator(".editor-instance .comment-range-glyph").first().waitFor();
  await page.locator(".editor-instance .editor.modified .view-line", { hasText: /\w/ }).first().click();
  await window.command("Comments: Add Comment on Current Selection");
  await page.locator(".review-widget .comment-form .monaco-editor").click();
  await page.keyboard.insertText("Sort these");
  await page.locator(".review-widget").getByText("Add Comment").click();
  const sendComments = page.locator(".statusbar").getByRole("button", { name: /Send Comments/ });
  await sendComments.waitFor();
  await editor.cli.json("discard", (await editor.cli.json("tickets")).at(-1).id);
  await sendComments.waitFor({ state: "hidden" });
  await window.command("Superagent: Send Comments");
  await window.screenshot("comments on a discarded ticket");
  await clickButton(window.toast("so your comments on it were not sent"), "Open as Text");
  await sees(page.locator(".editor-instance .view-lines"), /Comments from my review[^]*Sort these/);
  expect(await editor.cli.json("triggers")).toHaveLength(2);
});
