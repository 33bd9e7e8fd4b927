import { join } from "node:path";
import { expect, test } from "vitest";
import { startEditor, WITHOUT_CHAT } from "../support/editor";
import { call, finish, gate, scripted, startModel } from "../support/endpoint";
import { filesHolding } from "../support/repository";

test("tasks that start while others end make VS Code log no error", async () => {
  const last = gate();
  const { url } = await startModel({
    worker: scripted({
      Quick: [call("write", { path: "note.txt", content: "Hello" }), finish("Done.")],
      Last: [() => last.passed.then(() => finish("Done."))],
    }),
  });
  const editor = await startEditor({ env: { SUPERAGENT_BASE_URL: url }, settings: WITHOUT_CHAT });
  const window = await editor.openWindow();
  await window.showBoard();
  for (let number = 1; number <= 12; number++) await editor.cli.json("send", "--new", `Quick ${number}`);
  await editor.cli.json("send", "--new", "Last");
  await expect.poll(async () => (await editor.cli.json("tickets")).filter(isDone)).toHaveLength(12);

  // Tasks take turns, so all the others have been dealt with once the last is the only one that runs.
  await window.page.locator(".statusbar").getByRole("button", { name: "1 running task" }).waitFor();
  last.open();
  await window.page
    .locator(".statusbar")
    .getByRole("button", { name: /running task/ })
    .waitFor({ state: "hidden" });
  expect(filesHolding(join(editor.folder, "data/logs"), "Task to terminate not found")).toEqual([]);
});

const isDone = ({ status }) => status === "done";
