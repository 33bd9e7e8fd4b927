import { join } from "node:path";
import { expect, test } from "vitest";
import { seriousFaults } from "../support/accessibility";
import { addressedOnlyRouter, GREET, SERVICES } from "../support/channels";
import { sees, startEditor, WITHOUT_CHAT } from "../support/editor";
import { scripted, startModel } from "../support/endpoint";
import { makeRepository, readText } from "../support/repository";
import { addRemote } from "../support/services/remote";
import { TOKEN } from "../support/services/server";

test("channels are connected by guided commands, and the board shows their health, strangers and pull requests", async () => {
  const repo = makeRepository();
  const remote = addRemote(repo);
  const [github, gitlab, feishu, slack, email] = await Promise.all(
    Object.values(SERVICES).map((start) => start(remote)),
  );
  const { url } = await startModel({ router: addressedOnlyRouter, worker: scripted({ "a greeting": GREET }) });
  const { appToken, url: slackUrl } = slack.settings.slack;
  const { appId } = feishu.settings.feishu;
  const { address, imap, smtp, authenticatedBy } = email.settings.email;
  const editor = await startEditor({
    repo,
    env: { SUPERAGENT_BASE_URL: url },
    settings: {
      ...WITHOUT_CHAT,
      "superagent.channels": {
        [repo]: { pollSeconds: 1, slack: { url: slackUrl }, feishu: { url: feishu.url, appId } },
      },
    },
  });
  const window = await editor.openWindow();
  const { board, page } = window;
  const health = (state) => board.locator(`.channels li.${state}`);
  // A picker reuses the rows of the one before it, so a click could land on another item.
  const filter = async (placeholder, text) => {
    await page.getByPlaceholder(placeholder).fill(text);
    await expect.poll(() => page.locator(".quick-input-list .monaco-list-row").count()).toBe(1);
    await window.pick(text);
  };
  await window.showBoard();
  await sees(board.locator(".channels .banner"), /SLACK_APP_TOKEN, which has no value/);
  await window.screenshot("channels 1 down");

  await board.getByRole("button", { name: "Connect…" }).first().click();
  await filter("Where should requests", "Slack");
  await filter("Each repository needs", "I have the app");
  await window.type("app-level token", appToken);
  await window.type("The bot token", TOKEN);
  await filter("Which conversations", "#shop");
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
  const forms = {
    GitLab: { "address on the web": `${gitlab.url}/acme/shop/-/issues`, "access token": TOKEN },
    Email: {
      "send requests to": address,
      IMAP: imap,
      SMTP: smtp,
      "mailbox's password": TOKEN,
      "first word": authenticatedBy,
      "Your own address": "me@shop.test",
    },
    "Feishu or Lark": { "App ID": appId, "App Secret": TOKEN },
  };
  for (const [index, [name, answers]] of Object.entries(forms).entries()) {
    await expect.poll(() => health("connected").count()).toBe(2 + index);
    await window.command(`Superagent: Connect ${name}`);
    for (const [prompt, answer] of Object.entries(answers)) await window.type(prompt, answer);
  }
  await filter("Which conversations", "shop");
  await page.locator(".quick-input-widget").getByRole("button", { name: "OK" }).click();
  await expect.poll(() => health("connected").count()).toBe(5);
  await window.command("Superagent: Add a Schedule");
  await window.type("cron line", "0 0 29 2 *");
  await window.type("What should be done?", "Update the dependencies");
  await expect.poll(() => health("connected").count()).toBe(6);
  expect(readText(join(editor.folder, "data/Machine/settings.json"))).not.toContain(TOKEN);

  await expect.poll(slack.isLive).toBe(true);
  const thread = slack.say("Add a greeting");
  await sees(board.locator(".needs"), /slack:Ume is not allowed[^]*Add a greeting/);
  await window.screenshot("channels 3 stranger");
  expect(await seriousFaults(board)).toEqual([]);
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
  await filter("Its tickets are kept.", "Slack");
  await expect.poll(async () => [await health("connected").count(), slack.isLive()]).toEqual([5, false]);
  const mail = email.say("What is this?");
  await expect.poll(() => email.posts(mail)).toHaveLength(2);
  await window.screenshot("channels 6 board");
  expect(await seriousFaults(board)).toEqual([]);
});
