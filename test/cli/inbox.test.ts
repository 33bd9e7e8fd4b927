import { join } from "node:path";
import { expect, test } from "vitest";
import { commandLine } from "../support/cli";
import { call, finish, scripted, serveWeb, write } from "../support/endpoint";
import { readText, scratchFolder } from "../support/repository";
import { NEW, startSuperagent } from "../support/runtime";

/** The runtime in this process is the host, so each command only connects. */
async function start(settings) {
  const web = await serveWeb((_request, response) => response.end("A page."));
  const app = await startSuperagent({
    settings,
    worker: scripted({
      Fetch: [call("fetch", { url: web.url })],
      Ask: [call("ask", { question: "Which?" })],
      Write: [write("a.txt", "a"), finish("Written.")],
    }),
  });
  const run = async (text) => (await app.ticket(text, NEW)).id.slice(0, 8);
  return { app, run, cli: commandLine({ repo: app.repo, home: app.home }) };
}

test("tickets that wait for one host are listed once, and one command answers them all", async () => {
  const { app, run, cli } = await start();
  const [asking, one, two] = [await run("Ask"), await run("Fetch one"), await run("Fetch two")];
  const { stdout } = await cli.run(["needs"]);
  expect(stdout).toMatch(/^2 tickets, approval: .*localhost:\d+\?\n {2}Holds up 2 tickets\n.*Fetch one\n.*Fetch two\n/);
  expect(stdout).toContain(`superagent choose ${one},${two} deny`);
  const needs = await cli.json("needs");
  const item = needs[0].id;
  expect(needs).toMatchObject([{ item, holdsUp: 2 }, { item }, { kind: "answer", holdsUp: 1 }]);

  const mixed = await cli.run(["choose", `${one},${asking}`, "deny"]);
  expect(mixed).toMatchObject({ code: 2, stderr: expect.stringContaining(`${asking} waits for no decision`) });
  expect(await cli.json("choose", `${one},${two}`, "deny")).toEqual({
    need: item,
    choice: "deny",
    others: [needs[1].id],
  });
  await expect.poll(app.statuses).toEqual(["waiting", "done", "done"]);
});

test("stop and resume take several ids, and a bad one does not hide the others", async () => {
  const { app, run, cli } = await start();
  const [one, two] = [await run("Ask one"), await run("Ask two")];
  expect(await cli.run(["stop", one, "nothing", two])).toEqual({
    code: 2,
    stdout: `Ticket ${one} is stopped.\nTicket ${two} is stopped.\n`,
    stderr: expect.stringContaining('No ticket has an id that starts with "nothing"'),
  });
  expect(await cli.json("resume", one, two)).toMatchObject([{ title: "Ask one" }, { title: "Ask two" }]);
  expect(await app.statuses()).not.toContain("stopped");
});

test("what is left for later stays so after a restart, is exported, and does not hinder an erasure", async () => {
  const { app, run, cli } = await start();
  const [first] = [await run("Write a secret"), await run("Write more")];
  await cli.json("later", first);
  await app.restart();
  const listTitles = async () => (await app.call("needs")).rows.map(({ title }) => title);
  expect(await listTitles()).toEqual(["Write more", "Write a secret"]);

  await cli.json("erase", first, "--yes");
  const folder = join(scratchFolder(), "export");
  await cli.json("export", folder);
  const journal = readText(folder, "journal.jsonl");
  expect([journal.includes(`"need.postponed","need":"review:${first}`), journal.includes("secret")]).toEqual([
    true,
    false,
  ]);
  await app.restart();
  expect(await listTitles()).toEqual(["Write more"]);
});

test("run says that the cap holds its ticket, and goes on once a result is settled", async () => {
  const { app, run, cli } = await start({ "superagent.maxUnreadResults": 1 });
  const unread = await run("Write first");
  const held = cli.start(["run", "--new", "Write second"]);
  await expect.poll(() => held.seen.stdout).toContain("superagent.maxUnreadResults");
  expect((await cli.json("tickets"))[1].waitsFor).toContain("unread results have reached the limit of 1");
  await app.discard({ id: unread });
  expect((await held.ended).code).toBe(0);
});
