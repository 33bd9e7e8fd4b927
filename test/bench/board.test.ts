import { expect, test } from "vitest";
import { startEditor, WITHOUT_CHAT } from "../support/editor";
import { startModel } from "../support/endpoint";
import { meter, writeHistory } from "../support/history";
import { median, timed } from "./measure";

const ROUNDS = 5;
const STORES = {
  "1 ticket": { triggers: 1, tickets: 1, entries: 1 },
  "100,000 triggers": { triggers: 100_000, tickets: 2000, entries: 5000 },
};

async function showExplorer({ page }) {
  await page
    .locator(".activitybar")
    .getByRole("tab", { name: /^Explorer/ })
    .click();
  await page.locator(".explorer-folders-view").waitFor();
}

async function measure(size) {
  const { url } = await startModel();
  const editor = await startEditor({ env: { SUPERAGENT_BASE_URL: url }, settings: WITHOUT_CHAT, isBenchmark: true });
  await writeHistory(editor.cli, size);
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) {
    let window;
    const shown = async () => {
      await window.showBoard();
      await window.row(`Ticket ${size.tickets}`).waitFor();
    };
    const windowMs = await timed(async () => {
      window = await editor.openWindow();
      await shown();
    });
    await showExplorer(window);
    const boardMs = await timed(shown);
    const received = await meter(window.board);
    for (const name of ["Pause Routing", "Resume Routing"])
      await window.board.getByRole("button", { name, exact: true }).click();
    await window.board.getByRole("button", { name: "Pause" }).waitFor();
    const update = (await received()).characters / 2;
    const ticketMs = await timed(async () => {
      await window.row(`Ticket ${size.tickets}`).click();
      await window.board.getByText(`Note ${size.entries - 1}`, { exact: true }).waitFor();
    });
    await window.board.getByRole("button", { name: "Board" }).click();
    await window.row(`Ticket ${size.tickets}`).waitFor();
    // The next window opens as this one is left, once VS Code has saved that.
    await showExplorer(window);
    await window.page.waitForTimeout(7000);
    await window.page.goto("about:blank");
    await window.page.close();
    await expect
      .poll(async () => (await editor.cli.json("doctor")).find(({ name }) => name === "store").detail)
      .toContain("not hosted");
    rounds.push({
      "new window, ms": windowMs,
      "board, ms": boardMs,
      "ticket's page, ms": ticketMs,
      "one update, characters": update,
    });
  }
  return Object.fromEntries(Object.keys(rounds[0]).map((name) => [name, median(rounds.map((round) => round[name]))]));
}

test("the board with a long history, beside one with none", { timeout: 1_800_000 }, async () => {
  const rows = {};
  for (const [name, size] of Object.entries(STORES)) rows[name] = await measure(size);
  console.table(rows);
});
