import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { seriousFaults } from "../support/accessibility";
import { manualClock } from "../support/clock";
import { clickButton, sees, startEditor, WITHOUT_CHAT } from "../support/editor";
import { call, calls, decide, finish, scripted, write } from "../support/endpoint";
import { filesHolding, readText, writeFiles } from "../support/repository";
import { NEW, startSuperagent } from "../support/runtime";

const ADVICE = "In this team, a message that starts with TODO asks for work.";
const loop = calls(...Array.from({ length: 16 }, (_, index) => ["read", { path: `src/cart${index % 2}.js` }]));

test("memory, specialists, findings, drafts, search, export and erasure", async () => {
  // The host is this process, so that the Watchdog's hours can pass in a moment. The window is its client.
  const clock = manualClock();
  const editor = await startEditor({ settings: WITHOUT_CHAT });
  const app = await startSuperagent({
    ...{ clock, repo: editor.repo, home: editor.cli.home },
    router: ({ triggers: [{ id }] }, _retries, system) =>
      decide({ trigger: id, action: system.includes(ADVICE) ? "accept" : "ignore" }),
    advise: () => call("advise", { text: ADVICE }),
    worker: (turn) =>
      turn.text.includes("cart")
        ? turn.step > 0 && !turn.note.includes("Watchdog")
          ? new Promise(() => {})
          : loop
        : scripted({
            export: [
              write("export.md", "CSV"),
              call("remember", { text: "Exports are UTF-8 with a byte order mark." }),
              finish("Explained the CSV format."),
            ],
          })(turn),
  });
  for (const text of ["TODO the footer", "TODO the header"]) {
    const { trigger } = await app.run(text);
    await app.call("place", { trigger: trigger.id, placement: { action: "accept" } });
    await app.call("dismiss", { need: `review:${(await app.settled(trigger)).tickets[0].id}` });
  }
  await app.send("Speed up the cart", NEW);
  await expect.poll(() => app.requests.worker.length).toBe(4);
  // To the very look at which it is restarted.
  await clock.pass(20.5);
  await expect.poll(() => app.requests.worker.length).toBe(6);
  await clock.pass(1);

  const window = await editor.openWindow();
  const { board, page } = window;
  const panel = board.getByRole("tabpanel");
  await window.showBoard();
  await sees(window.need("Speed up the cart"), /repeating the same steps[^]*only 2 calls/);
  await board.getByRole("tab", { name: /^Watchdog/ }).click();
  await sees(panel, /starts with TODO[^]*as you corrected it[^]*paused for you[^]*done nothing[^]*restarted[^]*warned/);
  await window.screenshot("knowledge 1 held");
  expect(await seriousFaults(board)).toEqual([]);
  await clickButton(window.need("Speed up the cart"), "Stop");
  await clickButton(panel, "Apply");
  await sees(panel, /in effect/);
  await window.screenshot("knowledge 2 watchdog");
  await clickButton(panel, "Revert");
  await sees(panel, /reverted/);

  await board.getByRole("tab", { name: "Memory" }).click();
  await clickButton(panel, "Add a Specialist");
  await window.type("specialist's name", "Docs");
  await sees(panel, /docs.md is not used. when: expected a sentence/);
  const file = ".superagent/specialists/docs.md";
  writeFiles(editor.repo, { [file]: readText(editor.repo, file).replace("when:", "when: The manual and the README.") });
  await window.send("Use pnpm, never npm.", "A note for the Router");
  await board.getByLabel("Specialist", { exact: true }).selectOption("docs");
  await window.send("Document the export");
  await sees(board.locator(".needs"), /Remember this for docs\?\s+Exports are UTF-8/);
  await window.screenshot("knowledge 3 proposal");
  await clickButton(board.locator(".needs"), "Remember");
  await clickButton(panel.getByRole("region", { name: "Team" }), "Edit");
  await panel.getByRole("textbox", { name: "Edit" }).fill("Use pnpm 10.");
  await page.keyboard.press("Enter");
  await sees(panel, /Use pnpm 10[^]*The manual and the README[^]*byte order mark/);
  await window.screenshot("knowledge 4 memory");
  expect(await seriousFaults(board)).toEqual([]);

  await window.command("Superagent: Search History");
  await page.locator(".quick-input-box input").fill("how did we explain csv");
  await sees(page.locator(".quick-input-list"), /Document the export[^]*Changed export.md/);
  await window.screenshot("knowledge 5 search");
  await window.pick("Document the export");
  await window.command("Superagent: Export Everything");
  // The dialog starts in the home folder, and ignores a click while it is still listing that.
  await expect
    .poll(async () => {
      const button = page.getByRole("button", { name: "Export Here" });
      if (await button.isVisible()) await button.click({ timeout: 5000 });
      return readdirSync(editor.folder).filter((name) => name.startsWith("superagent-"));
    })
    .not.toEqual([]);
  await window.toast("Exported to").waitFor();

  await app.call("pause", { paused: true });
  await window.send("Explained the CSV too briefly", "Follow-up");
  await expect.poll(async () => (await app.list("triggers")).at(-1).text).toContain("too briefly");
  await clickButton(board, "Erase Ticket");
  await sees(page.locator(".monaco-dialog-box"), /Document the export[^]*The note "Exports are/);
  await window.screenshot("knowledge 6 erase");
  await clickButton(page.locator(".monaco-dialog-box"), "Erase");
  await sees(board.locator(".heading h1"), "[erased]");
  await expect.poll(() => filesHolding(editor.cli.home, "Explained the CSV")).toEqual([]);
  await window.screenshot("knowledge 7 erased");
  await clickButton(board, "Board");
  await board.getByRole("tab", { name: "Tickets" }).click();
  await clickButton(board, "Resume Routing");
  await board.getByRole("button", { name: "Pause" }).waitFor();
  await sees(panel, /Speed up the cart/);
  expect(await panel.innerText()).not.toMatch(/erased|too briefly/);
});
