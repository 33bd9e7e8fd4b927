import { describe, expect, test } from "vitest";
import {
  firstTicket,
  FIX_SCRIPTS,
  GREET,
  startAnotherInstall,
  startWithChannels,
  waitForPullRequest,
} from "../support/channels";
import { call, finish, gate, scripted, write } from "../support/endpoint";
import { git, makeRepository, scratchFolder, writeFiles } from "../support/repository";
import { to } from "../support/runtime";

const noise = (count) => Array.from({ length: count }, (_, n) => `2026-01-01T00:00:00.0000000Z Downloading part ${n}`);
const LOG = [...noise(3000), "\u001b[31mError: greet.txt lacks a full stop\u001b[0m", ...noise(3000)].join("\n");

test("the whole way: a Feishu request, a pull request, a failed check, a review comment and a merge", async () => {
  const { app, feishu, github, remote } = await startWithChannels(["feishu", "github"], {
    scripts: FIX_SCRIPTS,
    settings: { "superagent.verify": "test -f greet.txt" },
  });
  writeFiles(app.repo, { "private.txt": "Not committed" });
  const thread = feishu.say("Add a greeting");
  const { number, branch, body, html_url } = await waitForPullRequest(github);
  expect(body).toMatch(/Verified[^]*It greets.[^]*A greet.txt[^]*test -f greet.txt → 0[^]*The long story./);

  github.failCheck(number, remote.head(branch), "lint", LOG);
  await expect.poll(() => github.posts(number)).toEqual([expect.stringContaining("Added the full stop.")]);
  const heard = (await app.session(await firstTicket(app))).find(({ text }) => text?.includes("has failed")).text;
  expect(heard).toContain("Downloading part 2999\nError: greet.txt lacks a full stop\n");
  expect(heard.length).toBeLessThan(2000);

  const comment = github.reviewLine(number, "greet.txt", "Say who is greeted");
  await expect
    .poll(() => github.lineReplies(number, comment))
    .toEqual([expect.stringContaining("It names the world.")]);
  expect(remote.subjects(branch)).toEqual(["Add a greeting", "Added the full stop.", "It names the world."]);
  expect([remote.files(branch), remote.file(branch, "greet.txt")]).toEqual([
    ["README.md", "greet.txt"],
    "Hello, world.",
  ]);

  github.end(number, true);
  await expect
    .poll(() => app.list("tickets"))
    .toMatchObject([{ status: "closed", closure: { how: "merged" }, worktree: null }]);
  expect((await app.session(await firstTicket(app))).filter(({ kind }) => kind === "system")).toHaveLength(1);
  expect(feishu.posts(thread)).toEqual([
    expect.stringContaining("Received as ticket"),
    `It greets.\n\nVerified: the project's checks pass. The Reviewer, a model, approves.\n\nPull request: ${html_url}`,
  ]);
  expect([github.pulls().length, await app.needs(), remote.files("main")]).toEqual([1, [], ["README.md"]]);
});

