import { once } from "node:events";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { PNG } from "pngjs";
import { expect, test } from "vitest";
import { WebSocket } from "ws";
import { findFreePort } from "../../src/cluster/local/servers";
import { findPreviewSubject, runPreview } from "../../src/client/preview";
import { CART_SITE, FIX_COUPON, siteSettings } from "../support/cart-site";
import { commandLine } from "../support/cli";
import { manualClock } from "../support/clock";
import { settingsFile } from "../support/cluster";
import { call, finish, scripted, serveWeb, write } from "../support/endpoint";
import { askPreview, startPreview } from "../support/preview";
import { commitFiles, filesHolding, makeRepository, scratchFolder, writeFiles } from "../support/repository";
import { NEW, startSuperagent } from "../support/runtime";
import { processesWith, SANDBOX } from "../support/sandbox";

/** Like Vite, it takes another port if its own is in use, and prints its address. */
const SERVER = `
const { createHash } = require("node:crypto");
const server = require("node:http").createServer((request, response) => {
  if (request.url === "/headers") return response.end(JSON.stringify(request.headers));
  if (request.url === "/echo") return request.pipe(response);
  if (request.url === "/old") return response.writeHead(302, { location: "http://" + request.headers.host + "/new" }).end();
  if (request.url === "/crash") process.exit(7);
  response.writeHead(200, { "content-type": "text/html" }).end(require("node:fs").readFileSync("index.html"));
});
server.on("upgrade", ({ headers }, socket) => {
  const key = createHash("sha1").update(headers["sec-websocket-key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11");
  const lines = ["HTTP/1.1 101 Switching", "Upgrade: websocket", "Connection: Upgrade", "Sec-WebSocket-Accept: " + key.digest("base64")];
  socket.write(lines.join("\\r\\n") + "\\r\\n\\r\\n");
  socket.on("data", () => socket.write(Buffer.from([0x81, 4, ...Buffer.from("pong")])));
});
server.on("error", () => server.listen(0, "127.0.0.1"));
server.listen(Number(process.env.SITE_PORT ?? 5199), "127.0.0.1", () => console.log("  Local:  http://localhost:" + server.address().port + "/"));`;

const PROJECT = {
  "package.json": JSON.stringify({ scripts: { dev: "node server.js vite" } }),
  "server.js": SERVER,
  "index.html": "Shop",
};
const change = (path, text) => [write(path, text), finish("Changed.")];

test("init finds a site, two results serve it on one port side by side, and each preview ends with its ticket", async () => {
  const [approved, other] = await Promise.all([0, 1].map(() => serveWeb((_request, response) => response.end())));
  const visit = ({ host }) => `fetch("http://${host}", { mode: "no-cors" })`;
  const bluePage = `Bluebell <script>${visit(other)}.finally(() => ${visit(approved)})</script>`;
  const worker = scripted({ Red: change("index.html", "Redwood"), Blue: change("index.html", bluePage) });
  const app = await startSuperagent({ repo: makeRepository(PROJECT), settings: SANDBOX, worker });
  const cli = commandLine({ repo: app.repo, home: app.home, env: { SUPERAGENT_SANDBOX: "on", DISPLAY: ":none" } });
  const red = await app.ticket("Red", NEW);
  expect(await cli.run(["preview", red.id])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("superagent init"),
  });
  const site = { command: "npm run dev", url: "http://localhost:5199" };
  expect(await cli.json("init", "--yes")).toMatchObject({ site, verify: null });
  const blue = await app.ticket("Blue", NEW);
  expect(JSON.stringify(app.requests.worker.at(-1))).toContain("serves the project's site at http://localhost:5199");

  // A real browser, which needs no screen, stands where the person's Chrome would.
  const chrome = join(scratchFolder(), "chrome");
  writeFiles(join(chrome, ".."), {
    chrome: '#!/bin/sh\nexec chromium-headless-shell --no-sandbox --remote-debugging-port=0 "$@"',
  });
  chmodSync(chrome, 0o755);
  const config = settingsFile({ "superagent.browser.path": chrome, "superagent.sandbox.hosts": [approved.host] });
  const [first, second] = await Promise.all([startPreview(cli, red), startPreview(cli, blue, ["--config", config])]);
  expect([first.opened, second.opened, first.seen.stderr]).toEqual([
    false,
    true,
    expect.stringContaining("outside the sandbox"),
  ]);
  expect([(await askPreview(first.url)).text, (await askPreview(second.url)).text]).toEqual(["Redwood", bluePage]);
  await expect.poll(() => approved.seen).toHaveLength(1);
  expect(other.seen).toEqual([]);
  expect((await cli.json("preview")).map(({ url }) => url).sort()).toEqual([first.url, second.url].sort());

  const { origin, host, port } = new URL(first.url);
  const headers = { origin, cookie: "code-server-session=secret; cart=3" };
  expect(JSON.parse((await askPreview(first.url, "/headers", { headers })).text)).toMatchObject({
    host: "localhost:5199",
    origin: site.url,
    cookie: "cart=3",
  });
  expect((await askPreview(first.url, "/old")).headers.location).toBe("/new");
  const body = "0123456789".repeat(300_000);
  expect((await askPreview(first.url, "/echo", { method: "POST", body })).text === body).toBe(true);
  for (const host of [`example.com:${port}`, "localhost:8080"])
    expect((await askPreview(first.url, "/", { headers: { host } })).status).toBe(421);
  const socket = new WebSocket(`ws://127.0.0.1:${port}`, { headers: { host } });
  socket.on("open", () => socket.send("ping"));
  expect(String((await once(socket, "message"))[0])).toBe("pong");

  await app.restart();
  await app.land(blue);
  expect([(await second.ended).code, (await askPreview(first.url)).text]).toEqual([0, "Redwood"]);
  await expect.poll(() => processesWith("cmdline", second.url)).toEqual([]);
  expect((await cli.run(["preview", blue.id])).stderr).toContain("is closed");

  await first.kill();
  expect(await cli.json("preview")).toEqual([]);
  await app.discard(red);
  await cli.json("erase", red.id, "--yes");
  expect(filesHolding(app.home, "Redwood")).toEqual([]);
});

