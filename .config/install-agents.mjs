// Installs the outside agents that test/agents runs into .cache/agents, as a person would install them globally.
// AGENTS=claude,codex chooses some of them.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { resolve } from "node:path";

const readJson = (path) => JSON.parse(readFileSync(path, "utf8"));
const prefix = resolve(".cache/agents");
const versions = readJson("test/agents/versions.json");

function isInstalled(pinned) {
  const [, name, version] = /^(.+)@(.+)$/.exec(pinned);
  const manifest = resolve(prefix, "lib/node_modules", name, "package.json");
  return existsSync(manifest) && readJson(manifest).version === version;
}

const names = process.env.AGENTS?.split(",") ?? Object.keys(versions);
const unknown = names.find((name) => !versions[name]);
if (unknown) throw new Error(`AGENTS names ${unknown}, which is none of ${Object.keys(versions).join(", ")}.`);
const missing = names.map((name) => versions[name]).filter((pinned) => !isInstalled(pinned));
// opencode's install script puts its program in place.
const flags = [
  "--global",
  `--prefix=${prefix}`,
  "--ignore-scripts=false",
  "--no-audit",
  "--no-fund",
  "--loglevel=error",
];
if (missing.length > 0) execFileSync("npm", ["install", ...flags, ...missing], { stdio: ["ignore", 2, 2] });
