import { expect, test } from "vitest";
import { passTime, startWithChannels } from "../support/channels";
import { call, decide, finish, gate } from "../support/endpoint";

const DAY_MS = 86_400_000;

test("the Router passes on only the progress that is worth a message", async () => {
  const [judged, told] = [gate(), gate()];
  const { app, slack } = await startWithChannels(["slack"], {
    judge: ({ report }) => (judged.open(), call("judge", { tell: report.includes("days"), reason: "Routine." })),
    scripts: {
      Migrate: [
        call("report", { text: "Read the schema" }),
        () => judged.passed.then(() => call("report", { text: "This will take two days" })),
        () => told.passed.then(() => finish("Migrated.")),
      ],
    },
  });
  const thread = slack.say("Migrate the tables");
  await expect.poll(() => slack.posts(thread)).toHaveLength(2);
  told.open();
  await expect.poll(() => slack.posts(thread).slice(1)).toEqual(["This will take two days", "Migrated."]);
  expect((await app.list("replies")).filter(({ withheld }) => withheld)).toMatchObject([
    { text: "Read the schema", withheld: "Routine." },
  ]);
});

test("an approval and a failure's reason stay on the board, and the thread can stop and resume", async () => {
  const { app, slack } = await startWithChannels(["slack"], {
    settings: { "superagent.sandbox.mode": "ask" },
    scripts: { Run: [call("start", { command: "echo private" }), { status: 400, message: "Private words" }] },
  });
  const thread = slack.say("Run it");
  await expect.poll(() => slack.posts(thread)[1]).toContain("waits for a decision by");
  await app.call("choose", { need: (await app.needs())[0].id, choice: "allow" });
  await expect.poll(() => slack.posts(thread)[2]).toContain("can see why");
  expect((await app.call("undelivered", { channel: "editor" })).at(-1).text).toContain("Private words");
  slack.say("stop", { thread, from: "stranger", addressed: false });
  slack.say("stop", { thread, addressed: false });
  await expect.poll(() => slack.posts(thread)[3]).toContain("is stopped");
  slack.say("/resume deadbeef", { thread });
  await expect.poll(() => slack.posts(thread)[4]).toContain("no such stopped");
  slack.say("/resume", { thread, addressed: false });
  await expect.poll(() => slack.posts(thread)[5]).toContain("is resumed");
  await expect.poll(app.statuses).toEqual(["done"]);
  await app.call("discard", { ticket: (await app.list("tickets"))[0].id });
  for (const text of ["One more thing", "/new And another"]) slack.say(text, { thread, addressed: false });
  await expect.poll(app.statuses).toEqual(["closed", "done", "done"]);
  expect((await app.decisions()).slice(1, 5)).toEqual([
    "T2 ignore rule",
    "T3 stop rule",
    "T4 ignore rule",
    "T5 attach rule",
  ]);
  expect(slack.posts(thread).join()).not.toMatch(/private/i);
});

test("whatever the model says, what is overheard starts no work and gets no reply", async () => {
  const { app, slack } = await startWithChannels(["slack"], {
    router: ({ triggers }) =>
      decide(
        ...triggers.map(({ id, text }) => ({
          trigger: id,
          action: text.includes("hello") ? "ignore" : "accept",
          reply: "Hi!",
          silent: text.includes("bug"),
        })),
      ),
  });
  const threads = ["We should delete it all", "There is a bug", "hello all"].map((text) =>
    slack.say(text, { addressed: false }),
  );
  await expect.poll(app.decisions).toHaveLength(3);
  expect([await app.list("tickets"), await app.needs(), threads.flatMap(slack.posts)]).toEqual([[], [], []]);
});

test("accounts are linked by a click or the settings, so a person can follow up from another channel", async () => {
  const { app, slack, feishu } = await startWithChannels(["slack", "feishu"], {
    channels: { people: { reviewer: ["slack:Uwriter", "feishu:OU_writer"] } },
    router: ({ triggers, tickets }) =>
      decide(
        ...triggers.map(({ id, text }) =>
          text === "Also that"
            ? { trigger: id, action: "attach", ticket: tickets[0].id }
            : { trigger: id, action: "accept" },
        ),
      ),
  });
  slack.say("Do this", { from: "writer" });
  await expect.poll(app.statuses).toEqual(["done"]);
  feishu.say("Also that", { from: "writer" });
  await expect.poll(app.decisions).toEqual(["T1 accept model", "T2 attach model"]);

  for (const text of ["One", "Two"]) slack.say(text, { from: "phone" });
  await expect.poll(app.decisions).toHaveLength(3);
  await app.call("choose", { need: (await app.needs())[0].id, choice: "me" });
  slack.say("Three", { from: "phone" });
  await expect
    .poll(async () => (await app.list("tickets")).map(({ requester }) => requester))
    .toEqual(["reviewer", "user", "user", "user"]);
  await app.call("revoke", { approval: "self:slack:uphone" });
  slack.say("Four", { from: "phone" });
  await expect.poll(app.needs).toHaveLength(1);
});

test("a thread's replies are capped, a very old request is held, and one that is too long is refused", async () => {
  const { app, slack } = await startWithChannels(["slack"], {
    channels: { bots: ["slack:B2"] },
    router: ({ triggers }) => decide(...triggers.map(({ id }) => ({ trigger: id, action: "ignore", reply: "Noted." }))),
  });
  const long = slack.say("x".repeat(100_001));
  await expect.poll(() => slack.posts(long)).toEqual([expect.stringContaining("longer than 100,000 characters")]);
  const thread = slack.say("Ping", { bot_id: "B2" });
  for (let replies = 1; replies <= 20; replies++) {
    await expect.poll(() => app.said("notice")).toHaveLength(replies + 1);
    slack.say("Ping", { bot_id: "B2", thread });
  }
  await expect.poll(app.needs).toMatchObject([{ text: expect.stringContaining("may be a loop") }]);
  await app.restart(() => (slack.say("Long ago"), passTime(8 * DAY_MS)));
  await expect.poll(async () => (await app.needs())[1]?.text).toContain("more than 7 days ago");
});

test("a place that is added later, or a channel that is connected again, has no history either", async () => {
  const { app, slack } = await startWithChannels(["slack"]);
  const later = async (change) => {
    passTime(60_000);
    await change();
    await app.connected();
  };
  slack.say("Before it was watched", { channel: "C2" });
  const both = { slack: { ...slack.settings.slack, channels: ["C1", "C2"] } };
  await later(() => app.change(both));
  await app.change({ slack: undefined });
  slack.say("While disconnected");
  await later(() => app.call("resetChannel", { channel: "slack" }).then(() => app.change(both)));
  slack.add({ channel: "C2", user: "Ume", text: "<@UBOT> Now" });
  await expect.poll(app.texts).toEqual(["Now"]);
});
