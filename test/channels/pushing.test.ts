import { expect, test } from "vitest";
import { firstTicket, FIX_SCRIPTS, startWithChannels, waitForPullRequest } from "../support/channels";
import { call, finish, gate, write } from "../support/endpoint";
import { commitFiles, git, makeRepository, writeFiles } from "../support/repository";
import { NEW, to } from "../support/runtime";

const onto = (commit) => ({ kind: "commit", commit, head: commit, branch: "main" });

test("a pull request from the editor has only the Worker's changes, and later results follow it there", async () => {
  const { app, github, remote } = await startWithChannels(["github"], { scripts: FIX_SCRIPTS });
  commitFiles(app.repo, { "unpushed.txt": "Mine" });
  writeFiles(app.repo, { "uncommitted.txt": "Mine" });
  const ticket = await app.ticket("Add a greeting", NEW);
  expect(github.pulls()).toEqual([]);
  const { pull } = (await app.call("publish", { ticket: ticket.id })).publishing;
  expect(remote.files(ticket.branch)).toEqual(["README.md", "greet.txt"]);
  expect(git(remote.bare, "rev-list", "--all", "--objects")).not.toMatch(/unpushed|uncommitted/);

  await app.run("Say who", to(ticket));
  await expect.poll(() => github.posts(pull.number)).toEqual([expect.stringContaining("It names the world.")]);
  expect(remote.file(ticket.branch, "greet.txt")).toBe("Hello, world.");
  await app.call("discard", { ticket: ticket.id });
  await expect.poll(() => github.posts(pull.number)[1]).toContain("no longer follows");
});

test("a conflict with a person's commit goes to the Worker, and nothing is pushed while markers remain", async () => {
  const working = gate();
  const { app, github, remote } = await startWithChannels(["github"], {
    scripts: {
      "Say who": [() => working.passed.then(() => FIX_SCRIPTS["Say who"][0]), finish("It names the world.")],
      Resolve: [write("greet.txt", "Hi, world.\n"), finish("Both are kept.")],
    },
  });
  github.say("Add a greeting");
  const { number, branch } = await waitForPullRequest(github);
  await app.sentAll();
  github.reviewLine(number, "greet.txt", "Say who is greeted");
  await expect.poll(app.statuses).toEqual(["running"]);
  remote.push(branch, { "greet.txt": "Hi\n" });
  working.open();
  await expect.poll(async () => (await firstTicket(app)).publishing.problem).toContain("conflict markers");
  expect(remote.file(branch, "greet.txt")).toBe("Hi");
  await app.run("Resolve it", to(await firstTicket(app)));
  await expect.poll(() => remote.file(branch, "greet.txt")).toBe("Hi, world.");
});

test("a secret is never pushed, also after a restart, and neither is the default branch", async () => {
  const repo = makeRepository({ ".gitignore": ".env\n" });
  writeFiles(repo, { ".env": "API_KEY=made-up-1234567890abcdef\n" });
  const { app, github, remote } = await startWithChannels(["github"], {
    repo,
    settings: { "superagent.worktree.include": [".env"] },
    scripts: { Leak: [call("start", { command: "cp .env example.txt" }), finish("Saved.")] },
  });
  const release = github.open({ branch: "main", target: "release" });
  const refs = git(remote.bare, "for-each-ref");
  for (const thread of [github.say("Leak it"), github.say("Add a greeting", { thread: release })])
    await expect.poll(() => github.posts(thread)[1]).toMatch(/not been pushed|The changes are kept/);
  await app.restart();
  const leak = (await app.list("tickets")).find(({ request }) => request === "Leak it");
  await expect(app.call("publish", { ticket: leak.id })).rejects.toThrow("one of your secrets");
  expect(git(remote.bare, "for-each-ref")).toBe(refs);
});

test("moving a ticket onto the person's checkout undoes nothing on someone's pull request", async () => {
  const { app, github, remote } = await startWithChannels(["github"]);
  remote.push("feature", { "feature.txt": "Theirs" });
  const thread = github.say("Add a greeting", { thread: github.open({ branch: "feature" }) });
  await expect.poll(() => github.posts(thread)).toHaveLength(2);
  const head = remote.head("feature");
  await app.call("update", { ticket: (await firstTicket(app)).id, onto: onto(remote.head("main")) });
  await expect.poll(async () => (await firstTicket(app)).publishing.problem).toContain("do not match");
  expect(remote.head("feature")).toBe(head);
});

test("going back after an update keeps what the default branch has gained", async () => {
  const { app, github, remote } = await startWithChannels(["github"], { scripts: FIX_SCRIPTS });
  github.fineGrained = true;
  github.say("Add a greeting");
  const { number, branch } = await waitForPullRequest(github);
  github.failCheck(number, remote.head(branch), "lint", "Error: no full stop");
  await expect.poll(() => github.posts(number)).toHaveLength(1);
  const { id: ticket } = await firstTicket(app);
  remote.push("main", { "colleague.txt": "Theirs" });
  git(app.repo, "pull", "origin", "main");
  await app.call("update", { ticket, onto: onto(remote.head("main")) });
  await expect.poll(() => remote.files(branch)).toContain("colleague.txt");
  await app.call("goBack", { ticket, result: (await app.call("results", { ticket }))[0].id });
  await expect.poll(() => remote.file(branch, "greet.txt")).toBe("Hello");
  expect(git(remote.bare, "diff", "--name-status", `main...${branch}`)).toBe("A\tgreet.txt");
});

test("with both forges, a GitLab issue gets a merge request, and a confidential one gets none", async () => {
  const { github, gitlab } = await startWithChannels(["github", "gitlab"]);
  const secret = gitlab.open({ body: "@superagent Add a greeting", confidential: true });
  await expect.poll(() => gitlab.posts(secret)[1]).toContain("The changes are kept");
  const issue = gitlab.open({ body: "@superagent Add a greeting" });
  await expect.poll(gitlab.pulls).toMatchObject([{ body: expect.stringContaining(`Closes #${issue}`) }]);
  expect(github.pulls()).toEqual([]);
});
