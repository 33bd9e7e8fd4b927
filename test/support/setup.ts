import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { setFlagsFromString } from "node:v8";
import fc from "fast-check";
import { useGitHelper } from "../../src/adapters/git/run-git";

// No test may read the settings file of the person who runs it.
process.env.SUPERAGENT_HOME = resolve(".cache/no-home");
fc.configureGlobal({ seed: 20_261_225, numRuns: 60 });
// As in the command line: few tests run long enough to repay optimising SQLite.
setFlagsFromString("--no-wasm-tier-up --no-wasm-dynamic-tiering");
// As in the editor: a fork takes longer the more memory its parent has, and this process has a lot.
if (existsSync("dist/git-helper.js")) useGitHelper(resolve("dist"));
