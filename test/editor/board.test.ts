import { expect, test } from "vitest";
import { sees, startEditor, WITHOUT_CHAT } from "../support/editor";
import { acceptAll, call, decide, finish, gate, HOSTILE, scripted, startModel } from "../support/endpoint";
import { meter, writeHistory } from "../support/history";

test("the board alone can do everything, and treats text as text", async () => {
  const { url } = await startModel({
    router(briefing) {
      const [{ id, text }] = briefing.triggers;
      if (text.includes("running")) return decide({ trigger: id, action: "ignore", reply: "Nothing is running." });
      if (text.includes(" and "))
        return decide(...text.split(" and ").map((title) => ({ trigger: id, action: "accept", title })));
      return text.includes("puzzle") ? { text: "?" } : acceptAll(briefing);
    },
    worker: scripted({
      Paint: [call("ask", { question: "Which colour?", options: ["Red", "Blue"] })],
      Blue: [finish(HOSTILE)],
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
  await sees(board.locator(".needs"), /A puzzle[^]*gave no decision/);
  await window.screenshot("held trigger");
  await board.getByRole("button", { name: "New Ticket" }).click();
  for (const name of ["Tickets", "Watchdog", "Memory"]) await board.getByRole("tab", { name }).press("ArrowLeft");
  await sees(board.getByRole("tabpanel"), "by human");
  const ignored = board.getByRole("listitem").filter({ hasText: "What is running?" });
  await ignored.getByText("Overrule").click();
  await ignored.getByRole("button", { name: "New Ticket" }).click();
  await sees(board.getByRole("tabpanel"), /^accept[^]*What is running\?[^]*by human[^]*ignore[^]*no longer applies$/);

  await window.send("Paint the door");
  await board.getByRole("tab", { name: "Tickets" }).click();
  await sees(board.getByRole("tabpanel"), /^Paint the door\s+waiting/);
  await window.screenshot("waiting ticket");
  await window.need("Paint the door").getByRole("button", { name: "Blue" }).click();
  await sees(window.need("Paint the door").locator(".prose strong"), "fine");
  expect(await board.locator(".needs").locator("img, b, a").count()).toBe(0);
  await window.row("Paint the door").click();
  await sees(board.locator(".conversation .result strong"), "fine");
  expect(await board.locator(".conversation").locator("img, b, a").count()).toBe(0);
  await window.send("Make it gloss", "Follow-up");
  await sees(board.locator(".conversation"), /Make it gloss[^]*It shines/);

  await window.send("stop", "Follow-up");
  await sees(board.locator(".heading"), "stopped");
  await board.getByRole("button", { name: "Board" }).click();
  await window.send("Paint the gate and Paint the shed and Paint the wall");
  const statuses = async () =>
    (await editor.cli.json("tickets"))
      .slice(-4)
      .map(({ status }) => status)
      .join(" ");
  await expect.poll(statuses).toBe("stopped waiting waiting waiting");
  await board.getByRole("tab", { name: "Evaluations" }).click();
  const [shed, stop] = ["Part of the message: Paint the shed", "An explicit stop"].map((hasText) =>
    board.getByRole("tabpanel").getByRole("listitem").filter({ hasText }),
  );
  await shed.getByText("Overrule").click();
  await shed.getByRole("button", { name: "Ignore" }).scrollIntoViewIfNeeded();
  await window.screenshot("overrule one part");
  await shed.getByRole("button", { name: "Ignore" }).click();
  await stop.getByText("Overrule").click();
  await sees(stop, "Overruling resumes the ticket");
  await stop.getByRole("button", { name: "Give to Ticket…" }).click();
  await window.screenshot("overrule a stop");
  await window.pick("Paint the door");
  await expect.poll(statuses).toBe("done waiting stopped waiting");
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

test("of a long history the board loads a page, and then only what changes", async () => {
  const { url } = await startModel({ worker: () => finish("Done.") });
  const editor = await startEditor({ env: { SUPERAGENT_BASE_URL: url }, settings: WITHOUT_CHAT });
  await writeHistory(editor.cli, { triggers: 2000, tickets: 200, entries: 5000 });
  const window = await editor.openWindow();
  const { board } = window;
  await window.showBoard();
  await window.need("Ticket 4").waitFor();
  await expect.poll(() => board.getByRole("tabpanel").getByRole("listitem").count()).toBe(50);

  const received = await meter(board);
  await window.need("Ticket 2").getByRole("button", { name: "Take off this list" }).click();
  await window.need("Ticket 5").waitFor();
  expect((await received()).rows).toBe(1);

  await window.row("Ticket 200").click();
  await sees(board.locator("ol.session"), /^note\s+Note 4900[^]*Note 4999$/);
  expect((await received()).entries).toBe(100);
  await board.getByRole("button", { name: "Show earlier" }).click();
  await sees(board.locator("ol.session"), /^note\s+Note 4800/);
  expect((await received()).entries).toBe(200);
});
