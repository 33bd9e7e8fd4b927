import { expect, onTestFinished, test } from "vitest";
import { clickButton, sees, startEditor } from "../support/editor";
import { call, finish, gate, scripted, startModel } from "../support/endpoint";
import { listBackgroundProcesses } from "../support/processes";
import { git, makeRepository } from "../support/repository";

const closeWindow = ({ page }) => page.goto("about:blank").then(() => page.close());

/** The extension host is not told of a crash, and ends only when the server stops waiting for the page. */
async function crashWindow({ page }) {
  const session = await page.context().newCDPSession(page);
  const crashed = page.waitForEvent("crash");
  session.send("Page.crash").catch(() => {});
  await crashed;
  await page.close();
}

test("ten tickets go on after the window closes, are done when it opens, and nothing has run twice", async () => {
  const closed = gate();
  const thinking = new Set();
  const log = (word, rest = "") => call("start", { command: `echo ${word} >> runs.txt${rest}`, wait: 600 });
  const { url, requests } = await startModel({
    worker: scripted({
      "Long job": [log("first", "; echo $((6 * 7)) started; sleep 600"), log("second"), finish("Done.")],
      Job: [log("first"), ({ text }) => (thinking.add(text), closed.passed.then(() => log("second"))), finish("Done.")],
      Endless: [() => gate().passed],
    }),
  });
  const editor = await startEditor({
    settings: {
      "superagent.model.baseUrl": url,
      "superagent.background": undefined,
      "superagent.maxWorkers": 10,
      "superagent.review.enabled": false,
    },
  });
  const { cli, repo } = editor;
  const processes = () => listBackgroundProcesses(repo);
  onTestFinished(() => processes().forEach((pid) => process.kill(pid, "SIGKILL")));
  const host = async () => (await cli.json("status")).host?.kind;

  const first = await editor.openWindow();
  await first.showBoard();
  for (const number of [1, 2, 3]) await first.send(`Job ${number}`);
  const question = first.toast("Keep tickets running after you close the window?");
  await question.hover();
  await first.screenshot("background question");
  expect(processes()).toEqual([]);
  await clickButton(question, "Keep Running");
  await expect.poll(processes).toHaveLength(1);
  for (const number of [4, 5, 6, 7, 8, 9]) await first.send(`Job ${number}`);
  await first.send("Long job");
  await expect.poll(() => thinking.size).toBe(9);
  await sees(first.statusBar, "10 running");
  const long = (await cli.json("tickets")).find(({ title }) => title === "Long job");
  await expect.poll(async () => (await cli.run(["session", long.id])).stdout).toContain("42 started");
  await first.statusBar.hover();
  await sees(first.page.locator(".monaco-hover"), /This window hosts[^]*goes on in the background/);
  await first.screenshot("background status bar");

  await closeWindow(first);
  await expect.poll(host, { interval: 1000 }).toBe("background");
  closed.open();
  await expect.poll(processes).toEqual([]);
  const modelCalls = requests.worker.length;

  const second = await editor.openWindow();
  await second.showBoard();
  await sees(second.statusBar, /^\s*Superagent: 10 waiting for you/);
  await second.screenshot("background done");
  const tickets = await cli.json("tickets");
  expect(tickets.map(({ status }) => status)).toEqual(Array(10).fill("done"));
  expect(tickets.map(({ branch }) => git(repo, "show", `${branch}:runs.txt`))).toEqual(Array(10).fill("first\nsecond"));
  expect((await cli.run(["session", long.id])).stdout).toContain("outcome unknown, check first");
  expect([requests.worker.length, processes()]).toEqual([modelCalls, []]);

  await second.send("Endless");
  await expect.poll(processes).toHaveLength(1);
  editor.set({ "superagent.background": "on", "superagent.model.provider": "vscode" });
  await second.toast("VS Code's language models need an open window.").waitFor();
  await expect.poll(processes).toEqual([]);
  editor.set({ "superagent.background": "on" });
  await expect.poll(processes).toHaveLength(1);
  await crashWindow(second);
  await expect.poll(host, { interval: 1000 }).toBe("background");
  const elsewhere = await editor.openWindow(`folder=${encodeURIComponent(makeRepository())}`);
  await elsewhere.command("Superagent: Stop Background Work");
  await sees(elsewhere.page.locator(".quick-input-list"), repo);
  await elsewhere.screenshot("background stop");
  await elsewhere.page.keyboard.press("Enter");
  await elsewhere.toast("The background work has stopped.").waitFor();
  await expect.poll(processes).toEqual([]);
});
