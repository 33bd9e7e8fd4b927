import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { serveWeb } from "./endpoint";
import { scratchFolder, writeFiles } from "./repository";

/** An npm registry with one package, `greeting`, whose main export is "hello". */
export async function startNpmRegistry() {
  const folder = scratchFolder();
  const manifest = { name: "greeting", version: "1.0.0" };
  writeFiles(folder, {
    "package/package.json": JSON.stringify(manifest),
    "package/index.js": 'module.exports = "hello";',
  });
  const tarball = execFileSync("tar", ["-cz", "package"], { cwd: folder });
  const integrity = `sha512-${createHash("sha512").update(tarball).digest("base64")}`;
  const registry = await serveWeb(({ url }, response) => {
    const dist = { integrity, tarball: `${registry.url}/greeting/-/greeting-1.0.0.tgz` };
    const packument = {
      name: "greeting",
      "dist-tags": { latest: "1.0.0" },
      versions: { "1.0.0": { ...manifest, dist } },
    };
    response.writeHead(url.startsWith("/greeting") ? 200 : 404, { "content-type": "application/json" });
    response.end(url.endsWith(".tgz") ? tarball : JSON.stringify(packument));
  });
  return registry;
}

/** A Python index with one package, `greeting`. Like the public one, it keeps its files on another host. */
export async function startPythonIndex() {
  const folder = scratchFolder();
  const info = "greeting-1.0.dist-info";
  writeFiles(folder, {
    "greeting.py": 'WORD = "hello"',
    [`${info}/METADATA`]: "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n",
    [`${info}/WHEEL`]: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    [`${info}/RECORD`]: "",
  });
  execFileSync("python3", ["-m", "zipfile", "-c", "wheel", "greeting.py", info], { cwd: folder });
  const files = await serveWeb((_request, response) => response.end(readFileSync(join(folder, "wheel"))), "127.0.0.3");
  const wheel = "greeting-1.0-py3-none-any.whl";
  const page = `<a href="${files.url}/${wheel}">${wheel}</a>`;
  return serveWeb(
    (_request, response) => response.writeHead(200, { "content-type": "text/html" }).end(page),
    "127.0.0.2",
  );
}
