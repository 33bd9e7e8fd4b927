import { once } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { createChannel } from "../../src/adapters/channels/create-channel";
import { ChannelSettings } from "../../src/adapters/channels/settings";
import { SERVICES } from "../support/channels";

const PAGE = "<!doctype html><title>Sign in</title>";
const html = (status) => ({ status, headers: { "content-type": "text/html" }, body: PAGE });
const WRONG = [
  html(200),
  html(403),
  html(404),
  { body: {} },
  { body: [1] },
  { body: "null", headers: { "content-type": "application/json" } },
  { body: PAGE, headers: { "content-type": "application/json" } },
];
const HTTP = ["github", "gitlab", "slack", "feishu"];

/** Creates a channel with no runtime around it, and with a clock on which waiting takes no time. */
function connect({ name, settings }) {
  const over = new AbortController();
  onTestFinished(() => over.abort());
  const clock = {
    ahead: 0,
    now: () => Date.now() + clock.ahead,
    awakeMs: () => clock.now(),
    sleep: async (ms) => void (clock.ahead += Math.max(ms, 0)),
  };
  const received = [];
  const inbox = {
    getWatchStart: () => 0,
    wants: ({ key }) => !received.some((one) => one.key === key),
    listActiveThreads: () => [],
    receive: async (one) => void received.push(one),
  };
  const channel = createChannel(name, ChannelSettings.parse(settings), { clock, signal: over.signal });
  return { channel, clock, received, catchUp: () => channel.catchUp({}, inbox, () => {}) };
}

test.each(HTTP)("%s: a response that is not from the API is neither accepted nor shown", async (name) => {
  const service = await SERVICES[name]();
  service.say("Hello");
  const { channel, received, catchUp } = connect(service);
  await channel.testConnection();
  await catchUp();
  const post = { install: "ab", id: 1, thread: received.at(-1).thread, at: Date.now(), text: "Hi", claim: false };
  const plain = {
    message: expect.stringMatching(/^The address of \w+ answered with [^<{]+ Check the address/),
    outlook: {},
  };
  const failure = (attempt) =>
    attempt.then(
      () => "It passed.",
      ({ message, outlook }) => ({ message, outlook }),
    );
  for (const answer of WRONG) {
    service.intercept(() => answer);
    for (const attempt of [() => connect(service).channel.testConnection(), catchUp])
      expect(await failure(attempt()), JSON.stringify(answer)).toEqual(plain);
    service.intercept(({ method, url }) =>
      method === "POST" && !url.pathname.includes("conversations") ? answer : undefined,
    );
    expect(await failure(channel.send(post)), JSON.stringify(answer)).toEqual(plain);
  }
});

test.each([
  [
    "gitlab",
    401,
    { error: "invalid_token", error_description: "Token was revoked." },
    "401: Token was revoked. Connect",
  ],
  ["gitlab", 400, { message: { title: ["is too long"] } }, "400: title is too long."],
  [
    "github",
    422,
    { message: "Validation Failed", errors: [{ field: "head", code: "invalid" }] },
    "422: Validation Failed; head is invalid.",
  ],
  ["feishu", 429, { code: 99991403, msg: "quota" }, "used up this month's API calls"],
])("%s's error response %i is explained in words", async (name, status, body, words) => {
  const service = await SERVICES[name]();
  service.intercept(() => ({ status, body }));
  await expect(connect(service).channel.testConnection()).rejects.toThrow(words);
});

test("a web server in the place of a mail server is named as the cause", async () => {
  const email = await SERVICES.email();
  const web = createServer((socket) => socket.on("error", () => {}).end(`HTTP/1.1 200 OK\r\n\r\n${PAGE}\r\n`));
  await once(web.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => web.close());
  for (const scheme of ["imap", "imaps", "smtp", "smtps"]) {
    const wrong = { ...email.settings.email, [scheme.slice(0, 4)]: `${scheme}://127.0.0.1:${web.address().port}` };
    await expect(
      connect({ name: "email", settings: { email: wrong } }).channel.testConnection(),
      scheme,
    ).rejects.toThrow("did not answer as a mail server does");
  }
});

test("Slack's catch-up reads each chat once, goes on after a rate limit, and holds back no reply", async () => {
  const slack = await SERVICES.slack();
  slack.direct = Array.from({ length: 60 }, (_, index) => `D${index}`);
  const thread = slack.say("The last chat", { channel: "D59" });
  const { channel, clock, received, catchUp } = connect(slack);
  await channel.testConnection();
  const [sleep, calls] = [clock.sleep, []];
  slack.intercept(({ url }) => {
    if (!url.pathname.endsWith("history")) return undefined;
    if (calls.filter((at) => at > clock.now() - 60_000).length < 50) return void calls.push(clock.now());
    return { status: 429, headers: { "retry-after": 60 }, body: { ok: false, error: "ratelimited" } };
  });
  clock.sleep = async (ms) => {
    if (ms > 10_000)
      await channel.send({ install: "ab", id: 1, thread: `slack:D59/${thread}`, at: 0, text: "Meanwhile" });
    return sleep(ms);
  };
  await catchUp();
  expect([calls.length, received.map(({ text }) => text), slack.posts(thread)]).toEqual([
    61,
    ["The last chat"],
    ["Meanwhile"],
  ]);
});