test("a preview takes a free port if it has no sandbox, ends when idle or stopped, and says why a site fails", async () => {
  const own = await serveWeb((_request, response) => response.end("The person's own server"));
  const command = `SITE_PORT=${new URL(own.url).port} node server.js`;
  const app = await startSuperagent({
    repo: makeRepository(PROJECT),
    settings: { "superagent.site": { command, url: own.url } },
    worker: scripted({
      Red: change("index.html", "Redwood"),
      Blue: change("index.html", "Bluebell"),
      Break: change("server.js", "throw new Error('No shop')"),
    }),
  });
  const [red, broken] = [await app.ticket("Red", NEW), await app.ticket("Break", NEW)];
  const clock = manualClock();
  const start = async ({ id }) => {
    let onReady;
    const ready = new Promise((resolve) => (onReady = resolve));
    const options = {
      paths: app.paths,
      configuration: app.connection().configuration(),
      approvals: [],
      clock,
      onReady,
    };
    const subject = await findPreviewSubject(app.connection(), id);
    const ended = runPreview(subject, { ...options, onWaitChange() {}, signal: new AbortController().signal });
    const { url } = await Promise.race([ready, ended]);
    return { url, ended: ended.catch(({ message }) => message) };
  };

  const idle = await start(red);
  for (let visit = 0; visit < 3; visit++) {
    await clock.jump(29 * 60_000);
    expect((await askPreview(idle.url)).text).toBe("Redwood");
  }
  await clock.jump(30 * 60_000);
  expect([await idle.ended, own.seen]).toEqual(["idle", []]);

  const stopped = await start(red);
  const cli = commandLine({ repo: app.repo, home: app.home });
  expect(await cli.json("preview", red.id.slice(0, 8), "--stop")).toEqual({ stopped: [red.id] });
  expect(await stopped.ended).toBe("stopped");

  const crashing = await start(red);
  await askPreview(crashing.url, "/crash").catch(() => {});
  expect(await crashing.ended).toContain("ended with exit code 7");
  await expect(start(broken)).rejects.toThrow(/ended with exit code 1[^]*No shop/);

  const blue = await app.ticket("Blue", NEW);
  const port = await findFreePort();
  app.setUp({
    "superagent.site": { command: `sleep 0.5; SITE_PORT=${port} node server.js`, url: `http://localhost:${port}` },
  });
  const both = await Promise.all([start(red), start(blue)]);
  expect(await Promise.all(both.map(async ({ url }) => (await askPreview(url)).text))).toEqual(["Redwood", "Bluebell"]);
  await cli.json("preview", "--stop");
  expect(await Promise.all(both.map(({ ended }) => ended))).toEqual(["stopped", "stopped"]);

  commitFiles(app.repo, {
    "server.js": SERVER.replace("writeHead(200", "writeHead(500").replace("5199", port),
    "package.json": JSON.stringify({ scripts: { dev: `node server.js vite --port ${port}` } }),
  });
  expect(JSON.parse((await cli.run(["init", "--yes", "--json"])).stdout)).toMatchObject({
    site: null,
    saved: null,
    siteProblem: expect.stringContaining("error 500"),
  });
});

test("a comment on a picture names its place for every model, and marks it for one that sees", async () => {
  const settings = { ...SANDBOX, ...siteSettings() };
  const app = await startSuperagent({
    repo: makeRepository(CART_SITE),
    settings,
    worker: scripted({
      Coupon: [FIX_COUPON, call("finish", { summary: "Fixed.", pages: [{ url: "/cart" }] })],
      pale: [call("ask", { question: "Which colour?" })],
    }),
  });
  const { id } = await app.ticket("Coupon");
  const cli = commandLine(app);
  const comment = async (at) => {
    await app.settled({ id: (await cli.json("comment", id, "Too pale", "--at", at)).trigger });
    return app.requests.worker.at(-1).messages.at(-1).content;
  };
  await expect(comment("1200,40,200,48")).rejects.toThrow("outside the picture, which is 1280 by 800");
  expect(await comment("0,0")).toMatch(
    /Too pale\n\n.*page \/cart after.*the point x=0, y=0.*1280 by 800 pixels\. The steps/,
  );

  app.setUp({ ...settings, "superagent.model.worker": "deepseek-flash" });
  const [{ text }, { image_url }] = await comment("100,200,50,40");
  expect(text).toContain("the area from x=100, y=200 to x=150, y=240");
  const { data } = PNG.sync.read(Buffer.from(image_url.url.split(",")[1], "base64"));
  const colorAt = (x, y) => data.toString("hex", 4 * (y * 1280 + x), 4 * (y * 1280 + x) + 3);
  expect([colorAt(97, 220), colorAt(125, 243), colorAt(125, 220)]).toEqual(["ff00ff", "ff00ff", "f6f4ef"]);
});
