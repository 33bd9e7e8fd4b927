import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { NeedAnnouncer } from "../../../src/client/background/need-announcer";
import { exportStore } from "../../../src/client/export";
import { findRuleTarget } from "../../../src/client/landing-rules";
import { landQueuedBatches } from "../../../src/client/merge-queue";
import { formatInEnglish } from "../../../src/client/text/translate";
import { startWithChannels, waitForPullRequest } from "../../support/channels";
import { manualClock } from "../../support/clock";
import { call, finish, write } from "../../support/endpoint";
import { filesHolding, git, readText, scratchFolder, writeFiles } from "../../support/repository";
import { NEW, to } from "../../support/runtime";
import { openShop } from "./fixtures";

const SETTINGS = { "superagent.verify": "! grep -r BROKEN . --include=*.md" };
const page = (name, text = `${name}\n`) => [write(`docs/${name}.md`, text), finish("Written.")];
const shell = (command) => [call("start", { command }), finish("Done.")];

async function addRule(app, patterns = ["docs/**"]) {
  const terms = { ...(await findRuleTarget(app.connection())), patterns, maxLines: 5 };
  return { preview: await app.call("previewLandingRule", terms), rule: await app.call("addLandingRule", terms) };
}

function landInBackground(app) {
  const ended = new AbortController();
  const landing = landQueuedBatches(app.connection(), { report() {}, onProblem() {} }, ended.signal);
  const end = () => (ended.abort(), landing);
  onTestFinished(end);
  return end;
}

const waiting = async (app) => (await app.call("needs")).rows.map(({ title }) => title).sort();
const queued = async (app) => (await app.call("mergeQueue")).entries.map(({ title }) => title);
const digest = async (app) => (await app.call("landingDigest")).map(({ title, state }) => `${title} ${state}`).sort();

test("a rule is tried on the past, lands with no need, and is undone, summed up, exported and erased", async () => {
  const names = ["Early", "Unwanted", "Amend", "Zanzibar", "Second", "Dirty"];
  const scripts = Object.fromEntries(names.map((name) => [name, page(name)]));
  const app = await openShop({ settings: SETTINGS, scripts });
  const [early, unwanted] = await Promise.all(["Early", "Unwanted", "Red"].map((text) => app.ticket(text, NEW)));
  await app.ticket("Amend", to(early));
  await app.land(early);
  await app.discard(unwanted);
  const { preview } = await addRule(app);
  expect(preview).toMatchObject({
    examined: 3,
    landed: [
      { title: "Unwanted", outcome: "discarded" },
      { title: "Early", outcome: "sentBack", lines: 1 },
    ],
    refused: [{ reason: "paths", count: 1 }],
  });

  await app.restart();
  const head = git(app.repo, "rev-parse", "HEAD");
  const [first, second] = await Promise.all(["Zanzibar", "Second", "Dirty"].map((text) => app.ticket(text, NEW)));
  expect([await waiting(app), (await queued(app)).length]).toEqual([["Red"], 3]);
  expect(git(app.repo, "rev-parse", "HEAD")).toBe(head);

  writeFiles(app.repo, { "docs/Dirty.md": "The person's own draft\n" });
  const stopLanding = landInBackground(app);
  await expect.poll(() => digest(app)).toEqual(["Second landed", "Zanzibar landed"]);
  await stopLanding();
  expect(git(app.repo, "log", "--format=%s", `${head}..`).split("\n").sort()).toEqual(["Second", "Zanzibar"]);
  expect([await waiting(app), readText(app.repo, "docs/Dirty.md")]).toEqual([
    ["Dirty", "Red"],
    "The person's own draft\n",
  ]);

  await app.undo(second.id);
  expect(await digest(app)).toEqual(["Second undone", "Zanzibar landed"]);
  expect(await app.call("askLandingRules", { ticket: second.id })).toEqual([{ rule: "R1", refusal: "handled" }]);
  expect(await queued(app)).toEqual([]);

  for (const ms of [4000, 5000]) await app.call("recordAttention", { ticket: early.id, ms });
  expect((await app.call("overview", { days: 1 })).merged).toEqual({
    count: 2,
    withoutRework: 1,
    interruptions: 0,
    measured: 1,
    medianAttentionMs: 9000,
  });

  const folder = join(scratchFolder(), "export");
  await exportStore(app.connection(), folder);
  expect(readText(folder, "journal.jsonl")).toMatch(/"rule.saved".*docs\/\*\*[^]*"attention.recorded"/);
  expect(readText(folder, "decisions.jsonl")).toMatch(/"addedRule"[^]*"squashed".*"rule":"R1"/);
  await app.call("erase", { ticket: first.id });
  await app.restart();
  expect([await digest(app), filesHolding(app.paths.store, "Zanzibar")]).toEqual([["Second undone"], []]);
  await app.call("dismissLandingDigest", { upTo: (await app.call("landingDigest"))[0].id });
  expect(await digest(app)).toEqual([]);
});

