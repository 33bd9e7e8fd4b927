import { join } from "node:path";
import { expect, test } from "vitest";
import listed from "../../telemetry.json";
import { clickButton, sees, startEditor, WITHOUT_CHAT } from "../support/editor";
import { approve, finish, scripted, serveWeb, startModel, verdict, write } from "../support/endpoint";
import { git, makeRepository, readText, scratchFolder, writeFiles } from "../support/repository";
import { makeShop, SHOP_WORK, shopRouter, WITHOUT_SERVERS } from "../support/shop";

test("three tickets go from request to merged: two conflict, and one gets a line comment", async () => {
  const findings = [
    { path: "README.md", line: 1, severity: "low", text: "The README does not say that items have a count." },
    { path: "cart.js", line: 1, severity: "medium", text: "An item with no `count` makes the total **NaN**." },
  ];
  const { url, requests } = await startModel({
    router: shopRouter,
    worker: scripted({
      ...SHOP_WORK,
      "ignores quantities": [write("dist/cart.js", "// Built\n"), ...SHOP_WORK["ignores quantities"]],
    }),
    verdict: ({ brief }) =>
      brief.includes("price * count") && !brief.includes("count = 1")
        ? verdict("escalate", "The fix is right, if every item has a count.", ...findings)
        : approve(),
  });
  const editor = await startEditor({
    repo: makeShop({ ".gitattributes": "dist/** linguist-generated\n" }),
    env: { SUPERAGENT_BASE_URL: url },
    // The Comments panel would cover the line that gets a comment.
    settings: { ...WITHOUT_CHAT, ...WITHOUT_SERVERS, "comments.openView": "never" },
  });
  const { repo } = editor;
  writeFiles(repo, { "README.md": "# My unfinished edit\n" });
  const window = await editor.openWindow();
  const { board, page } = window;
  await window.command("Superagent: Set Verify Command");
  await expect.poll(() => page.locator(".quick-input-box input").inputValue()).toBe("npm test");
  await page.keyboard.press("Enter");
  await expect.poll(() => readText(repo, ".vscode/settings.json")).toContain("npm test");

  const [bug, decimals, euros] = ["The total ignores quantities", "Show two decimals", "Show prices in euros"];
  for (const text of [bug, decimals, euros]) await editor.cli.json("send", text);
  await sees(page.locator('.activitybar .badge[aria-label^="Superagent"]'), "3");
  await window.showBoard();
  await sees(window.need(bug), /proven[^]*3 files/);
  await sees(window.need(euros), new RegExp(`verified[^]*Conflicts in cart.js with\\s+${decimals}`));

  await clickButton(window.need(bug), "Review");
  const line = page.locator(".multiDiffEntry .editor.modified .view-line", { hasText: "price * count" });
  await sees(page.locator(".multiDiffEditor"), /Findings outside the diff[^]*cart.js[^]*quantity.js/);
  await sees(page.locator(".tab.active"), "without 1 generated file");
  const finding = (text) => page.locator(".review-widget:visible", { hasText: text });
  await sees(finding("makes the total **NaN**"), /Severity: medium[^]*Reviewer/);
  await finding("does not say").getByRole("button", { name: "Pass to Worker with My Comments" }).click();
  await finding("Please address").waitFor();
  const form = page.locator(".review-widget .comment-form-container.expand .monaco-editor");
  const comment = async (text) => {
    await form.click();
    await page.keyboard.insertText(text);
    await page.locator(".review-widget .comment-form-container.expand").getByText("Add Comment").click();
    await sees(page.locator(".review-comment"), text);
  };
  // The diff draws its lines again several times while it loads.
  await expect
    .poll(async () => {
      await line.hover({ position: { x: 40, y: 8 } });
      const gutter = await page
        .locator(".multiDiffEntry .comment-range-glyph.line-hover")
        .boundingBox({ timeout: 3000 });
      await page.mouse.click(gutter.x + 1, gutter.y + 8);
      return form.waitFor({ timeout: 10_000 }).then(() => true);
    })
    .toBe(true);
  await comment("This should default to 1");
  await window.screenshot("line comment");
  await clickButton(window.need(bug), bug);
  const summary = board.locator(".result-summary");
  await sees(summary, /ignores quantities[^]*2 files · \+5 −1[^]*1 generated file[^]*proven[^]*asks you to decide/);
  await summary.getByText("the worst finding").click();
  await page.keyboard.press("f");
  await page.locator(".tab.active", { hasText: "cart.js" }).waitFor();
  await finding("makes the total").waitFor();
  await window.screenshot("first screen");
  expect(await board.locator(".ticket").evaluate((page) => page.scrollTop)).toBe(0);
  await clickButton(board.locator(".files"), "test/quantity.js");
  await page.locator(".tab.active", { hasText: "quantity.js" }).waitFor();
  await page.locator(".editor-instance .comment-range-glyph").first().waitFor();
  await page.locator(".editor-instance .view-line", { hasText: "assert.equal" }).click();
  await window.command("Comments: Add Comment on Current Selection");
  await comment("Good test");
  await clickButton(board, "Board");
  await editor.reload(window);
  await page.getByRole("button", { name: /Send Comments \(3\)/ }).click();
  await sees(window.need(bug), /proven[^]*A missing quantity counts as 1/);
  expect(requests.worker.at(-2).messages.at(-1).content).toMatch(
    /finding at README.md:1: The README[^]*cart.js:2\n```\n {2}return items.*count, 0\);\n```\nThis should default to 1\n\ntest\/quantity.js:4\n[^]*Good test$/,
  );
  await clickButton(window.need(bug), bug);
  await sees(board.locator(".since-seen .files"), /^M\s+cart.js\s+\+1 −1$/);
  await clickButton(board, "Since you last looked");
  await sees(page.locator(".multiDiffEntry .editor.original"), "{ price, count }");
  await window.screenshot("since last seen");
  await clickButton(board, "Board");

  for (const [title, how] of [
    [bug, "squashed"],
    [decimals, "merged"],
    [euros, "squashed"],
  ]) {
    await clickButton(window.need(title), "Merge…");
    await board.getByLabel("How to merge").selectOption(how);
    await expect.poll(() => board.getByLabel("Commit message").inputValue()).toContain(`${title}\n\n`);
    await board.getByLabel("Commit message").fill(`Land: ${title}`);
    await board.getByRole("button", { name: /into main/ }).click();
    if (title === euros) {
      await sees(board.locator(".landing .problem"), "conflicted in cart.js, and the Worker has resolved it");
      await expect.poll(() => board.locator(".landing .conflict").count()).toBe(0);
      await board.getByRole("button", { name: /into main/ }).click();
    }
    await sees(board.locator(".heading"), `${how} · main`);
    if (title === bug) {
      await clickButton(board, "Undo");
      await page.locator(".monaco-dialog-box").getByRole("button", { name: "Undo" }).click();
      await window.toast("is open again, and main is back at").waitFor();
      await editor.cli.json("merge", (await editor.cli.json("tickets"))[0].id, "--squash", "-m", `Land: ${bug}`);
    }
    await clickButton(board, "Board");
  }
  await window.screenshot("all merged");
  expect(git(repo, "log", "--first-parent", "--format=%an %s", "-3").split("\n")).toEqual(
    [euros, decimals, bug].map((title) => `Test Land: ${title}`),
  );
  expect(git(repo, "show", "HEAD:cart.js")).toMatch(/count = 1[^]*\{\n {2}return "€" \+ amount.toFixed\(2\);\n\}$/);
  expect([git(repo, "status", "--short"), git(repo, "branch")]).toEqual(["M README.md\n?? .vscode/", "* main"]);
  expect((await editor.cli.json("tickets")).map(({ status, evidence }) => `${status} ${evidence.label}`)).toEqual(
    Array(3).fill("closed verified"),
  );
});

