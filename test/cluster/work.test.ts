import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findFreePort } from "../../src/cluster/local/servers";
import { slowHook } from "../core/merging/fixtures";
import { channelSettings, GREET, waitForPullRequest } from "../support/channels";
import { commandLine, commandLineWithModel } from "../support/cli";
import { cloneOf, pathWithCluster, settingsFile, startCluster, startService } from "../support/cluster";
import {
  approve,
  call,
  calls,
  finish,
  GREETING,
  HELLO,
  helloSteps,
  scripted,
  verdict,
  write,
} from "../support/endpoint";
import { askPreview, startPreview } from "../support/preview";
import { isAlive, pidsIn, sleeper } from "../support/processes";
import {
  checkoutState,
  commitFiles,
  git,
  makeRepository,
  readText,
  scratchFolder,
  writeFiles,
} from "../support/repository";
import { startGitHub } from "../support/services/github";
import { addRemote } from "../support/services/remote";

const READS = 12;

test("a team's tickets do what one machine's do, on another clone, and Temporal learns only ids", async () => {
  const pids = join(scratchFolder(), "pids");
  const reports = (messages) => messages.flatMap(({ content }) => /a\d has ended\. (.*)/.exec(content)?.[1] ?? []);
  const others = scripted({
    [HELLO]: helloSteps,
    Left: [
      ...Array.from({ length: READS }, (_, index) => call("read", { path: "README.md", limit: index + 1 })),
      finish("Read the Shop."),
    ],
    Right: [write("right.txt", "Private words"), finish("Wrote it.")],
    Build: [call("start", { command: sleeper(pids), wait: 600 })],
    Enough: [call("ask", { question: "Which colour?" })],
    Blue: [write("hello.txt", "Blue")],
  });
  const worker = (turn) => {
    if (!turn.text.includes("Lead")) return others(turn);
    if (turn.step === 0) return calls(["delegate", { task: "Left" }], ["delegate", { task: "Right" }]);
    return reports(turn.messages).length < 2 ? { text: "Waiting." } : finish(reports(turn.messages).sort().join(" "));
  };
  const temporal = ["--dynamic-config-value", "limit.historyCount.suggestContinueAsNew=100"];
  const review = ({ brief, step, results }) => {
    if (!brief.includes("right.txt") || brief.includes("An earlier review")) return approve();
    return step === 0 ? call("read", { path: "right.txt" }) : verdict("revise", `It says: ${results[0]}`);
  };
  const cluster = await startCluster({ worker, verdict: review }, { temporal });
  await cluster.hub();
  const builder = await cluster.machine("builder");
  await Promise.all([cluster.loop(), builder.start()]);
  const ada = await cluster.person("ada");

  expect(JSON.stringify(await ada.cli.json("doctor"))).toContain("you are ada; 1 loop; devices: builder/builder");
  const hello = await ada.cli.json("run", HELLO);
  expect(hello).toMatchObject({ status: "done", requester: "ada", device: "builder/builder" });
  expect(hello.worktree).toContain(builder.home);
  expect((await ada.cli.run(["diff", hello.id])).stdout).toContain(`+${GREETING}`);

  await Promise.all([ada.send("Lead"), ada.send("Build")]);
  await expect.poll(() => pidsIn(pids)).toHaveLength(1);
  const { id } = await ada.ticket("Build");
  const say = (text) => ada.send(text, { directive: { action: "attach", ticket: id } });
  await say("Enough");
  await expect.poll(() => ada.ticket("Build")).toMatchObject({ status: "waiting" });
  await expect.poll(() => pidsIn(pids).map(isAlive)).toEqual([false]);
  await ada.call("stop", { ticket: id });
  await ada.call("resume", { ticket: id });
  await say("Blue");
  await expect.poll(async () => (await ada.tickets()).map(({ status }) => status)).toEqual(["done", "done", "done"]);
  expect(JSON.stringify(await ada.call("conflicts"))).toContain("hello.txt");
  await ada.send("Blue", { directive: { action: "attach", ticket: hello.id } });
  await expect
    .poll(() => ada.call("changesSinceSeen", { ticket: hello.id }))
    .toMatchObject({ files: [{ path: "hello.txt", change: "modified" }] });

  const lead = await ada.ticket("Lead");
  expect((await ada.replies()).findLast(({ ticket }) => ticket === lead.id).text).toBe("Read the Shop. Wrote it.");
  expect(cluster.requests.worker.filter(({ messages }) => messages[1].content === "Left")).toHaveLength(READS + 1);
  expect(JSON.stringify(cluster.requests.worker)).toContain("It says: Private words");
  expect([lead.review.verdict, lead.subAgents.at(-1).id]).toEqual(["approve", "r2"]);
  const history = cluster.history(lead.id).join();
  expect(history).toContain("CONTINUED_AS_NEW");
  expect(history).toContain(`"ticket":"${lead.id}"`);
  expect(history).not.toMatch(/Shop|Private|README|right\.txt|Lead|Wrote/);

  const port = await findFreePort();
  const command = `node -e 'http.createServer((_, page) => page.end(fs.readFileSync("hello.txt"))).listen(${port}, "127.0.0.1")'`;
  const config = settingsFile({ "superagent.site": { command, url: `http://localhost:${port}` } });
  await expect.poll(() => ada.call("ticket", { ticket: hello.id })).toMatchObject({ status: "done" });
  const preview = await startPreview(ada.cli, hello, ["--no-open", "--config", config]);
  expect((await askPreview(preview.url)).text).toBe("Blue");

  // The device has never seen this commit, and gets it from the person who merges.
  commitFiles(cluster.repo, { "later.txt": "Later" });
  const other = cloneOf(cluster.repo);
  const before = checkoutState(other);
  const { started, go } = slowHook(cluster.repo);
  const merging = ada.cli.json("merge", hello.id);
  await started();
  const second = await ada.cli.run(["merge", hello.id, "--repo", other]);
  go();
  expect((await merging).closure).toMatchObject({ how: "merged", by: "ada" });
  expect([second.stderr, checkoutState(other)]).toEqual([expect.stringContaining("is being landed in"), before]);
  expect(readText(cluster.repo, "hello.txt")).toBe("Blue");
  expect(git(cluster.repo, "status", "--porcelain")).toBe("");
  await expect.poll(() => existsSync(hello.worktree)).toBe(false);
  expect((await preview.ended).code).toBe(0);
  await ada.cli.json("undo");
  expect([existsSync(join(cluster.repo, "hello.txt")), (await ada.cli.json("check", hello.id)).status]).toEqual([
    false,
    "done",
  ]);

  // The merge queue's batch is checked on the device, on a tip that it has yet to get, and lands in the person's clone.
  commitFiles(cluster.repo, { "latest.txt": "Latest" });
  const { tickets } = await ada.cli.json("merge", hello.id, lead.id);
  expect(tickets.map(({ closure }) => [closure.commit, closure.by])).toEqual(
    ["HEAD~", "HEAD"].map((name) => [git(cluster.repo, "rev-parse", name), "ada"]),
  );
  expect(git(cluster.repo, "diff", "--name-only", "HEAD~2")).toBe("hello.txt\nright.txt");

  await ada.cli.json("erase", lead.id, "--yes");
  const rows = await (await cluster.database.open()).query("SELECT record FROM superagent_records");
  expect(rows.filter(({ record }) => /Private words|Wrote it/.test(record))).toEqual([]);
  expect(existsSync(lead.worktree)).toBe(false);
});

