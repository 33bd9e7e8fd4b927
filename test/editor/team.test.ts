import { join } from "node:path";
import { expect, test } from "vitest";
import { pathWithCluster, startCluster } from "../support/cluster";
import { clickButton, sees, startEditor } from "../support/editor";
import { call, GREETING, HELLO, helloSteps, scripted, write } from "../support/endpoint";
import { isAlive, pidsIn, sleeper } from "../support/processes";
import { filesHolding, readText, scratchFolder } from "../support/repository";

test("an editor attaches to a hub, runs its own tickets, and stops, reviews and merges a teammate's", async () => {
  const pids = join(scratchFolder(), "pids");
  const build = [call("start", { command: sleeper(pids), wait: 600 }), write("built.txt", "Built elsewhere")];
  const cluster = await startCluster({ worker: scripted({ [HELLO]: helloSteps, "Build the shop": build }) });
  await cluster.hub();
  const [token, bo] = [await cluster.token("ada"), await cluster.person("bo")];
  const desk = await cluster.machine("desk", { key: bo.key, settings: {} });
  // As when it is started from a shell, whose PATH it then keeps.
  const editor = await startEditor({ repo: cluster.repo, env: { PATH: pathWithCluster(), VSCODE_CLI: "1" } });
  const [window] = await Promise.all([editor.openWindow(), cluster.loop(), desk.start()]);
  expect(filesHolding(join(editor.folder, "extensions"), "@temporalio")).toEqual([]);
  const { board, page } = window;
  const attach = async (key) => {
    await window.command("Superagent: Attach to a Hub");
    await window.type("The hub's address", cluster.addresses.join(", "));
    await window.type("Your token", key);
  };
  await window.showBoard();
  await attach("sa_wrong");
  await window.toast("The token is wrong").waitFor();
  await attach(token);
  await sees(board.getByLabel("Hub"), /On the hub as ada\s+Devices: 1\s+Loops: 1/);

  await bo.send("Build the shop");
  const response = await window.startChat(HELLO);
  await sees(response, "It waits for a device that takes tickets from ada.");
  await window.screenshot("team, with no device");
  await clickButton(board, "Run My Tickets on This Machine");
  await sees(response, `hello.txt reads: ${GREETING}`);
  await sees(board.getByLabel("Hub"), "Devices: 2");

  await window.row("Build the shop").click();
  await sees(board.locator(".heading"), "Requested by bo, runs on bo/desk");
  await expect.poll(() => pidsIn(pids).map(isAlive)).toEqual([true]);
  await clickButton(board, "Stop");
  await board.getByRole("button", { name: "Resume" }).waitFor();
  expect(pidsIn(pids).map(isAlive)).toEqual([false]);
  await clickButton(board, "Resume");
  await clickButton(board, "Review");
  await sees(page.locator(".multiDiffEditor"), "Built elsewhere");
  await sees(board.locator(".heading"), /Resumed by ada[^]*Stopped by ada/);
  await window.screenshot("team, a teammate's result");
  await clickButton(board, "Merge…");
  await board.getByRole("button", { name: /into main/ }).click();
  await sees(board.locator(".heading"), "squashed · main");
  expect(readText(cluster.repo, "built.txt")).toBe("Built elsewhere");

  await window.command("Superagent: Retire a Device");
  await window.pick("bo/desk");
  await clickButton(page.locator(".monaco-dialog-box"), "Retire");
  await window.toast("bo/desk is retired").waitFor();

  await cluster.admin.json("token", "revoke", "ada");
  await sees(board.locator(".banner"), "has been revoked");
  await window.screenshot("team, revoked");
  await clickButton(board, "Detach");
  await sees(board.getByRole("tabpanel"), "No tickets yet");
});
