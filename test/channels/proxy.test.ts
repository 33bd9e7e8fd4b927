import { once } from "node:events";
import { createServer, request } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { addressedOnlyRouter, channelSettings, SERVICES } from "../support/channels";
import { commandLine } from "../support/cli";
import { finish, startModel } from "../support/endpoint";
import { makeRepository, scratchFolder, writeFiles } from "../support/repository";
import { addRemote } from "../support/services/remote";

const LOGIN = `Basic ${btoa("me:p@ss")}`;
const named = (address, name) => address.replace("127.0.0.1", `${name}.test`);

/** The proxy sends every host name to this machine, and records each. Like most proxies, it refuses to tunnel mail. */
async function startProxy() {
  const seen = new Set();
  const server = createServer((from, to) => {
    if (from.headers["proxy-authorization"] !== LOGIN) return to.writeHead(407).end();
    const { hostname, port, pathname, search } = new URL(from.url);
    seen.add(hostname);
    const options = { host: "127.0.0.1", port, path: pathname + search, method: from.method, headers: from.headers };
    from.pipe(
      request(options, (answer) => answer.pipe(to.writeHead(answer.statusCode, answer.headers))).on("error", () =>
        to.destroy(),
      ),
    );
  }).on("connect", ({ url, headers }, socket) => {
    const [hostname, port] = url.split(":");
    socket.on("error", () => {});
    if (headers["proxy-authorization"] !== LOGIN) return socket.end("HTTP/1.1 407 Login\r\n\r\n");
    seen.add(hostname);
    if (/^(imap|smtp)/.test(hostname)) return socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(connect(port, "127.0.0.1").on("error", () => socket.destroy())).pipe(socket);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { seen, host: `127.0.0.1:${server.address().port}` };
}

/** In the CLI's processes every host name resolves to this machine, so that a direct connection stays local too. */
function behind(proxy, { login = "me:p%40ss", env, settings = {}, ...options }) {
  const folder = scratchFolder();
  writeFiles(folder, {
    "hosts.cjs": `const dns = require("node:dns"), { lookup } = dns; dns.lookup = (_name, ...rest) => lookup("127.0.0.1", ...rest);`,
    "settings.json": JSON.stringify(settings),
  });
  const address = `http://${login}@${proxy.host}`;
  const variables = {
    http_proxy: address,
    https_proxy: address,
    no_proxy: "direct.test",
    NODE_OPTIONS: `--require ${join(folder, "hosts.cjs")}`,
  };
  return {
    ...commandLine({ ...options, env: { ...variables, ...env } }),
    config: ["--config", join(folder, "settings.json")],
  };
}

test("the command line reaches the model and every channel through the proxy", async () => {
  const [proxy, repo] = [await startProxy(), makeRepository()];
  const remote = addRemote(repo);
  const services = await Promise.all(Object.values(SERVICES).map((start) => start(remote)));
  const [github, gitlab, feishu, slack, email] = services;
  const { url } = await startModel({ router: addressedOnlyRouter, worker: () => finish("Done.") });
  const channels = channelSettings(services);
  for (const service of [github, gitlab, feishu, slack]) {
    channels[service.name].url = named(channels[service.name].url, service.name);
    service.url = named(service.url, `${service.name}-live`);
  }
  channels.email.imap = named(email.settings.email.imap, "imap");
  const cli = behind(proxy, {
    repo,
    env: { SUPERAGENT_BASE_URL: named(url, "model") },
    settings: { "superagent.channels": { ".": channels } },
  });
  cli.start(["serve", ...cli.config]);
  await expect.poll(() => feishu.isLive() && slack.isLive()).toBe(true);
  const thread = slack.say("Hello");
  await expect.poll(() => slack.posts(thread)).toHaveLength(2);
  const names = ["feishu-live", "feishu", "github", "gitlab", "imap", "model", "slack-live", "slack"];
  expect([...proxy.seen].sort()).toEqual(names.map((name) => `${name}.test`));
  expect((await cli.json("channels")).filter(({ state }) => state !== "connected")).toEqual([
    {
      channel: "email",
      state: "down",
      detail: expect.stringContaining(`Check the proxy ${proxy.host} and its login, or add imap.test to NO_PROXY.`),
    },
  ]);
});

test("this machine and what NO_PROXY lists are reached directly, and a proxy's refusal names the proxy", async () => {
  const [proxy, repo] = [await startProxy(), makeRepository()];
  const remote = addRemote(repo);
  const services = await Promise.all(["github", "feishu", "slack", "email"].map((name) => SERVICES[name](remote)));
  const channels = channelSettings(services);
  channels.github.url = named(channels.github.url, "direct");
  channels.slack.url = named(channels.slack.url, "slack");
  channels.email.smtp = named(channels.email.smtp, "smtp");
  const { url } = await startModel();
  const cli = behind(proxy, {
    repo,
    login: "me:wrong",
    env: { SUPERAGENT_BASE_URL: named(url, "model") },
    settings: { "superagent.channels": { ".": channels } },
  });
  const { stdout } = await cli.run(["doctor", ...cli.config]);
  for (const account of ["acme/shop · me", "Superagent"]) expect(stdout).toMatch(new RegExp(`^ok .*${account}$`, "m"));
  for (const name of ["model", "slack", "smtp"])
    expect(stdout).toContain(`Check the proxy ${proxy.host} and its login, or add ${name}.test to NO_PROXY.`);
});