test("a request on GitHub runs on its sender's device, which pushes it, and each person gets only their own needs and replies", async () => {
  const repo = makeRepository();
  const remote = addRemote(repo);
  const github = await startGitHub(remote);
  const worker = scripted({ greeting: GREET, Paint: [write("a.txt", "A")], Also: [write("b.txt", "B")] });
  const settings = { "superagent.channels": { ".": channelSettings([github]) } };
  const cluster = await startCluster({ worker }, { repo, settings });
  await cluster.hub();
  const [ada, bo] = [await cluster.person("ada"), await cluster.person("bo")];
  const laptop = await cluster.machine("laptop", { key: ada.key, settings: {}, repo: cloneOf(remote.bare) });
  await Promise.all([cluster.loop(), laptop.start()]);
  await expect.poll(async () => (await ada.call("status")).channels).toMatchObject([{ state: "connected" }]);

  github.say("Add a greeting", { from: "stranger" });
  await expect.poll(async () => (await ada.call("needs")).ids).toHaveLength(1);
  await ada.call("choose", { need: (await ada.call("needs")).ids[0], choice: "me" });
  expect(remote.file((await waitForPullRequest(github)).branch, "greet.txt")).toBe("Hello");
  github.say("Another greeting", { from: "stranger" });
  await expect.poll(github.pulls).toHaveLength(2);
  expect(await ada.tickets()).toMatchObject(Array(2).fill({ requester: "ada", device: "ada/laptop" }));

  const { id } = await ada.cli.json("run", "Paint");
  const concerns = async (person) => (await person.call("needs")).rows.some(({ ticket }) => ticket === id);
  expect([await concerns(ada), await concerns(bo)]).toEqual([true, false]);
  await bo.send("Also this", { directive: { action: "attach", ticket: id } });
  const unread = async (person) => (await person.call("undelivered", { channel: "cli" })).map(({ kind }) => kind);
  await expect.poll(() => unread(bo)).toEqual(["result"]);
  expect(await unread(ada)).toEqual([]);
});

