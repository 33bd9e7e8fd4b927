import { join } from "node:path";
import { expect, test } from "vitest";
import { packaged, sees, startEditor } from "../support/editor";
import { finish, GREETING, HELLO, helloSteps, serveWeb, startModel } from "../support/endpoint";
import { startAnthropic } from "../support/models/anthropic";
import { filesHolding, scratchFolder, writeFiles } from "../support/repository";

const KEY = "sk-test-0123456789";

/** Points the search for local servers away from their usual ports, at a server that is neither of them. */
async function withoutLocalServers() {
  const { url } = await serveWeb((_request, response) => response.writeHead(404).end());
  return { OLLAMA_HOST: url, LM_STUDIO_API_BASE: url };
}

/** Waits for the list with this placeholder, and picks from it. */
async function pickIn(window, placeholder, text) {
  await window.page.locator(`.quick-input-box input[placeholder*="${placeholder}"]`).waitFor();
  await window.pick(text);
}

test("with no model or broken settings work waits behind one notice, and Set Up Model lets it go on", async () => {
  const { url, requests } = await startModel({ key: KEY });
  const site = await serveWeb(({ url: path }, response) => {
    if (!path.startsWith("/silent/chat"))
      response.writeHead(200, { "content-type": "text/html" }).end("<h1>Welcome</h1>");
  });
  const editor = await startEditor({ env: await withoutLocalServers() });
  const window = await editor.openWindow();
  const { board } = window;
  await window.showBoard();
  await sees(board.locator(".banner"), "No model is set up yet");
  await window.screenshot("first start");
  await window.send(HELLO);
  await sees(board.locator(".receipt"), "It waits for a model");
  await window.toast("work is waiting").waitFor();
  await window.command("Superagent: New Request");
  await window.type("New Request", "And another thing");
  await sees(board.locator(".counts"), /arrived\s+2\s+evaluated\s+0/);
  // The first notification may have hidden itself by now.
  expect(await window.toast("work is waiting").count()).toBeLessThan(2);
  await window.screenshot("waiting for a model");

  const waiting = await window.chat("Delete everything", "stored, and waits");
  await waiting.getByRole("button", { name: "Withdraw" }).click();
  await window.toast("T3 is withdrawn").waitFor();
  await window.chat("Rename everything", "stored, and waits");
  await window.chat("/stop", "T4 is withdrawn");
  await board.getByRole("tab", { name: "Triggers" }).click();
  await sees(board.getByRole("tabpanel"), /Rename[^]*Withdrawn[^]*Delete[^]*Withdrawn[^]*another[^]*waits for a model/);
  await window.screenshot("withdrawn");
  await board.getByRole("tab", { name: "Tickets" }).click();

  /** Returns what each box offered. An answer that is not given leaves that as it is. */
  const setUp = async (...answers) => {
    await pickIn(window, "Choose a model provider", "Another address");
    const offered = [];
    for (const prompt of ["The endpoint's address", "endpoint's API key", "could not be listed"])
      offered.push(await window.type(prompt, answers[offered.length]));
    await pickIn(window, "routes messages", "Another model of this provider");
    offered.push(await window.type("type a name. The model that routes", answers[3]));
    return offered;
  };
  const startAgain = async (text) => {
    await window.toast(text).getByRole("button", { name: "Start Again" }).click();
    // VS Code shows at most three toasts in 800 ms, and each attempt makes two.
    await window.page.waitForTimeout(1000);
  };
  await board.getByRole("button", { name: "Set Up Model" }).click();
  await setUp(`${site.url}/silent`, "sk-wrong", "big", "small");
  await window.toast("Making a test call").getByRole("button", { name: "Cancel" }).click();
  await startAgain("was cancelled, and nothing is saved");
  expect(await setUp(site.url)).toEqual([`${site.url}/silent`, "sk-wrong", "big", "small"]);
  await startAgain("serves a web page");
  expect(await setUp(url, "sk-wrong")).toEqual([site.url, "", "big", "small"]);
  await startAgain("rejected the API key");
  await setUp(undefined, KEY);
  await window.toast("Superagent is ready").waitFor();
  await sees(board.getByRole("tabpanel"), /done[^]*done/);
  expect(await board.locator(".banner").count()).toBe(0);

  expect(filesHolding(editor.folder, KEY)).toEqual([]);

  const notes = scratchFolder();
  writeFiles(notes, { "notes.txt": "Keep the draft whole" });
  await board.locator("input[type=file]").setInputFiles([join(notes, "notes.txt"), "media/icon.png"]);
  await sees(board.locator("header"), "The Worker will not see icon.png, because big is not");
  await board.getByRole("button", { name: "Plan first" }).click();
  await board.getByLabel("New request").fill("Do the key and the draft survive a reload?");
  await window.page
    .locator(".activitybar")
    .getByRole("tab", { name: /^Explorer/ })
    .click();
  await window.showBoard();
  await editor.reload(window);
  await board.getByRole("button", { name: "Plan first", pressed: true }).waitFor();
  await window.screenshot("kept draft");
  await board.getByLabel("New request").press("Enter");
  await expect.poll(() => JSON.stringify(requests.worker.at(-1))).toMatch(/survive a reload.*Keep the draft whole/);
  expect(requests.worker.at(-1).tools.map((tool) => tool.function.name)).toContain("plan");
  await expect.poll(() => filesHolding(join(editor.folder, "data"), "Keep the draft whole")).toEqual([]);
  await window.command("Superagent: Show Log");
  await sees(window.page.locator(".part.panel .view-lines"), /Trigger T5: accept/);

  editor.set({ "superagent.maxWorkers": "many" });
  await sees(board.locator(".banner"), "superagent.maxWorkers is wrong");
  await window.send("And with broken settings?");
  await sees(board.locator(".banner"), /superagent.maxWorkers is wrong[^]*Your work waits/);
  expect((await editor.cli.json("triggers")).at(-1).status).toBe("stored");
});

