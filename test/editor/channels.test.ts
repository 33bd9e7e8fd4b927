import { join } from "node:path";
import { expect, test } from "vitest";
import { sees, startEditor, WITHOUT_CHAT } from "../support/editor";
import { scripted, startModel } from "../support/endpoint";
import { makeRepository, readText } from "../support/repository";
import { startGitHub } from "../support/services/github";
import { addRemote } from "../support/services/remote";
import { TOKEN } from "../support/services/server";
import { startSlack } from "../support/services/slack";
import { GREET, teamRouter } from "../support/team";

test("channels are connected by guided commands, and the board shows their health, strangers and pull requests", async () => {
  const repo = makeRepository();
  const [github, slack] = await Promise.all([startGitHub(addRemote(repo)), startSlack()]);
  const { url } = await startModel({ router: teamRouter, worker: scripted({ "a greeting": GREET }) });
  const { appToken, url: slackUrl } = slack.settings.slack;
  const editor = await startEditor({
    repo,
    env: { SUPERAGENT_BASE_URL: url },
    settings: { ...WITHOUT_CHAT, "superagent.channels": { [repo]: { pollSeconds: 1, slack: { url: slackUrl } } } },
  });
  const window = await editor.openWindow();
  const { board, page } = window;
  const health = (state) => board.locator(`.channels li.${state}`);
  await window.showBoard();
  await sees(board.locator(".channels .banner"), /SLACK_APP_TOKEN, which has no value/);
  await window.screenshot("channels 1 down");

  await board.getByRole("button", { name: "Connect…" }).click();
  await window.pick("Slack");
  await window.pick("I have the app");
  await window.type("app-level token", appToken);
  await window.type("The bot token", TOKEN);
  await window.pick("#shop");
  await window.screenshot("channels 2 places");
  await page.locator(".quick-input-widget").getByRole("button", { name: "OK" }).click();
  await window.toast("Connected to Acme").waitFor();
  for (const [token, outcome] of [
    ["wrong", "Bad credentials"],
    [TOKEN, "Connected to acme/shop"],
  ]) {
    await window.command("Superagent: Connect GitHub");
    await window.type("address on the web", `${github.url}/acme/shop.git`);
    await window.type("A token that can", token);
    await window.toast(outcome).waitFor();
  }
  await window.command("Superagent: Add a Schedule");
  await window.type("cron line", "0 0 29 2 *");
  await window.type("What should be done?", "Update the dependencies");
  await expect.poll(() => health("connected").count()).toBe(3);
  expect(readText(join(editor.folder, "data/Machine/settings.json"))).not.toContain(TOKEN);

  await expect.poll(slack.isLive).toBe(true);
  const thread = slack.say("Add a greeting");
  await sees(board.locator(".needs"), /slack:Ume is not allowed[^]*Add a greeting/);
  await window.screenshot("channels 3 stranger");
  await board.getByRole("button", { name: "This Is Me" }).click();
  await expect.poll(() => slack.posts(thread)[1]).toContain("/pull/1");
  await sees(window.need("Add a greeting"), "Pull request 1");

  await window.send("Write a greeting too");
  await window.need("Write a greeting").getByRole("button", { name: "Write a greeting" }).click();
  await board.getByRole("button", { name: "Create Pull Request" }).waitFor();
  await window.screenshot("channels 4 offer");
  await board.getByRole("button", { name: "Create Pull Request" }).click();
  await board.getByRole("link", { name: "Pull request 2" }).waitFor();
  github.end(2, true);
  await sees(board.locator(".heading"), "merged");
  await window.screenshot("channels 5 merged");

  await board.getByRole("button", { name: "Board" }).click();
  await window.command("Superagent: Disconnect a Channel");
  await window.pick("Slack");
  await expect.poll(async () => [await health("connected").count(), slack.isLive()]).toEqual([2, false]);
  await window.screenshot("channels 6 board");
});
