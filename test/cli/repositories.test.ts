import { execFileSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findCheckout, snapshotCheckout } from "../../src/adapters/git/checkout";
import { withFolderSettings } from "../../src/config/folder-settings";
import { commandLine, commandLineWithModel } from "../support/cli";
import { never, openDevice, TICKET } from "../support/device";
import { scripted, write } from "../support/endpoint";
import { makeRepository, scratchFolder, writeFiles } from "../support/repository";

function monorepo() {
  const repo = makeRepository({
    ".gitignore": ".env\nbuilt\n",
    "apps/web/AGENTS.md": "Web rule.",
    "apps/api/AGENTS.md": "Api rule.",
    "apps/web/.vscode/settings.json": JSON.stringify({
      "superagent.verify": "cat built .env page.txt && test ! -e ../api/.env",
      "superagent.worktree.setUp": "touch built",
      "superagent.worktree.include": [".env"],
    }),
  });
  writeFiles(repo, { "apps/web/.env": "", "apps/api/.env": "" });
  return repo;
}

test("in a folder of a monorepo, the Worker is told of it, and its rules and settings apply there", async () => {
  const worker = scripted({ Work: [write("apps/web/page.txt", "a")] });
  const cli = await commandLineWithModel({ worker }, { repo: join(monorepo(), "apps/web") });
  const { stdout } = await cli.run(["run", "--new", "Work"]);
  expect(stdout).toContain("verified");
  const briefing = cli.requests.worker[0].messages[0].content;
  expect(briefing).toMatch(/folder apps\/web open[^]*- apps\/api\/AGENTS.md: in apps\/api\/[^]*Web rule.$/);
});

test("a host that runs for the top says that it does not use a folder's settings", async () => {
  const repo = monorepo();
  const base = await snapshotCheckout(await findCheckout(join(repo, "apps/web")));
  const { warnings } = await (await openDevice(repo)).prepare(TICKET, base, never);
  expect(warnings).toEqual([expect.stringContaining("apps/web/.vscode/settings.json are not used")]);
});

test("a folder's settings add to those above it", () => {
  const settings = (verify, setUp, include) => ({
    "superagent.verify": verify,
    "superagent.worktree.setUp": setUp,
    "superagent.worktree.include": include,
  });
  const own = settings({ "*.ts": "tsc", "src/**": "a; b" }, "make", ["/.env", "certs/", "!old"]);
  expect(withFolderSettings(settings("lint", "cd x && npm ci", [".npmrc"]), own, "web")).toEqual(
    settings(
      { "**": "lint", "web/**/*.ts": "cd ./web && tsc", "web/src/**": "cd ./web && (a; b\n)" },
      "(cd x && npm ci\n) && cd ./web && make",
      [".npmrc", "/web/.env", "/web/**/certs/", "!/web/**/old"],
    ),
  );
});

test.skipIf(process.platform === "win32")("doctor fails on a git that is too old to merge", async () => {
  const [folder, real] = [scratchFolder(), execFileSync("which", ["git"], { encoding: "utf8" }).trim()];
  const script = `#!/bin/sh\ncase "$*" in *--version) echo git version 2.34.1 ;; *) exec ${real} "$@" ;; esac`;
  writeFiles(folder, { git: script });
  chmodSync(join(folder, "git"), 0o755);
  const { stdout } = await commandLine({ env: { PATH: `${folder}:${process.env.PATH}` } }).run(["doctor"]);
  expect(stdout).toMatch(/FAIL +git +This is git version 2.34.1, and merging needs 2.38/);
});
