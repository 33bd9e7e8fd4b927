import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { generateCa } from "@anthropic-ai/sandbox-runtime";
import { mintLeafCert } from "@anthropic-ai/sandbox-runtime/dist/sandbox/mitm-leaf.js";
import { onTestFinished } from "vitest";
import { toolchainVariables } from "../../src/adapters/sandbox/tool-paths";
import { serveWeb } from "./endpoint";
import { scratchFolder, writeFiles } from "./repository";
import { setVariables } from "./sandbox";

/** Gives the person a new home with these files, their installed tools, and none of the machine's package settings. */
export function setHome(files, variables = {}) {
  const home = scratchFolder();
  writeFiles(home, files);
  const settings =
    /^(npm_config_|PIP_|UV_|YARN_|CARGO_|COREPACK_NPM|XDG_CONFIG_HOME|GO(PROXY|SUMDB|FLAGS|ENV|TOOLCHAIN))/i;
  const unset = Object.keys(process.env).flatMap((name) => (settings.test(name) ? [[name, undefined]] : []));
  setVariables({ ...Object.fromEntries(unset), ...toolchainVariables(), HOME: home, ...variables });
  return home;
}

/** Like serveWeb, over https. `certificate` is that of an authority that nothing trusts yet. */
export async function serveSecure(handle, address = "127.0.0.2") {
  const authority = { ...generateCa({ cn: "Test" }), leafCerts: new Map() };
  const { certPem, keyPem } = mintLeafCert(authority, address);
  const seen = [];
  const server = createServer({ cert: certPem, key: keyPem }, (request, response) => {
    seen.push(request);
    handle(request, response);
  });
  await once(server.listen(0, address), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const host = `${address}:${server.address().port}`;
  return { url: `https://${host}`, host, seen, certificate: authority.certPem };
}

/** Through a proxy, npm and pnpm check the certificate of an IP address against the wrong name. This server avoids the proxy. */
export const serveLocally = (handle) => serveSecure(handle, "127.0.0.1");

/** Makes the servers of `serve` refuse every request that lacks this Authorization header. */
export const locked = (serve, authorization) => (handle) =>
  serve((request, response) =>
    request.headers.authorization === authorization ? handle(request, response) : response.writeHead(401).end(),
  );

/** Serves these files by their paths. */
export const fileServer = (files) => (request, response) =>
  request.url in files ? response.end(files[request.url]) : response.writeHead(404).end();

/** An npm registry with one package, whose main export is "hello". */
export async function startNpmRegistry(serve = serveWeb, name = "greeting") {
  const folder = scratchFolder();
  const manifest = { name, version: "1.0.0" };
  writeFiles(folder, {
    "package/package.json": JSON.stringify(manifest),
    "package/index.js": 'module.exports = "hello";',
  });
  const tarball = execFileSync("tar", ["-cz", "package"], { cwd: folder });
  const integrity = `sha512-${createHash("sha512").update(tarball).digest("base64")}`;
  const registry = await serve(({ url }, response) => {
    const dist = { integrity, tarball: `${registry.url}/${name}/-/greeting-1.0.0.tgz` };
    const packument = {
      name,
      "dist-tags": { latest: "1.0.0" },
      versions: { "1.0.0": { ...manifest, dist } },
    };
    response.writeHead(decodeURIComponent(url).startsWith(`/${name}`) ? 200 : 404, {
      "content-type": "application/json",
    });
    response.end(url.endsWith(".tgz") ? tarball : JSON.stringify(packument));
  });
  return registry;
}

export const WHEEL = "greeting-1.0-py3-none-any.whl";

/** The Python package `greeting`, whose WORD is "hello". */
export function makeWheel() {
  const folder = scratchFolder();
  const info = "greeting-1.0.dist-info";
  writeFiles(folder, {
    "greeting.py": 'WORD = "hello"',
    [`${info}/METADATA`]: "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n",
    [`${info}/WHEEL`]: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    [`${info}/RECORD`]: "",
  });
  execFileSync("python3", ["-m", "zipfile", "-c", "wheel", "greeting.py", info], { cwd: folder });
  return readFileSync(join(folder, "wheel"));
}

/** A Python index at /team/simple with `greeting`, which keeps its files beside it. */
export function startPrivateIndex(serve) {
  const files = fileServer({
    "/team/simple/greeting/": `<a href="../../files/${WHEEL}">${WHEEL}</a>`,
    [`/team/files/${WHEEL}`]: makeWheel(),
  });
  return serve((request, response) => files(request, response.setHeader("content-type", "text/html")));
}

/** A Python index with one package, `greeting`. Like the public one, it keeps its files on another host. */
export async function startPythonIndex() {
  const wheel = makeWheel();
  const files = await serveWeb((_request, response) => response.end(wheel), "127.0.0.3");
  const page = `<a href="${files.url}/${WHEEL}">${WHEEL}</a>`;
  return serveWeb(
    (_request, response) => response.writeHead(200, { "content-type": "text/html" }).end(page),
    "127.0.0.2",
  );
}
