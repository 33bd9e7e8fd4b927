import { spawn } from "node:child_process";
import { once } from "node:events";
import { delimiter, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { plainEnvironment } from "../support/cli";
import { driveWindow, PREFIX, sees, startBrowser } from "../support/editor";
import { freshClone, scratchFolder, writeFiles } from "../support/repository";

test("npm start opens code-server behind a password, and gives the tour", async () => {
  const clone = freshClone({ installed: true });
  const settings = { "extensions.autoCheckUpdates": false, "remote.autoForwardPorts": false };
  writeFiles(clone, { ".cache/editor/User/settings.json": JSON.stringify(settings) });
  const env = {
    ...plainEnvironment(),
    PATH: join(PREFIX, "bin") + delimiter + process.env.PATH,
    DISPLAY: "",
    WAYLAND_DISPLAY: "",
    BROWSER: "true",
    EXTENSIONS_GALLERY: "{}",
    SUPERAGENT_HOME: scratchFolder(),
    XDG_DATA_HOME: scratchFolder(),
    npm_config_offline: "true",
  };
  const started = spawn("npm", ["start"], { cwd: clone, env, detached: true });
  let output = "";
  for (const stream of [started.stdout, started.stderr]) stream.on("data", (text) => (output += text));
  onTestFinished(async () => {
    process.kill(-started.pid, "SIGKILL");
    await once(started, "exit");
  });
  await expect.poll(() => output, { timeout: 240_000 }).toContain("HTTP server listening on http://127.0.0.1:");

  const page = await (await startBrowser()).newPage();
  const window = driveWindow(page);
  await page.goto(/listening on (http:\S+)/.exec(output)[1]);
  await page.getByPlaceholder("PASSWORD").fill(/password is (\w+)/.exec(output)[1]);
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: /Yes, I trust/ }).click();
  await sees(window.board.locator(".banner"), "replies are recorded");
  await sees(window.board.getByRole("tabpanel"), /done[^]*done/);
});
