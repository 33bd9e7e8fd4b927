import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { packaged, startEditor, WITHOUT_CHAT } from "../support/editor";
import { call, finish, gate, startModel, write } from "../support/endpoint";
import { writeHistory } from "../support/history";
import { readText, scratchFolder } from "../support/repository";
import { row } from "./measure";

test("the extension host's event loop", async () => {
  const meter = join(scratchFolder(), "meter");
  const longest = () => {
    const delays = readText(meter).split("\n").map(Number);
    writeFileSync(meter, "");
    return Math.max(...delays);
  };
  writeFileSync(meter, "");
  const begun = gate();
  const step = (number) => {
    // A source file makes sandboxes and language servers start.
    const path = number >> 1 === 10 ? "source.ts" : `${number >> 1}.txt`;
    return number % 2 ? call("read", { path }) : write(path, "// Text");
  };
  const { url, requests } = await startModel({
    worker: (turn) => begun.passed.then(() => (turn.step < 30 ? step(turn.step) : finish("Done."))),
  });
  const editor = await startEditor({
    env: {
      SUPERAGENT_BASE_URL: url,
      SUPERAGENT_MAX_WORKERS: "20",
      SUPERAGENT_SANDBOX: "on",
      LOOP_METER: meter,
      NODE_COMPILE_CACHE: "",
    },
    settings: WITHOUT_CHAT,
    isBenchmark: true,
    extensions: [packaged("loop-meter")],
  });
  await writeHistory(editor.cli, { triggers: 50_000, tickets: 2500, entries: 1 });
  // Superagent then starts only when its board is opened, so that VS Code's own start is measured apart.
  const extensions = join(editor.folder, "extensions");
  const installed = readdirSync(extensions).find((name) => name.startsWith("superagent."));
  const manifest = join(extensions, installed, "package.json");
  writeFileSync(manifest, JSON.stringify({ ...JSON.parse(readText(manifest)), activationEvents: [] }));
  const window = await editor.openWindow();
  await window.page.waitForTimeout(15_000);
  expect(await window.statusBar.count()).toBe(0);
  const target = { limit: 100, baseline: longest(), of: "VS Code's own start" };
  await window.showBoard();
  await window.row("Ticket 2500").waitFor();
  row("The extension host's longest pause, at activation with 50,000 triggers", longest(), "ms", target);

  for (let index = 0; index < 20; index++) await editor.cli.json("send", "--new", `Work ${index}`);
  await expect.poll(() => requests.worker.length).toBe(20);
  begun.open();
  await expect.poll(() => requests.worker.length).toBe(20 * 31);
  await window.board
    .getByRole("tabpanel")
    .getByText(/^running/)
    .first()
    .waitFor({ state: "detached" });
  row("  and with 20 Workers", longest(), "ms", target);
});
