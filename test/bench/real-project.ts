import { exec } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { call, finish, gate } from "../support/endpoint";
import { git, makeRepository, readText, scratchFolder, writeFiles } from "../support/repository";
import { timed } from "./measure";

const PACKAGE = "immer@10.1.1";
const INSTALL = "npm ci --no-audit --no-fund";
const TEST = "npm test";

export const shell = async (command, cwd) => (await promisify(exec)(command, { cwd })).stdout;

/** The package has its sources but not its tests or its tsconfig.json, so its check is a type check. */
const OWN_FILES = {
  ".gitignore": "node_modules\n",
  ".vscode/settings.json": JSON.stringify({ "superagent.verify": TEST, "superagent.worktree.setUp": INSTALL }),
  "package.json": JSON.stringify({ scripts: { test: "tsc" }, devDependencies: { typescript: "5.0.4" } }),
  "src/process.d.ts": "declare const process: { env: Record<string, string | undefined> }\n",
  "tsconfig.json": JSON.stringify({
    compilerOptions: {
      noEmit: true,
      strict: true,
      target: "es2020",
      lib: ["es2020"],
      moduleResolution: "node",
      skipLibCheck: true,
    },
    include: ["src"],
  }),
};

export async function fetchProject() {
  const folder = scratchFolder();
  await shell(`npm pack --silent ${PACKAGE} && tar xzf *.tgz --strip-components 1 package/src && rm *.tgz`, folder);
  writeFiles(folder, OWN_FILES);
  await shell("npm install --package-lock-only --no-audit", folder);
  return makeRepository(OWN_FILES, folder);
}

/** The lines above which tickets can each add one without a conflict: one in every file, then a second, and so on. */
function listPlaces(repo) {
  const paths = readdirSync(join(repo, "src"), { recursive: true }).filter((name) => /(?<!\.d)\.ts$/.test(name));
  const places = paths.sort().flatMap((name) => {
    const path = `src/${name}`;
    const text = readText(repo, path);
    const lines = [...text.matchAll(/(?<=(?:\n|\*\/)\n)export .*/g)].map(([line]) => line);
    return lines.filter((line) => text.split(line).length === 2).map((line, rank) => ({ path, line, rank }));
  });
  return places.sort((one, other) => one.rank - other.rank);
}

/**
 * The Worker of "Work N" edits a source file, runs the check, and edits again. Then it waits for its model until
 * `mayFinish` is opened. `allWait` resolves when `count` Workers do so, with what their tools have answered.
 */
export function scriptWorkers(repo, count) {
  const places = listPlaces(repo);
  if (count > places.length) throw new Error(`The project has room for only ${places.length} tickets.`);
  const [allWait, mayFinish, answers] = [gate(), gate(), new Map()];
  const worker = ({ text, step, results }) => {
    const number = /Work (\d+)/.exec(text)[1];
    const { path, line } = places[number];
    const [draft, final] = [`// Draft ${number}.`, `// Change ${number}.`];
    if (step === 0) return call("edit", { path, old: line, new: `${draft}\n${line}` });
    if (step === 1) return call("start", { command: TEST, wait: 3600 });
    if (step === 2) return call("edit", { path, old: draft, new: final });
    if (answers.set(number, results).size === count) allWait.open([...answers.values()]);
    return mayFinish.passed.then(() => finish("Done."));
  };
  return { worker, allWait: allWait.passed, mayFinish };
}

/** The time that two cores need for one checkout, set-up and check without Superagent, when they run two at once. */
export async function measureBareRunMs(repo, roundsPerCore = 6) {
  const runOnce = async () => {
    const folder = scratchFolder();
    await shell(`git clone --quiet --shared "${repo}" . && ${INSTALL} && ${TEST}`, folder);
  };
  const runRounds = async () => {
    for (let round = 0; round < roundsPerCore; round++) await runOnce();
  };
  await runOnce();
  return (await timed(() => Promise.all([runRounds(), runRounds()]))) / (2 * roundsPerCore);
}

export const countLandedChanges = (repo) => git(repo, "grep", "// Change [0-9]", "HEAD").split("\n").length;