test("a store moves up whole, and its open ticket goes on in its worktree", async () => {
  const worker = scripted({
    [HELLO]: helloSteps,
    Paint: [write("draft.txt", "Draft"), call("ask", { question: "Which colour?" })],
    Blue: [call("read", { path: "draft.txt" }), ({ results }) => finish(results[0])],
  });
  const local = await commandLineWithModel({ worker });
  const notes = scratchFolder();
  writeFiles(notes, { "notes.txt": "Attached notes" });
  await local.json("run", HELLO, "--attach", join(notes, "notes.txt"));
  const { id } = JSON.parse((await local.run(["run", "Paint", "--json"])).stdout);
  const shown = (cli) => Promise.all([["triggers"], ["replies"], ["session", id]].map((args) => cli.json(...args)));
  const before = await shown(local);

  const cluster = await startCluster({ worker }, { repo: local.repo });
  const moveUp = () => cluster.admin.run(["move-up", "--json"], { env: { SUPERAGENT_HOME: local.home } });
  expect(JSON.parse((await moveUp()).stdout)).toMatchObject({ sessions: 3, attachments: 1 });
  expect(await moveUp()).toMatchObject({ code: 2, stderr: expect.stringContaining("has a history already") });
  expect(await local.run(["send", "More"])).toMatchObject({ code: 2, stderr: expect.stringContaining("hub") });

  await cluster.hub();
  const ada = await cluster.person("ada");
  expect(await shown(ada.cli)).toEqual(before);
  const laptop = await cluster.machine("laptop", { key: ada.key, settings: {}, repo: local.repo, home: local.home });
  await Promise.all([cluster.loop(), laptop.start()]);
  expect((await ada.cli.run(["run", "--ticket", id, "Blue"])).stdout).toContain("Draft");
});

test("one command starts a trial, which ends with all its servers and keeps its history", async () => {
  const cli = await commandLineWithModel({}, { env: { PATH: pathWithCluster() } });
  const start = async () => {
    const trial = await startService(cli, ["trial", "--listen", "127.0.0.1:0"]);
    const { hub, token } = trial.said();
    return { trial, me: commandLine({ repo: cli.repo, env: { SUPERAGENT_HUB: hub, SUPERAGENT_HUB_TOKEN: token } }) };
  };
  const first = await start();
  expect(await first.me.json("run", HELLO)).toMatchObject({ status: "done", device: "me/trial" });
  const postgres = () => Number.parseInt(readText(cli.store(), "trial/postgres/postmaster.pid"));
  const firstServer = postgres();
  expect(await first.trial.kill("SIGINT")).toMatchObject({ code: 0, stderr: "" });
  expect(isAlive(firstServer)).toBe(false);
  const second = await start();
  expect(await second.me.json("tickets")).toHaveLength(1);
  const secondServer = postgres();
  await second.trial.kill("SIGKILL");
  await expect.poll(() => isAlive(secondServer)).toBe(false);
});
