import { execSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findRelockCommand } from "../../../src/adapters/project/ecosystems/lockfiles";
import { projectFilesFromList } from "../../../src/adapters/project/ecosystems/project-files";
import { readText, scratchFolder, writeFiles } from "../../support/repository";
import { idsOf, openProject, ticketsIn } from "./batch-fixtures";

const json = (value) => `${JSON.stringify(value, null, 2)}\n`;

/** An app in a subfolder, whose two kinds of dependency are far enough apart for git to merge changes to both. */
async function openApp() {
  const ranScript = join(scratchFolder(), "ran");
  const scripts = { preinstall: `touch '${ranScript}'`, prepare: `touch '${ranScript}'` };
  const library = (name) => [`my app/${name}/package.json`, json({ name, version: "1.0.0", scripts })];
  const libraries = Object.fromEntries(["left", "right"].map(library));
  const lock = (dependencies, devDependencies) => {
    const folder = scratchFolder();
    const manifest = { "my app/package.json": json({ name: "app", dependencies, scripts, devDependencies }) };
    writeFiles(folder, { ...libraries, ...manifest });
    execSync("npm install --package-lock-only --ignore-scripts --offline --no-audit", { cwd: join(folder, "my app") });
    return { ...manifest, "my app/package-lock.json": readText(folder, "my app/package-lock.json") };
  };
  const project = await openProject({
    files: { ...libraries, ...lock({}, {}) },
    settings: { "superagent.worktree.setUp": "" },
  });
  return { project, lock, ranScript };
}

test("npm settles a conflict only in a lockfile, and runs no script; if it fails or would drop a change, the Worker does", async () => {
  const { project, lock, ranScript } = await openApp();
  const right = lock({}, { right: "file:right" });
  const first = await project.result(lock({ left: "file:left" }, {}));
  const broken = await project.result({
    ...right,
    "my app/package.json": right["my app/package.json"].replace("file:right", "file:gone.tgz"),
  });
  const onlyLocked = await project.result({ "my app/package-lock.json": right["my app/package-lock.json"] });
  const second = await project.result(right);
  await project.queue([first, broken, onlyLocked, second]);
  const batch = await project.landNext();
  expect([ticketsIn(batch), batch.steps.map(({ lockfiles }) => lockfiles)]).toEqual([
    idsOf(first, second),
    [[], ["my app/package-lock.json"]],
  ]);
  const { packages } = JSON.parse(readText(project.repo, "my app/package-lock.json"));
  expect(Object.keys(packages)).toEqual(expect.arrayContaining(["node_modules/left", "node_modules/right"]));
  expect(existsSync(ranScript)).toBe(false);
  for (const ticket of [broken, onlyLocked]) expect((await project.exitOf(ticket)).cause).toBe("conflict");
});

test.each([
  [["pnpm-lock.yaml"], /pnpm\S* install --lockfile-only/],
  [["yarn.lock"], /yarn\S* install --ignore-scripts$/],
  [["yarn.lock", ".yarnrc.yml"], /install --mode=update-lockfile$/],
  [["api/go.sum"], /^cd '?\.\/api'? && go mod tidy$/],
  [["package-lock.json", "yarn.lock"], /^none$/],
  [["package.json"], /^none$/],
])("the first of %j has its own tool", async (paths, command) => {
  const files = projectFilesFromList(paths, async () => "{}");
  expect((await findRelockCommand(files, paths[0])) ?? "none").toMatch(command);
});
