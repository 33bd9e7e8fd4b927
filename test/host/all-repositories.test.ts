import { readFileSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { readMachineStatus } from "../../src/client/all-repositories";
import { commandLine, commandLineWithModel } from "../support/cli";
import { call, finish, write } from "../support/endpoint";
import { scratchFolder, writeFiles } from "../support/repository";
import { NEW, startSuperagent } from "../support/runtime";

const readSummaryText = (app) => readFileSync(join(app.paths.store, "summary.json"), "utf8");

test("status --all shows live, killed and closed repositories from anywhere", async () => {
  const shop = await startSuperagent({ worker: () => call("ask", { question: "Which colour?" }) });
  const { home } = shop;
  const blog = await commandLineWithModel({ worker: () => new Promise(() => {}) }, { home });
  const running = blog.start(["run", "--new", "Write a post"]);
  const ticket = await shop.ticket("Paint the secret door", NEW);
  const list = async () => (await readMachineStatus(home)).repositories;
  await expect.poll(list).toMatchObject([
    { repository: shop.repo, needs: 1, running: 0, titles: ["Paint the secret door"], host: { pid: process.pid } },
    { repository: blog.repo, needs: 0, running: 1, queued: 0, host: { kind: "command", pid: running.pid } },
  ]);

  await running.kill();
  await shop.connection().close();
  const summary = JSON.parse(readSummaryText(shop));
  writeFiles(home, {
    "torn/summary.json": readSummaryText(shop).slice(0, 40),
    "newer/summary.json": JSON.stringify({ ...summary, format: 2 }),
    "deleted/summary.json": JSON.stringify({ ...summary, repository: join(home, "gone") }),
    "earlier/store.json": "{}",
    "a-file": "",
  });
  const outside = commandLine({ repo: scratchFolder(), home });
  const [json, { stdout }] = await Promise.all([outside.json("status", "--all"), outside.run(["status", "--all"])]);
  expect(json).toMatchObject({
    repositories: [
      { name: basename(shop.repo), workspace: shop.repo, host: null, needs: 1, costUsd: summary.day.costUsd },
      { repository: blog.repo, host: null, running: 0, queued: 1 },
    ],
    costUsd: 2 * summary.day.costUsd,
  });
  expect(stdout).toMatch(/^1 +0 +0 +\$0\.\d+ +none +.+\n {2}Paint the secret door\n0 +0 +1 /m);

  await shop.restart();
  await shop.call("stop", { ticket: ticket.id });
  rmSync(blog.repo, { recursive: true });
  await expect.poll(list).toMatchObject([{ repository: shop.repo, needs: 0, titles: [] }]);
});

test("an erasure is not done while the summary has the ticket's title", async () => {
  const app = await startSuperagent({ worker: ({ step }) => (step === 0 ? write("a.txt", "a") : finish("Done.")) });
  const { id } = await app.ticket("Paint the secret door", NEW);
  await expect.poll(() => readSummaryText(app)).toContain("secret");
  await app.call("erase", { ticket: id });
  expect(readSummaryText(app)).not.toContain("secret");
});

test("the machine's budget holds in every repository and after a restart, until it is renewed in one", async () => {
  // Each Worker's call costs $1, and a ticket makes one.
  const settings = {
    "superagent.budget.machineDayUsd": 2,
    "superagent.review.enabled": false,
    "superagent.model.prices": { "deepseek-v4-pro": { input: 0, cachedInput: 0, output: 20_000 } },
  };
  const options = { home: scratchFolder(), settings, worker: () => finish("Done.") };
  const [shop, blog] = [await startSuperagent(options), await startSuperagent(options)];
  await Promise.all([shop.ticket("One", NEW), blog.ticket("Two", NEW)]);
  await Promise.all([shop.restart(), blog.restart()]);

  const held = await Promise.all([shop.run("Three", NEW), blog.run("Four", NEW)]);
  const text = expect.stringContaining("budget of $2 for all repositories on this machine");
  for (const app of [shop, blog]) expect(await app.needs()).toMatchObject([{ id: "budget", machine: true, text }]);
  expect([shop, blog].map(({ requests }) => requests.worker.length)).toEqual([1, 1]);

  await shop.choose(held[0], "allow");
  await expect.poll(blog.statuses).toEqual(["done", "done"]);
  expect([await shop.statuses(), await blog.needs()]).toEqual([["done", "done"], []]);

  await blog.connection().close();
  await shop.restart();
  expect((await shop.run("Five", NEW)).need).toMatchObject({ machine: true });
  shop.setUp({ ...settings, "superagent.budget.machineDayUsd": null });
  await shop.call("retry");
  await expect.poll(shop.statuses).toEqual(["done", "done", "done"]);
});