test("context from the editor, the board and Chat reaches the Worker, in the repository that it belongs to", async () => {
  const { url, requests } = await startModel({ worker: () => finish("Seen.") });
  const [shop, till] = [makeShop(), makeRepository({ "bad.json": "{\n  oops\n}\n" }, join(scratchFolder(), "till"))];
  const workspace = join(scratchFolder(), "both.code-workspace");
  writeFiles(join(workspace, ".."), {
    "both.code-workspace": JSON.stringify({ folders: [{ path: shop }, { path: till }] }),
  });
  const editor = await startEditor({
    repo: shop,
    env: { SUPERAGENT_BASE_URL: url, SUPERAGENT_WORKER_MODEL: "deepseek-flash" },
  });
  const window = await editor.openWindow(`workspace=${encodeURIComponent(workspace)}`);
  const { board, page } = window;
  const received = (count) => expect.poll(() => JSON.stringify(requests.worker[count - 1]?.messages[1].content));
  const openFile = async (name) => {
    await page.getByRole("treeitem", { name }).click();
    await page.locator(".editor-instance .view-line").nth(1).click();
  };

  await openFile("cart.js");
  await page.keyboard.press("Control+L");
  await window.command("Superagent: Send to Superagent");
  await window.type("Attached: cart.js:2", "Explain this");
  await received(1).toMatch(/Explain this.*cart.js:2\\n```\\n {2}return items.reduce[^\\]*\\n```/);

  await openFile("bad.json");
  await page.locator(".squiggly-error").first().waitFor();
  // VS Code drops a request for quick fixes if the file's problems change before it is answered.
  await expect
    .poll(async () => {
      await page.keyboard.press("Escape");
      await page.keyboard.press("Control+.");
      const action = page.locator(".action-widget .monaco-list-row", { hasText: "Send to Superagent" });
      return action.waitFor({ timeout: 5000 }).then(() => true);
    })
    .toBe(true);
  await page.keyboard.press("Enter");
  await page.locator(".quick-input-widget", { hasText: "Attached: bad.json" }).waitFor();
  await page.keyboard.press("Enter");
  await received(2).toMatch(/Fix this problem at bad.json:2: .*oops/);
  expect([
    (await editor.cli.json("tickets")).length,
    (await editor.cli.json("tickets", "--repo", till)).length,
  ]).toEqual([1, 1]);

  await window.showBoard();
  await sees(board.getByRole("tabpanel"), /^Fix this problem/);
  await sees(window.statusBar, "2 waiting for you");
  await board.getByLabel("Repository").selectOption(shop);
  await sees(board.getByRole("tabpanel"), /^Explain this/);
  await board.locator("input[type=file]").setInputFiles("media/icon.png");
  await board.getByRole("button", { name: "Remove icon.png" }).waitFor();
  await window.screenshot("two repositories and a picture");
  await window.send("Match this icon");
  await received(3).toContain("data:image/png;base64,iVBOR");

  await window.command("Chat: Add File to Chat");
  await window.chat("/new Read the attachment", "Seen.");
  await received(4).toMatch(/Attached, as data: bad.json.*oops/);
});