describe.each(["github", "gitlab"])("%s", (name) => {
  test("a label makes one pull request, whose checks count once each, on its head, for a bounded number of rounds", async () => {
    let round = 0;
    const {
      app,
      service: forge,
      remote,
    } = await startWithChannels([name], {
      channels: { maxRounds: 2 },
      scripts: {
        "Resolve issue": GREET,
        "has failed": [() => write("greet.txt", `Try ${++round}`), () => finish(`Try ${round}.`)],
      },
    });
    const issue = forge.open({ from: "stranger", title: "No greeting", body: "Fixes #99, please" });
    forge.label(issue);
    await expect.poll(() => forge.posts(issue)).toHaveLength(1);
    await app.sentAll();
    forge.loseAnswer();
    const { number, branch, body } = await waitForPullRequest(forge);
    expect(body).toContain(`Closes #${issue}`);
    await expect.poll(() => forge.posts(issue).at(-1)).toContain("Pull request: ");
    expect(forge.posts(issue)).toHaveLength(2);
    const first = remote.head(branch);
    for (const tries of [1, 2]) {
      for (const log of ["Error: one", "Error: again"]) forge.failCheck(number, remote.head(branch), "test", log);
      await expect.poll(() => forge.posts(number)).toHaveLength(tries);
      forge.failCheck(number, first, "late", "Error: of an older commit");
      await app.restart();
      await app.connected();
    }
    forge.failCheck(number, remote.head(branch), "test", "Error: still");
    await expect.poll(app.needs).toMatchObject([{ text: expect.stringContaining("2 rounds of feedback") }]);
    expect([round, forge.pulls().length, (await app.texts()).filter((text) => text.includes("late"))]).toEqual([
      2,
      1,
      [],
    ]);

    await app.call("place", {
      trigger: (await app.needs())[0].trigger,
      placement: to(await firstTicket(app)).directive,
    });
    await expect.poll(() => remote.file(branch, "greet.txt")).toBe("Try 3");
    forge.end(number, false);
    await expect.poll(() => firstTicket(app)).toMatchObject({ closure: { how: "discarded" } });
  });

  test("a request on a pull request starts from its head, and what people push is kept", async () => {
    const working = gate();
    const {
      app,
      service: forge,
      remote,
    } = await startWithChannels([name], {
      scripts: {
        "Say who": [() => working.passed.then(() => FIX_SCRIPTS["Say who"][0]), finish("It names the world.")],
      },
    });
    remote.push("feature", { "feature.txt": "Theirs" });
    const number = forge.open({ from: "writer", branch: "feature" });
    forge.say("Add a greeting", { thread: number });
    await expect.poll(() => forge.posts(number)[1]).toMatch(/It greets.[^]*The long story.[^]*A greet.txt/);

    const comment = forge.reviewLine(number, "greet.txt", "Say who is greeted");
    await expect.poll(app.statuses).toEqual(["running"]);
    remote.push("feature", { "meanwhile.txt": "Theirs too" });
    working.open();
    await expect.poll(() => forge.lineReplies(number, comment)).toHaveLength(1);
    expect(remote.subjects("feature")).toEqual(["Mine", "It greets.", "Mine", "It names the world."]);
    expect(remote.files("feature")).toEqual(["README.md", "feature.txt", "greet.txt", "meanwhile.txt"]);
    const [{ id: result, ticket }] = await app.call("results", { ticket: (await firstTicket(app)).id });
    await expect(app.call("goBack", { ticket, result })).rejects.toThrow("would undo their commits");
  });

  test("of two installs only one takes a request, and writers count only with allowWriters", async () => {
    const { app, service: forge, remote } = await startWithChannels([name]);
    const channels = { [name]: { ...forge.settings[name], allowWriters: true } };
    await app.change(channels);
    const repo = scratchFolder();
    git(repo, "clone", remote.bare, ".");
    const other = await startAnotherInstall([forge], {
      repo,
      channels,
      worker: scripted({ "Add a greeting": GREET }),
    });
    forge.say("Add a greeting", { from: "stranger" });
    const thread = forge.say("Add a greeting", { from: "writer" });
    const statuses = async () => [...(await app.statuses()), ...(await other.statuses())].sort();
    await expect.poll(statuses).toEqual(["closed", "done"]);
    await Promise.all([app.sentAll(), other.sentAll()]);
    expect([forge.posts(thread).length, forge.pulls().length]).toEqual([2, 1]);
    expect([app, other].filter(({ requests }) => requests.worker.length > 0)).toHaveLength(1);

    await app.change({});
    forge.say("Another", { from: "writer" });
    await expect
      .poll(async () => (await app.needs()).map(({ sender }) => sender.id))
      .toEqual([`${name}:stranger`, `${name}:writer`]);
  });
});

test("with GitHub down, Slack's result is not held back, and the link follows", async () => {
  const { app, slack, github } = await startWithChannels(["slack", "github"]);
  github.setDown(true);
  const thread = slack.say("Add a greeting");
  await expect
    .poll(() => slack.posts(thread)[1])
    .toMatch(/It greets.[^]*pushed to the branch superagent[^]*link will follow[^]*The long story./);
  expect((await firstTicket(app)).publishing.problem).toContain("503");
  github.setDown(false);
  await expect.poll(() => slack.posts(thread)[2]).toContain((await waitForPullRequest(github)).html_url);
});

