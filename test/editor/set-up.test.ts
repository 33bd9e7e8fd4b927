import { expect, test } from "vitest";
import { packaged, sees, startEditor } from "../support/editor";
import { GREETING, HELLO, startModel } from "../support/endpoint";
import { filesHolding } from "../support/repository";

const KEY = "sk-test-0123456789";

test("with no model or broken settings work waits behind one notice, and Set Up Model lets it go on", async () => {
  const { url } = await startModel({ key: KEY });
  const editor = await startEditor();
  const window = await editor.openWindow();
  const { board } = window;
  await window.showBoard();
  await sees(board.locator(".banner"), "No model is set up yet");
  await window.screenshot("first start");
  await window.send(HELLO);
  await sees(board.locator(".receipt"), "It waits for a model");
  await window.send("And another thing");
  await sees(board.locator(".counts"), /arrived\s+2\s+evaluated\s+0/);
  await expect.poll(() => window.toast("work is waiting").count()).toBe(1);
  await window.screenshot("waiting for a model");

  const setUp = async (key) => {
    await window.pick("Another OpenAI-compatible endpoint");
    await window.type("The endpoint's address", url);
    await window.type("Its API key", key);
    await window.type("does the work", "big");
    await window.type("routes messages", "small");
  };
  await window.toast("work is waiting").getByRole("button", { name: "Set Up Model" }).click();
  await setUp("sk-wrong");
  await window.toast("rejected the API key").getByRole("button", { name: "Start Again" }).click();
  await setUp(KEY);
  await window.toast("Superagent is ready").waitFor();
  await sees(board.getByRole("tabpanel"), /done[^]*done/);
  expect(await board.locator(".banner").count()).toBe(0);

  expect(filesHolding(editor.folder, KEY)).toEqual([]);

  await window.command("Developer: Reload Window");
  await window.page.waitForEvent("load");
  await window.send("Does the key survive a reload?");
  await sees(board.getByRole("tabpanel"), /done[^]*done[^]*done/);
  await window.command("Superagent: Show Log");
  await sees(window.page.locator(".part.panel .view-lines"), /Trigger T3: accept/);

  editor.set({ "superagent.maxWorkers": "many" });
  await sees(board.locator(".banner"), "superagent.maxWorkers is wrong");
  await window.send("And with broken settings?");
  await sees(board.locator(".banner"), /superagent.maxWorkers is wrong[^]*Your work waits/);
  expect((await editor.cli.json("triggers")).at(-1).status).toBe("stored");
});

test("the tour runs with no model and no folder, and says that its replies are recorded", async () => {
  const editor = await startEditor({ settings: { "workbench.colorTheme": "Dark Modern" } });
  const window = await editor.openWindow("ew=true");
  const { board } = window;
  await window.showBoard();
  await window.screenshot("no folder");
  await window.command("Superagent: Take the Tour");
  await sees(board.locator(".banner"), "replies are recorded");
  await sees(board.locator(".counts"), /arrived\s+5\s+evaluated\s+5\s+accepted\s+3/);
  await sees(board.getByRole("tabpanel"), /verified[^]*verified[^]*squashed · +proven/);
  await window.screenshot("tour");
  await window.row("Fix the spelling").click();
  await sees(board.locator(".files"), /README.md[^]*src\/postbox.js/);
  await window.screenshot("tour ticket");
  await board.getByRole("button", { name: "End the Tour" }).click();
  await sees(board.locator("#root"), "Open Folder");
});

test("VS Code's own language models route and work, and ours answers other extensions", async () => {
  const { url } = await startModel();
  const editor = await startEditor({ extensions: [packaged("scripted-models")], env: { SCRIPTED_URL: url } });
  const window = await editor.openWindow();
  const { board } = window;
  await window.showBoard();
  await board.getByRole("button", { name: "Set Up Model" }).click();
  await window.pick("VS Code's language models");
  await window.type("", "scripted/model");
  await window.page.locator('.quick-input-box input[placeholder*="routes messages"]').waitFor();
  await window.pick("scripted/model");
  await window.toast("Superagent is ready").waitFor();
  await window.send(HELLO);
  await window.toast(`hello.txt reads: ${GREETING}`).waitFor();

  await window.command("Ask Superagent's Model");
  await sees(window.toast("It said"), "It said: I can be reached.");
});
