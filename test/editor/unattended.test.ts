import { expect, test } from "vitest";
import { clickButton, sees, startEditor } from "../support/editor";
import { call, calls, finish, gate, scripted, serveWeb, startModel } from "../support/endpoint";
import { makeRepository } from "../support/repository";

test("a sandboxed Worker with sub-agents, language servers, a host to approve and a secret", async () => {
  const api = await serveWeb(({ headers }, response) => response.end(`Hello, ${headers.authorization}`));
  const checked = gate();
  const breakIt = (path) => call("write", { path, content: 'export const price: number = "free";' });
  const { url } = await startModel({
    worker: scripted({
      "Fix the prices": [
        calls(["delegate", { task: "Change the cart's prices" }], ["delegate", { task: "Survey the tests" }]),
        call("wait", { job: "a1" }),
        call("wait", { job: "a1" }),
        call("start", { command: `curl -sf ${api.url}`, hosts: [api.host] }),
        call("fetch", { url: api.url }),
        ({ results }) => finish(results.at(-1)),
      ],
      "the cart's": [breakIt("cart.ts"), ({ results }) => checked.passed.then(() => finish(results[0]))],
      Survey: [finish("There are none.")],
      "Break the till": [breakIt("till.ts"), ({ results }) => finish(results[0])],
    }),
  });
  const editor = await startEditor({
    repo: makeRepository({ "tsconfig.json": "{}" }),
    env: { SUPERAGENT_BASE_URL: url },
    settings: {
      "workbench.colorTheme": "Dark Modern",
      "superagent.credentials": { [api.host]: { Authorization: "${SHOP}" } },
    },
  });
  const window = await editor.openWindow();
  const { board, page } = window;
  await window.showBoard();
  await board.getByRole("button", { name: "Set Secret" }).click();
  await window.pick("SHOP");
  await window.type("The value of SHOP", "planted-token");
  await board.locator(".banner").waitFor({ state: "detached" });

  await window.send("Fix the prices");
  await window.row("Fix the prices").click();
  await board.locator(".sub-agents summary", { hasText: /^a1/ }).click();
  await board.locator(".sub-agents summary", { hasText: /^write/ }).click();
  await sees(board.locator(".sub-agents"), "Type 'string' is not assignable to type 'number'");
  await window.screenshot("sub-agents");
  await window.chat("/new Break the till", "1 new error");
  await sees(page.locator("#status\\.problems"), /^\s*0\s+0\s*$/);
  expect(await page.locator(".tabs-container .tab").count()).toBe(0);
  expect(await page.locator('.activitybar a[aria-label*="pending change"]').count()).toBe(0);

  checked.open();
  await sees(board.locator("footer"), `reach ${api.host}?`);
  await window.toast(`reach ${api.host}?`).hover();
  await window.screenshot("host approval");
  await window.toast(`reach ${api.host}?`).getByRole("button", { name: "Allow" }).click();
  await sees(board.locator(".conversation"), "Hello, [secret]");
  await sees(board.locator(".heading"), /60% cached · \$0\.0/);
  await board.locator(".sub-agents summary", { hasText: /^r1/ }).click();
  await board.locator(".sub-agents summary", { hasText: /^Reviewer approves/ }).scrollIntoViewIfNeeded();
  await window.screenshot("reviewer session");
  expect(api.seen.map(({ headers }) => headers.authorization)).toEqual([undefined, "planted-token"]);
  expect(await page.locator(".notification-toast .codicon-error").count()).toBe(0);

  await window.command("Superagent: Show Log");
  await sees(page.locator(".part.panel .view-lines"), /Started a language server[^]*Started a language server/);
  await window.command("Superagent: Revoke Approvals");
  await window.pick(`Reach ${api.host}`);
  await page.locator(".quick-input-widget").getByRole("button", { name: "OK" }).click();
  await expect.poll(() => editor.cli.json("approvals")).toEqual([]);
});

test("with no sandbox a command asks, and budgets offer to go on, on the board and in Chat", async () => {
  const commands = ["git status --short", "git log --oneline | head -3"].map((command) => call("start", { command }));
  const { url } = await startModel({
    worker: scripted({
      Inspect: [...commands, call("read", { path: "." }), call("read", { path: "README.md" }), finish("All is well.")],
    }),
  });
  const editor = await startEditor({
    env: { SUPERAGENT_BASE_URL: url },
    settings: {
      "workbench.colorTheme": "Light Modern",
      "superagent.sandbox.mode": "ask",
      "superagent.budget.ticketSteps": 3,
      "superagent.budget.dayTokens": 5000,
    },
  });
  const window = await editor.openWindow();
  const { board } = window;
  await window.showBoard();
  const response = await window.chat("Inspect the repository", /without a sandbox\?[^]*git status --short/);
  await window.row("Inspect the repository").click();
  await board.getByRole("button", { name: "Run Once" }).waitFor();
  await window.screenshot("command approval");
  await response.getByRole("button", { name: 'Always Allow "git status"' }).click();
  await sees(board.locator(".command"), "git log --oneline | head -3");
  await board.getByRole("button", { name: "Run Once" }).click();
  await sees(board.locator("footer"), "its budget of 3 steps");
  await window.screenshot("ticket budget");
  await board.getByRole("button", { name: "Go On" }).click();
  await sees(board.locator("main > .banner"), "Today's budget of 5,000 tokens");
  await window.toast("Today's budget").hover();
  await window.screenshot("day budget");
  await clickButton(window.toast("Today's budget"), "Go On");
  await sees(board.locator(".conversation"), "All is well.");
});

test("an outage shows as one notice in the editor's language, which clears by itself", async () => {
  let isDown = true;
  const { url } = await startModel({
    worker: () => (isDown ? { status: 503, message: "Overloaded." } : finish("Done.")),
  });
  const editor = await startEditor({ env: { SUPERAGENT_BASE_URL: url }, language: "ja" });
  const window = await editor.openWindow();
  const banner = window.board.locator("main > .banner", { hasText: "Overloaded" });
  await window.showBoard();
  for (const text of ["Fix the cart", "Fix the till"]) await editor.cli.json("send", "--new", text);
  await sees(banner, /への呼び出しが失敗しています.*503 Overloaded/);
  await window.screenshot("outage");
  isDown = false;
  await banner.waitFor({ state: "detached" });
});
