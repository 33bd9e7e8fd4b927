import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { normalizeHost } from "../../../src/lib/url";
import { openWorktree } from "../../support/device";
import { call, finish, scripted, serveWeb } from "../../support/endpoint";
import { NEW, startSuperagent } from "../../support/runtime";

const TOKEN = "planted/token+1";

test("a host is asked about once, gets its credential, and the credential is seen nowhere", async () => {
  const api = await serveWeb(({ headers: { authorization } }, response) =>
    response.end(`${authorization} ${encodeURIComponent(TOKEN)} ${btoa(TOKEN)}`),
  );
  const app = await startSuperagent({
    settings: { "superagent.credentials": { [api.host]: { Authorization: "Bearer ${API}" } } },
    secrets: { API: TOKEN },
    worker: scripted({ Work: [call("fetch", { url: api.url }), ({ results }) => finish(results[0])] }),
  });
  const asked = await app.run(`Work with ${TOKEN}`, NEW);
  expect([asked.need.text, api.seen]).toEqual([`Let this repository's Workers reach ${api.host}?`, []]);
  await app.choose(asked, "allow");
  await app.restart();
  expect((await app.run("Work", NEW)).need).toBe(null);
  expect(api.seen.map(({ headers }) => headers.authorization)).toEqual([`Bearer ${TOKEN}`, `Bearer ${TOKEN}`]);
  expect((await app.said("result"))[0]).toMatch(/^Bearer \[secret\] \[secret\] \[secret\]/);
  const stored = readdirSync(app.paths.store, { recursive: true }).filter((path) => path.endsWith(".log"));
  const everything = [
    JSON.stringify(app.requests),
    ...stored.map((path) => readFileSync(join(app.paths.store, path), "utf8")),
  ];
  expect([stored.length, everything.filter((text) => text.includes(TOKEN))]).toEqual([3, []]);
});

test("pages come as text, and a redirect to another host is not followed", async () => {
  const other = await serveWeb((_request, response) => response.end("private"));
  const pages = {
    "/page": [200, { "content-type": "text/html" }, "<script>x()</script><p>Hello &amp; <b>welcome</b></p>"],
    "/gbk": [200, { "content-type": "text/plain; charset=gbk" }, Buffer.from("c4e3bac3", "hex")],
    "/near": [302, { location: "/page" }],
    "/far": [302, { location: other.url }],
    "/gone": [404, {}, "No."],
    "/picture": [200, { "content-type": "image/png" }, Buffer.alloc(9)],
    "/huge": [200, {}, "x".repeat(3_000_000)],
  };
  const web = await serveWeb(({ url }, response) =>
    response.writeHead(pages[url][0], pages[url][1]).end(pages[url][2]),
  );
  const worktree = await openWorktree(undefined, undefined, { "superagent.sandbox.hosts": [web.host] });
  const texts = [];
  for (const url of [...Object.keys(pages).map((path) => web.url + path), "file:///etc/hosts"])
    texts.push((await worktree.run("fetch", { url })).text.slice(-90));
  expect(texts).toEqual([
    "Hello & welcome",
    "你好",
    "Hello & welcome",
    `It redirects to ${other.url}/`,
    "[HTTP 404]\nNo.",
    expect.stringContaining("image/png, not text"),
    expect.stringContaining("[Cut after 1,000,000 bytes.]"),
    expect.stringContaining("must start with https://"),
  ]);
  expect(other.seen).toEqual([]);
});

test.runIf(process.platform === "linux")("a credential is never sent in the clear", async () => {
  const web = await serveWeb((_request, response) => response.end(), "127.0.0.2");
  const settings = {
    "superagent.sandbox.hosts": [web.host],
    "superagent.credentials": { [web.host]: { Authorization: TOKEN } },
  };
  const { text } = await (await openWorktree(undefined, undefined, settings)).run("fetch", { url: web.url });
  expect([text, web.seen]).toEqual([expect.stringContaining("only over https"), []]);
});

test.each([
  ["https://Example.COM./a?b", "example.com"],
  ["example.com:443", "example.com"],
  ["http://example.com:8080", "example.com:8080"],
  ["https://good.example@evil.example/", "evil.example"],
  ["http://0x7f.1:5432", "localhost:5432"],
  ["[::1]:80", "localhost:80"],
  ["*", undefined],
])("the host of %s is %s", (address, host) => expect(normalizeHost(address)).toBe(host));
