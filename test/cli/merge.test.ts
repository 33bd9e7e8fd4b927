import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { enqueue, openShop, slowHook } from "../core/merging/fixtures";
import { commandLine } from "../support/cli";
import { approve, finish, verdict, write } from "../support/endpoint";
import { git, readText, scratchFolder, writeFiles } from "../support/repository";
import { NEW } from "../support/runtime";

/** Finishes a ticket for each name, which adds the file of that name. */
async function finishTickets(names, { verify = "true", ...script } = {}) {
  const worker = ({ text, step }) =>
    step === 0 ? write(`${/Add (\w+)/.exec(text)[1]}.txt`, "new\n") : finish("Done.");
  const app = await openShop({ worker, settings: { "superagent.verify": verify }, ...script });
  const tickets = await Promise.all(names.map((name) => app.ticket(`Add ${name}`, NEW)));
  const config = join(scratchFolder(), "settings.json");
  writeFileSync(config, JSON.stringify({ "superagent.verify": verify, "superagent.model.baseUrl": app.modelUrl }));
  const cli = commandLine({ repo: app.repo, home: app.home });
  return { app, cli, config, tickets, ids: tickets.map(({ id }) => id) };
}

const countCommits = ({ repo }) => Number(git(repo, "rev-list", "--count", "main")) - 1;

test("twenty independent results land with one command, which hosts, and at most three verify runs", async () => {
  const runs = join(scratchFolder(), "runs");
  const names = Array.from({ length: 20 }, (_, index) => `file${index}`);
  const { app, cli, config } = await finishTickets(names, { verify: `ls file*.txt | wc -l >> '${runs}'` });
  writeFileSync(runs, "");
  await app.connection().close();
  const { tickets, skipped } = await cli.json("merge", "--ready", "--config", config);
  expect([tickets.map(({ outcome }) => outcome), skipped]).toEqual([names.map(() => "landed"), []]);
  expect([countCommits(app), git(app.repo, "status", "--short")]).toEqual([20, ""]);
  expect(git(app.repo, "for-each-ref", "refs/superagent/queue")).toBe("");
  const filesSeen = readText(runs).trim().split(/\s+/);
  expect(filesSeen.length).toBeLessThanOrEqual(3);
  expect(filesSeen).toContain("20");
}, 300_000);

test("--ready says what it skips, and naming a ticket lands it whatever the Reviewer said", async () => {
  const reviewer = ({ brief }) => (brief.includes("risky.txt") ? verdict("escalate", "It is risky.") : approve());
  const { app, cli, ids } = await finishTickets(["good", "risky"], { verdict: reviewer });
  git(app.repo, "switch", "--create", "side");
  await app.ticket("Add aside", NEW);
  git(app.repo, "switch", "main");
  app.setUp({});
  const unchecked = await app.ticket("Add unchecked", NEW);
  app.setUp({ "superagent.verify": "true" });

  const { code, stdout, stderr } = await cli.run(["merge", "--ready"]);
  expect([code, stdout]).toEqual([
    0,
    expect.stringMatching(/^Ticket \w+ is squashed into main as \w+, and closed.\n$/),
  ]);
  for (const reason of [
    "The Reviewer says escalate: It is risky.",
    "It is for side.",
    "It is unchecked, not verified.",
  ])
    expect(stderr).toContain(reason);
  expect(await cli.run(["merge", "--ready"])).toMatchObject({ code: 0, stdout: "No result is ready to merge.\n" });
  await cli.json("merge", ids[1], unchecked.id);
  expect(countCommits(app)).toBe(3);
});

test("the exit code is 1 if a ticket goes back to its Worker, and 2 if one is only refused", async () => {
  const { app, cli, ids } = await finishTickets(["one", "two", "three"], { verify: "! ls two.txt three.txt" });
  writeFiles(app.repo, { "one.txt": "mine" });
  const { code, stdout } = await cli.run(["merge", ...ids, "--json"]);
  expect([code, JSON.parse(stdout).tickets]).toMatchObject([
    1,
    [
      { id: ids[0], outcome: "notLanded", cause: "refused", reason: expect.stringContaining("changes in one.txt") },
      { id: ids[1], outcome: "landed", closure: { commit: git(app.repo, "rev-parse", "main") } },
      { id: ids[2], outcome: "notLanded", cause: "failing", reason: expect.stringContaining(ids[1].slice(0, 8)) },
    ],
  ]);
  expect((await cli.run(["merge", ids[0], ids[1]])).code).toBe(2);
});

test("Ctrl+C leaves the tickets queued; one can be taken out, one merged alone, and serve lands the rest", async () => {
  const { app, cli, ids } = await finishTickets(["one", "two", "three"]);
  const { started, go } = slowHook(app.repo);
  const merge = cli.start(["merge", ...ids]);
  await started();
  const ended = merge.kill("SIGINT");
  go();
  const { code, stdout } = await ended;
  expect([code, stdout.match(/is still queued/g).length, git(app.repo, "status", "--short")]).toEqual([130, 3, ""]);
  expect((await cli.run(["queue"])).stdout).toMatch(/^ID +STATE .*\n\w{8} +checked +main .* Add one\n/);
  expect((await cli.json("queue", "--remove", ids[0])).map(({ ticket }) => ticket)).toEqual(ids.slice(1));
  expect((await cli.json("merge", ids[1])).closure.how).toBe("merged");
  await cli.serve();
  await expect.poll(async () => (await app.call("ticket", { ticket: ids[2] })).status).toBe("closed");
  expect(git(app.repo, "ls-files", "one.txt", "two.txt", "three.txt")).toBe("three.txt\ntwo.txt");
});

test.each([
  [["--ready", "abc"], "not both"],
  [["abc", "def", "--apply"], "--apply is for one ticket"],
])("merge %j is refused", async (args, message) => {
  expect(await commandLine().run(["merge", ...args])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
});

test("discard takes several tickets, even queued ones, and goes on past one that it cannot find", async () => {
  const { app, cli, tickets, ids } = await finishTickets(["one", "two"]);
  await enqueue(app, tickets);
  const { code, stdout, stderr } = await cli.run(["discard", ids[0], "nothing", ids[1], "--json"]);
  expect([code, JSON.parse(stdout).map(({ closure }) => closure.how)]).toEqual([2, ["discarded", "discarded"]]);
  expect([stderr, await cli.json("queue")]).toEqual([expect.stringContaining("nothing"), []]);
});