test("the widest rule leaves renamed, deleted and linked files of CI alone, and takes its queue with it", async () => {
  const scripts = {
    Rename: shell("mv .github/workflows/ci.yml ci.txt"),
    Delete: shell("rm .github/workflows/ci.yml"),
    Link: shell("ln -s .github/workflows pages"),
    Plain: page("plain"),
  };
  const app = await openShop({ settings: SETTINGS, scripts, files: { ".github/workflows/ci.yml": "on: push\n" } });
  await addRule(app, ["**"]);
  const tickets = await Promise.all(Object.keys(scripts).map((text) => app.ticket(text, NEW)));
  const answers = await Promise.all(tickets.map(({ id }) => app.call("askLandingRules", { ticket: id })));
  expect(answers.map(([{ refusal }]) => refusal)).toEqual(["sensitive", "sensitive", "uncounted", undefined]);
  expect(await queued(app)).toEqual(["Plain"]);

  expect(await app.call("removeLandingRule", { rule: "r1" })).toEqual([tickets[3].id]);
  expect([await queued(app), await waiting(app)]).toEqual([[], ["Delete", "Link", "Plain", "Rename"]]);
  await expect(app.call("removeLandingRule", { rule: "R1" })).rejects.toThrow('You have no rule "R1"');
});

test("with a forge, a rule opens a pull request as ready and never merges, and a stranger's is a draft", async () => {
  const { app, feishu, github, remote } = await startWithChannels(["feishu", "github"], {
    settings: SETTINGS,
    scripts: { "Add a page": page("own"), "Resolve issue": page("other") },
  });
  await addRule(app);
  feishu.say("Add a page");
  expect((await waitForPullRequest(github)).draft).toBeFalsy();
  await expect.poll(() => digest(app)).toEqual(["Add a page ready"]);
  expect(await waiting(app)).toEqual([]);

  github.label(github.open({ from: "stranger", title: "No page", body: "Please" }));
  await expect.poll(() => github.pulls().map(({ draft }) => Boolean(draft))).toEqual([false, true]);
  expect([await queued(app), remote.files("main"), await digest(app)]).toEqual([
    [],
    ["README.md"],
    ["Add a page ready"],
  ]);

  const { id } = await app.ticket("Add a page", NEW);
  await expect(app.call("publish", { ticket: id })).rejects.toThrow("is in the merge queue");
});

test("results that a rule has queued, and that no process in its checkout takes, become one need until one does", async () => {
  const clock = manualClock();
  const app = await openShop({ settings: SETTINGS, scripts: { One: page("one"), Two: page("two") }, clock });
  await addRule(app);
  await Promise.all(["One", "Two"].map((text) => app.ticket(text, NEW)));
  expect([await waiting(app), (await queued(app)).length]).toEqual([[], 2]);

  await clock.jump(30 * 60_000);
  await expect.poll(app.needs).toMatchObject([{ text: expect.stringContaining(`${app.repo}. Open that folder`) }]);
  landInBackground(app);
  await expect.poll(() => digest(app)).toEqual(["One landed", "Two landed"]);
  expect(await waiting(app)).toEqual([]);
});

test("a channel's result that leaves the queue is announced, since its thread is not told", async () => {
  const { app, feishu } = await startWithChannels(["feishu"], { settings: SETTINGS, scripts: { Page: page("own") } });
  await addRule(app);
  feishu.say("Page");
  await expect.poll(() => queued(app)).toEqual(["Page"]);
  await app.call("removeLandingRule", { rule: "R1" });
  const told = [];
  const notify = async (text) => told.push(text) > 0;
  await new NeedAnnouncer({ client: app, repository: "shop", since: 0, t: formatInEnglish, notify }).announce(false);
  expect(told).toEqual([expect.stringContaining("Not landed.")]);
});