test("the tour runs with no model and no folder, and VS Code's own language models route and work", async () => {
  const { url } = await startModel();
  const editor = await startEditor({
    extensions: [packaged("scripted-models")],
    env: { SCRIPTED_URL: url, ...(await withoutLocalServers()) },
    settings: { "workbench.colorTheme": "Dark Modern" },
  });
  const window = await editor.openWindow("ew=true");
  const { board, page } = window;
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

  const dialog = page.locator(".monaco-dialog-box", { hasText: "End the tour first?" });
  await window.command("Superagent: Set Verify Command");
  await dialog.getByRole("button", { name: "Cancel" }).click();
  await window.command("Superagent: Set Up Model");
  await dialog.getByRole("button", { name: "End the Tour" }).click();
  await sees(board.locator("#root"), "Open Folder");
  await pickIn(window, "Choose a model provider", "VS Code's language models");
  await pickIn(window, "does the work", "scripted/model");
  await pickIn(window, "routes messages", "The same model");
  await window.toast("Superagent is ready").waitFor();

  await page.close();
  const inFolder = await editor.openWindow();
  await inFolder.showBoard();
  await inFolder.send(HELLO);
  await inFolder.toast(`hello.txt reads: ${GREETING}`).waitFor();
  const [{ spend }] = await editor.cli.json("tickets");
  expect([spend.editorCalls, spend.inputTokens > 3000, spend.outputTokens > 0]).toEqual([4, true, true]);
  await inFolder.command("Ask Superagent's Model");
  await sees(inFolder.toast("It said"), "It said: I can be reached.");
});

test("a Worker on Anthropic's API is set up beside a Router on a running Ollama, and an estimate shows as one", async () => {
  // With no usage reported, the cost is an estimate.
  const worker = ({ step }) => ({
    ...(helloSteps.slice(0, 2)[step] ?? finish("Done.")),
    tokens: { input: 0, output: 0 },
  });
  const strong = await startAnthropic({ key: KEY, models: ["claude-sonnet-5-5", "claude-haiku-5-5"], worker });
  const ollama = await startModel({
    pages: { "/v1/models": { data: [{ id: "qwen3:8b" }, { id: "nomic-embed-text" }] } },
  });
  const env = { ...(await withoutLocalServers()), OLLAMA_HOST: new URL(ollama.url).host, OPENAI_API_KEY: "sk-unused" };
  const editor = await startEditor({ env });
  const window = await editor.openWindow();
  const list = window.page.locator(".quick-input-list");
  await window.showBoard();
  await window.board.getByRole("button", { name: "Set Up Model" }).click();
  await sees(list, /^OpenAI\s*Found a key in OPENAI_API_KEY\s*Ollama\s*Running at[^]*LM Studio\s*Not found/);
  await window.screenshot("providers");
  await window.pick("Another address");
  await window.type("The endpoint's address", `${strong.url}/anthropic`);
  await window.type("endpoint's API key", KEY);
  await sees(list, /claude-sonnet-5-5\s*claude-haiku-5-5\s*Type a name/);
  await window.screenshot("models");
  await window.pick("claude-sonnet-5-5");
  await pickIn(window, "routes messages", "A model of another provider");
  await pickIn(window, "Choose a model provider", "Ollama");
  await sees(list, /^qwen3:8b\s*Type a name…$/);
  await window.pick("qwen3:8b");
  await window.toast("Superagent is ready").waitFor();
  await window.screenshot("models tested");

  await window.send(HELLO);
  await sees(window.board.getByRole("tabpanel"), "done");
  await window.row("Create hello.txt").click();
  await sees(window.board.locator("#root"), /~\$0\.\d+/);
  await window.screenshot("estimated cost");
  expect([ollama.requests.router.length, ollama.requests.worker, strong.requests.router]).toEqual([1, [], []]);
});
