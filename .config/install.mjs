// Installs a package's dependencies unless they are already there, so that any script works on a fresh clone.
import { execSync } from "node:child_process";
import { statSync } from "node:fs";
import { join } from "node:path";

const cwd = process.argv[2] ?? ".";
const changedAt = (path) => statSync(join(cwd, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (changedAt("node_modules/.package-lock.json") < changedAt("package-lock.json")) {
  // No dependency needs its install script, and ours would only build a second time.
  // A global install from a git URL runs this with its own settings in the environment.
  const flags = "--include=dev --ignore-scripts --global=false --prefix=. --no-audit --no-fund --loglevel=error";
  execSync(`npm ci ${flags}`, { cwd, stdio: ["ignore", 2, 2] });
}
