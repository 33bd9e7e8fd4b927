import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { start } from "../support/calculator";
import { scripted } from "../support/endpoint";
import {
  addSubmodule,
  commitFiles,
  git,
  LOCAL_SUBMODULES,
  makeRepository,
  personalHome,
  scratchFolder,
} from "../support/repository";
import { NEW, startSuperagent } from "../support/runtime";
import { openSandbox, SANDBOX, setVariables } from "../support/sandbox";

/** Debian 12's git is too old for reftable. */
const NEW_GIT = resolve(".cache/git/bin");

function cloneOf(source, ...flags) {
  const clone = join(scratchFolder(), "clone");
  git(source, "clone", ...flags, clone);
  return clone;
}

test.skipIf(!existsSync(NEW_GIT))(
  "a repository with SHA-256 and reftable is worked on, checked and merged",
  async () => {
    setVariables({ PATH: `${NEW_GIT}:${process.env.PATH}` });
    const repo = scratchFolder();
    git(repo, "init", "--initial-branch=main", "--object-format=sha256", "--ref-format=reftable");
    git(repo, "config", "user.name", "Test");
    git(repo, "config", "user.email", "test@example.com");
    commitFiles(repo, { "a.txt": "a\n" });
    const app = await startSuperagent({
      repo,
      settings: { ...SANDBOX, "superagent.verify": "git diff --exit-code HEAD && git log --oneline" },
      worker: scripted({ Work: [start("echo b > a.txt; git status --short --branch; git log --format=%s")] }),
    });
    const ticket = await app.ticket("Work", NEW);
    expect((await app.results(ticket))[0]).toBe(`## ${ticket.branch}\n M a.txt\nMine\n[Exit code 0.]`);
    expect(ticket.evidence.label).toBe("verified");
    await app.land(ticket);
    expect(git(repo, "show", "HEAD:a.txt")).toBe("b");
  },
);

test("git has the person's line endings, ignore patterns, borrowed objects and submodules, and no credential", async () => {
  personalHome({
    ".gitconfig": `${LOCAL_SUBMODULES}[core]\nautocrlf = true\nexcludesFile = ~/ignored\n[github]\ntoken = planted\n`,
    ignored: "*.tmp\n",
  });
  const source = addSubmodule(makeRepository({ "a.txt": "a\n" }), "lib", makeRepository());
  const repo = cloneOf(source, "--shared", source);
  git(repo, "remote", "set-url", "origin", "https://me:planted@example.com/shop?key=planted");
  git(repo, "config", "http.extraHeader", "Authorization: planted");
  const tree = await openSandbox(undefined, repo);
  const { text } = await tree.command(
    "touch -d 2001-01-01 a.txt; touch b.tmp; git status --short; git log --format=%s; git -C lib log --format=%s; git remote get-url origin; git config --list | grep plante[d]",
  );
  expect(text).toBe("Add a submodule\nStart\nStart\nhttps://example.com/shop\n[Exit code 1.]");
});

test("git in a partial clone gets the files of old commits", async () => {
  const source = makeRepository({ "a.txt": "first\n" });
  commitFiles(source, { "a.txt": "second\n" });
  git(source, "config", "uploadpack.allowFilter", "true");
  const tree = await openSandbox(undefined, cloneOf(source, "--filter=blob:none", `file://${source}`));
  expect((await tree.command("git show HEAD~:a.txt; git status --short")).text).toBe("first\n[Exit code 0.]");
  expect((await tree.command(`git cat-file -t ${"1".repeat(40)}`)).text).toContain("cannot be fetched from origin");
});