test("a burst makes one notification, an absence a recap, and telemetry obeys its settings", async () => {
  const events = [];
  const collector = await serveWeb(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    if (request.url === "/v2/track") events.push(...JSON.parse(body).map(({ data }) => data.baseData));
    response.end("{}");
  });
  const { url } = await startModel({ worker: () => finish("A private answer.") });
  const settings = {
    ...WITHOUT_CHAT,
    "superagent.telemetry.connectionString": `InstrumentationKey=0;IngestionEndpoint=${collector.url}`,
  };
  // The editor's own telemetry goes to the collector too, and so not off this machine.
  const env = { SUPERAGENT_BASE_URL: url, CS_TELEMETRY_URL: `${collector.url}/editor` };
  const editor = await startEditor({ env, settings, telemetry: true });
  const window = await editor.openWindow();
  const { board, page } = window;
  await window.showBoard();
  await board.getByRole("button", { name: "Pause" }).click();
  for (const [index, text] of ["One", "Two", "Three"].entries()) {
    await window.send(text);
    await sees(board.locator(".counts"), new RegExp(`arrived\\s+${index + 1}`));
  }
  await board.getByRole("button", { name: "Resume" }).click();
  await window.toast(/[23] things need you/).waitFor();
  expect(await page.locator(".notification-toast").count()).toBe(1);

  await board.locator("body").evaluate(() => {
    const { now } = Date;
    Date.now = () => now() + 3_600_000;
  });
  await board.getByLabel("New request").press("Shift");
  await sees(board.locator(".needs .banner"), /^Since .*: 3 new, 3 done/);
  await window.screenshot("after an absence");

  editor.set({ "telemetry.telemetryLevel": "all", "workbench.colorTheme": "Dark Modern" });
  await page.locator(".monaco-workbench.vs-dark").waitFor();
  await editor.reload(window);
  await window.row("One").click();
  writeFiles((await editor.cli.json("tickets"))[0].worktree, { "in-no-result.txt": "" });
  await clickButton(board, "Discard Ticket");
  await sees(page.locator(".monaco-dialog-box"), "with its changes to 1 file");
  await page.locator(".monaco-dialog-box").getByRole("button", { name: "Discard" }).click();
  await expect.poll(() => events.length).toBeGreaterThan(0);
  const [{ name, properties, measurements }, ...others] = events;
  expect([name, others, properties.how]).toEqual(["superagent.superagent/ticketClosed", [], "discarded"]);
  expect(Object.keys({ ...properties, ...measurements }).sort()).toEqual(
    Object.keys({ ...listed.events.ticketClosed, ...listed.commonProperties }).sort(),
  );
});