test("a merge stops a Worker that is still running, and keeps what was never pushed, and tells the reviewer", async () => {
  const repo = makeRepository();
  const { app, github } = await startWithChannels(["github"], {
    repo,
    scripts: { "Say who": [write("more.txt", "More"), call("start", { command: "sleep 600", wait: 600 })] },
  });
  const thread = github.say("Add a greeting");
  const { number, branch } = await waitForPullRequest(github);
  await app.sentAll();
  const comment = github.reviewLine(number, "greet.txt", "Say who is greeted");
  await expect.poll(async () => (await app.session(await firstTicket(app))).at(-1).kind).toBe("started");
  github.end(number, true);
  await expect.poll(() => firstTicket(app)).toMatchObject({ closure: { how: "merged" } });
  await expect.poll(() => git(repo, "worktree", "list").split("\n")).toHaveLength(1);
  await app.sentAll();
  expect(github.lineReplies(number, comment)).toEqual([expect.stringMatching(/was merged before.*left out/)]);
  expect([git(repo, "show", `${branch}:more.txt`), github.posts(thread).length, github.posts(number)]).toEqual([
    "More",
    2,
    [],
  ]);
});

test("while a forge's API is down and git works, its own thread gets one result, with the link", async () => {
  const working = gate();
  const { app, github, remote } = await startWithChannels(["github"], {
    scripts: { "Add a greeting": [() => working.passed.then(() => GREET[0]), GREET[1]] },
  });
  const thread = github.say("Add a greeting");
  await expect.poll(app.statuses).toEqual(["running"]);
  github.setDown(true);
  working.open();
  await expect.poll(async () => (await firstTicket(app)).publishing.problem).toContain("503");
  expect(remote.file((await firstTicket(app)).branch, "greet.txt")).toBe("Hello");
  // Comments work again before pull requests do.
  github.setDown(false);
  github.intercept(({ url }) => (/\/(user|pulls)$/.test(url.pathname) ? { status: 503, body: "Busy" } : undefined));
  const other = github.say("Another");
  await expect.poll(() => github.posts(other)).not.toEqual([]);
  github.intercept(undefined);
  const { html_url } = await waitForPullRequest(github);
  await expect.poll(() => github.posts(thread)[1]).toBeDefined();
  await app.sentAll();
  expect(github.posts(thread).slice(1)).toEqual([expect.stringContaining(`Pull request: ${html_url}`)]);
});

test("a reviewer is told when the pull request ends while the Worker waits for their answer", async () => {
  const { app, gitlab } = await startWithChannels(["gitlab"], {
    scripts: { "Say who": [call("ask", { question: "Who?" })] },
  });
  gitlab.say("Add a greeting");
  const { number } = await waitForPullRequest(gitlab);
  await app.sentAll();
  const comment = gitlab.reviewLine(number, "greet.txt", "Say who is greeted");
  await expect.poll(app.statuses).toEqual(["waiting"]);
  gitlab.end(number, false);
  await expect.poll(() => gitlab.lineReplies(number, comment)[1]).toContain("was closed before");
});

test.each(["github", "gitlab"])(
  "on %s a branch that is pushed to a fork gets its pull request upstream",
  async (name) => {
    const { app, service: forge, remote } = await startWithChannels([name]);
    forge.pushesToFork = true;
    // In the place of ssh, this runs git's server on the bare repository.
    git(app.repo, "config", "ssh.variant", "simple");
    git(app.repo, "config", "core.sshCommand", `serve() { \${2%% *} '${remote.bare}'; }; serve`);
    git(app.repo, "remote", "set-url", "origin", "git@127.0.0.1:me/shop.git");
    const thread = forge.say(`Add a greeting, ${"and take good care over it ".repeat(4)}`);
    await expect.poll(() => forge.posts(thread)[1]).toBeDefined();
    expect(forge.pulls()).toMatchObject([{ fork: true, title: "It greets" }]);
    expect(remote.subjects(forge.pulls()[0].branch)).toEqual(["It greets"]);
  },
);

test("with no git remote, the person is told that in plain words", async () => {
  const { app, slack } = await startWithChannels(["slack"]);
  git(app.repo, "remote", "remove", "origin");
  slack.say("What is this?");
  await expect.poll(() => app.said("notice")).toEqual([expect.stringContaining('has no git remote named "origin"')]);
});
