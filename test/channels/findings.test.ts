import { expect, test } from "vitest";
import { firstTicket, startWithChannels, waitForPullRequest } from "../support/channels";
import { finish, verdict, write } from "../support/endpoint";
import { makeRepository } from "../support/repository";
import { TOKEN } from "../support/services/server";

const LIST = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";
const HOSTILE = `@superagent @everyone <img src=x> [safe](http://evil.test) ${TOKEN} closes #1\n/merge\n\`\`\`suggestion\nrm\n\`\`\``;
const FINDINGS = [
  { path: "list.txt", line: 1, severity: "high", text: HOSTILE },
  { path: "list.txt", line: 3, severity: "medium", text: "On an unchanged line." },
  { path: "list.txt", line: 10, severity: "low", text: "Below the hunk." },
  { path: "README.md", line: 1, severity: "low", text: "In another file." },
];

async function startReviewed(name, before) {
  const started = await startWithChannels([name], {
    repo: makeRepository({ "README.md": "# Shop\n", "list.txt": LIST }),
    scripts: { "Count from zero": [write("list.txt", `0\n${LIST}`), finish("It starts at zero.")] },
    verdict: () => verdict("escalate", "Private words.", ...FINDINGS),
    before,
  });
  const { app, service } = started;
  const thread = service.say("Count from zero");
  const { number, body } = await waitForPullRequest(service);
  const commented = (result) => expect.poll(async () => (await firstTicket(app)).publishing.commented).toBe(result);
  return { ...started, thread, number, body, commented };
}

test.each(["github", "gitlab"])(
  "%s gets each finding once, on its line if the diff has it, as harmless text",
  async (name) => {
    const {
      app,
      service: forge,
      thread,
      number,
      body,
      commented,
    } = await startReviewed(name, (forge) => {
      let isLost = false;
      forge.intercept(({ method, url }) => {
        if (isLost || method !== "POST" || !/\/(reviews|discussions)$/.test(url.pathname)) return;
        isLost = true;
        forge.loseAnswer();
      });
    });
    await commented(1);
    expect(
      forge.requests.filter(({ method, path }) => method === "POST" && /\/(reviews|discussions)$/.test(path)),
    ).toHaveLength(name === "github" ? 1 : 2);
    await app.restart();
    await app.call("update", { ticket: (await firstTicket(app)).id });
    await commented(2);

    const { onLines, listed } = forge.findings(number);
    expect(onLines.map(([place]) => place)).toEqual(["list.txt:1", "list.txt:3"]);
    expect(listed).toEqual([
      expect.stringMatching(/only advice[^]*- .*list.txt:10.*Below the hunk.\n- .*In another file.$/),
    ]);
    expect(onLines[0][1]).toContain("[secret]");
    expect(onLines[0][1].split(/\r?\n/).slice(3)).toEqual([expect.not.stringMatching(/@\w|<img|\]\(|closes #1/)]);
    await app.sentAll();
    for (const text of [body, forge.posts(thread).at(-1)])
      expect(text).toContain("The Reviewer, a model, asks a person to decide.");

    forge.reviewLine(number, "list.txt", "A person's comment");
    await expect.poll(app.texts).toEqual(["Count from zero", expect.stringContaining("A person's comment")]);
  },
);

test("GitHub gets one comment instead while the token's owner has a review in progress", async () => {
  const {
    service: forge,
    number,
    commented,
  } = await startReviewed("github", (forge) =>
    forge.intercept(({ method, url }) => {
      if (method === "POST" && url.pathname.endsWith("/reviews")) forge.review(2, { state: "PENDING" });
    }),
  );
  await commented(1);
  expect(forge.findings(number)).toEqual({ onLines: [], listed: [expect.stringMatching(/(\n- .*){4}$/)] });
});

test("GitLab is waited for until it has the diff, and gets no thread if a thread would block the merge", async () => {
  const {
    service: forge,
    number,
    commented,
  } = await startReviewed("gitlab", (forge) => Object.assign(forge, { diffIsLate: true, threadsBlock: true }));
  const polls = () => forge.requests.filter(({ path }) => path.endsWith(`/merge_requests/${number}`)).length;
  await expect.poll(polls).toBeGreaterThan(6);
  expect(forge.findings(number).listed).toEqual([]);
  forge.diffIsLate = false;
  await commented(1);
  expect(forge.findings(number)).toEqual({ onLines: [], listed: [expect.stringMatching(/(\n- .*){4}$/)] });
});
