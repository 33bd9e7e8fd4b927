import { join } from "node:path";
import { expect, test } from "vitest";
import { FileLog } from "../../src/adapters/disk/file-log";
import { sees, startEditor } from "../support/editor";
import { acceptAll, call, decide, finish, gate, scripted, startModel } from "../support/endpoint";

const WITHOUT_CHAT = { "chat.disableAIFeatures": true };

test("the board alone can do everything, and treats text as text", async () => {
  const hostile =
    "<img src=x onerror=alert(1)><b>bold</b> ![pic](https://example.com/p.png) [run](command:workbench.action.quit) **fine**";
  const { url } = await startModel({
    router(briefing) {
      const [{ id, text }] = briefing.triggers;
      if (text.includes("running")) return decide({ trigger: id, action: "ignore", reply: "Nothing is running." });
      return text.includes("puzzle") ? { text: "?" } : acceptAll(briefing);
    },
    worker: scripted({
      Paint: [call("ask", { question: "Which colour?", options: ["Red", "Blue"] })],
      Blue: [finish(hostile)],
      gloss: [finish("It shines.")],
    }),
  });
  const editor = await startEditor({ env: { SUPERAGENT_BASE_URL: url }, settings: WITHOUT_CHAT });
  const window = await editor.openWindow();
  const { board } = window;
  await window.showBoard();

  const box = board.getByLabel("New request");
  await window.send("  ");
  await sees(board.getByRole("alert"), "The message is empty");
  await window.send("x".repeat(100_001));
  await sees(board.getByRole("alert"), "longer than 100,000 characters");
  expect(await box.inputValue()).toHaveLength(100_001);
  await box.fill("nihao");
  for (const event of [{ isComposing: true }, { keyCode: 229 }])
    await box.dispatchEvent("keydown", { key: "Enter", ...event });
  await window.send("What is running?");
  await sees(board.locator(".receipt"), "Nothing is running.");
  expect((await editor.cli.json("triggers")).map(({ text }) => text)).toEqual(["What is running?"]);

  await window.send("A puzzle");
  await board.getByRole("tab", { name: "Triggers" }).click();
  await sees(board.getByRole("tabpanel"), /held[^]*did not call decide/);
  await window.screenshot("held trigger");
  await board.getByRole("button", { name: "New Ticket" }).click();
  await board.getByRole("tab", { name: "Triggers" }).press("ArrowRight");
  await sees(board.getByRole("tabpanel"), "by human");

  await window.send("Paint the door");
  await board.getByRole("tab", { name: "Tickets" }).click();
  await sees(board.getByRole("tabpanel"), /^Paint the door\s+waiting/);
  await window.screenshot("waiting ticket");
  await board.getByRole("button", { name: /Paint the door/ }).click();
  await board.getByRole("button", { name: "Blue" }).waitFor();
  await window.screenshot("question");
  await board.getByRole("button", { name: "Blue" }).click();
  await sees(board.locator(".conversation .result strong"), "fine");
  expect(await board.locator(".conversation").locator("img, b, a").count()).toBe(0);
  await window.toast("onerror").waitFor();
  expect(await window.toast("onerror").locator(".notification-list-item-message a").count()).toBe(0);
  await window.send("Make it gloss", "Follow-up");
  await sees(board.locator(".conversation"), /Make it gloss[^]*It shines/);
});

test("two windows have one owner, both see everything, and the second takes over", async () => {
  const answered = gate();
  const { url, requests } = await startModel({ worker: () => answered.passed.then(() => finish("Done.")) });
  const editor = await startEditor({ env: { SUPERAGENT_BASE_URL: url }, settings: WITHOUT_CHAT });
  const first = await editor.openWindow();
  await first.showBoard();
  await first.send("From the first");
  await sees(first.board.getByRole("tabpanel"), "From the first");
  const second = await editor.openWindow();
  await second.showBoard();
  await second.send("From the second");
  for (const { board } of [first, second])
    await sees(board.getByRole("tabpanel"), /From the second\s+running[^]*From the first\s+running/);
  await expect.poll(() => requests.worker.length).toBe(2);

  await first.page.goto("about:blank");
  await expect.poll(() => requests.worker.length).toBe(4);
  answered.open();
  await sees(second.board.getByRole("tabpanel"), /done[^]*done/);
});

test("of a session with 5,000 entries the board loads a page, and then only what is new", async () => {
  const { url } = await startModel({ worker: () => finish("Done.") });
  const editor = await startEditor({ env: { SUPERAGENT_BASE_URL: url }, settings: WITHOUT_CHAT });
  const { stdout } = await editor.cli.run(["run", "--json", "A long one"], { env: { SUPERAGENT_BASE_URL: url } });
  const log = await FileLog.open(join(editor.cli.store(), "sessions", JSON.parse(stdout).session));
  await log.append(Array.from({ length: 5000 }, (_, n) => ({ v: 1, at: Date.now(), kind: "note", text: `Note ${n}` })));

  const window = await editor.openWindow();
  const { board } = window;
  await window.showBoard();
  await board.locator("body").evaluate(() => {
    globalThis.entriesReceived = 0;
    globalThis.addEventListener(
      "message",
      ({ data }) => (globalThis.entriesReceived += data.answer?.value?.entries?.length ?? 0),
    );
  });
  const received = () => board.locator("body").evaluate(() => globalThis.entriesReceived);
  await board.getByRole("button", { name: /A long one/ }).click();
  await sees(board.locator(".session"), /^note\s+Note 4900[^]*Note 4999$/);
  expect(await received()).toBe(100);
  await board.getByRole("button", { name: "Show earlier" }).click();
  await sees(board.locator(".session"), /^note\s+Note 4800/);
  await window.send("Once more", "Follow-up");
  // The message, the model's reply, its call's result, and the commit.
  await expect.poll(received).toBe(204);
});
