import { expect, test } from "vitest";
import { seriousFaults } from "../support/accessibility";
import { clickButton, sees, startEditor, WITHOUT_CHAT } from "../support/editor";
import { call, finish, gate, scripted } from "../support/endpoint";
import { NEW, startSuperagent } from "../support/runtime";

test("the board shows another repository's work, shares its budget, and opens its window", async () => {
  const other = await startSuperagent({
    worker: scripted({
      Paint: [call("ask", { question: "Which colour?" })],
      Sand: [() => gate().passed],
      Sweep: [finish("Swept.")],
    }),
  });
  const [editor] = await Promise.all([
    startEditor({
      env: { SUPERAGENT_BASE_URL: other.modelUrl, SUPERAGENT_HOME: other.home },
      settings: { ...WITHOUT_CHAT, "superagent.budget.machineDayUsd": 0.0001 },
    }),
    other.run("Paint the door", NEW).then(() => other.send("Sand the floor", NEW)),
  ]);
  const window = await editor.openWindow();
  const { board, page } = window;
  await window.showBoard();
  const row = board.getByRole("region", { name: "Other repositories" }).getByRole("button");
  await sees(row, /Paint the door\s+1 running · \$[\d.]+ today/);
  await window.send("Sweep the yard");
  await sees(board.locator(".banner"), "for all repositories on this machine is used up");
  await window.screenshot("other repositories");
  expect(await seriousFaults(board)).toEqual([]);
  await clickButton(board, "Go On");
  await sees(board.getByRole("tabpanel"), "Sweep the yard");

  await window.command("Superagent: Open Another Repository");
  await sees(page.locator(".quick-input-list"), other.repo);
  await window.screenshot("other repositories picker");
  await page.keyboard.press("Escape");
  const [opened] = await Promise.all([page.context().waitForEvent("page"), row.press("Enter")]);
  await expect.poll(() => new URL(opened.url()).searchParams.get("folder")).toBe(other.repo);
});
