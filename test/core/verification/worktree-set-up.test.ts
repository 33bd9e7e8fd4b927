import { existsSync, lstatSync, mkdirSync, readlinkSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { never, openDevice, openWorktree, TICKET } from "../../support/device";
import { call, finish, scripted } from "../../support/endpoint";
import { git, makeRepository, readText, scratchFolder, writeFiles } from "../../support/repository";
import { NEW, startSuperagent, to } from "../../support/runtime";

const lastSeen = (app) =>
  app.requests.worker
    .at(-1)
    .messages.map(({ content }) => content)
    .join("\n");

test("included files are copied and never committed, their secrets are masked, and the set-up runs once, first", async () => {
  const repo = makeRepository({ ".gitignore": ".env\nprivate.key\ninstalled\n" });
  const env = '\ufeffPORT=3000\r\nexport API_TOKEN="tok_1234567890ab"\r\nDB=postgres://u:pw1234567890ab@db/x\r\n';
  writeFiles(repo, { "app/.env": env, "private.key": "no" });
  const app = await startSuperagent({
    repo,
    settings: { "superagent.worktree.include": [".env"], "superagent.worktree.setUp": "echo once >> installed" },
    worker: scripted({
      Work: [
        call("start", { command: "cat installed app/.env; echo installed > .gitignore" }),
        finish("It is tok_1234567890ab."),
      ],
    }),
  });
  const ticket = await app.ticket("Work", NEW);
  await app.restart();
  await app.run("Work again", to(ticket));
  expect([readText(ticket.worktree, "app/.env"), existsSync(join(ticket.worktree, "private.key"))]).toEqual([
    env,
    false,
  ]);
  expect((await app.results(ticket)).at(-2)).toMatch(
    /^once\n.PORT=3000\nexport API_TOKEN="\[secret\]"\nDB=postgres:\/\/u:\[secret\]@/,
  );
  expect(await app.said("result")).toEqual(["It is [secret].", "It is [secret]."]);
  expect(git(repo, "ls-tree", "-r", "--name-only", ticket.branch)).toBe(".gitignore");
});

test("an answer that runs no command needs no set-up, and a set-up that fails is shown to the Worker", async () => {
  const app = await startSuperagent({
    settings: { "superagent.worktree.setUp": "touch tried; echo no disk; exit 7" },
    worker: scripted({ Look: [call("read", { path: "." })], Run: [call("start", { command: "echo mine" })] }),
  });
  const ticket = await app.ticket("Look", NEW);
  expect(existsSync(join(ticket.worktree, "tried"))).toBe(false);
  await app.run("Run", to(ticket));
  expect(lastSeen(app)).toMatch(/mine\n\[Exit code 0.\]\n\[runtime\] Job set-up ended with exit code 7.\nno disk$/);
});

test.each([
  [{ "package-lock.json": "" }, {}, "npm ci"],
  [{ "package-lock.json": "", "pnpm-lock.yaml": "" }, {}, "pnpm install --frozen-lockfile"],
  [{ "uv.lock": "" }, {}, "uv sync --frozen"],
  [{ "uv.lock": "" }, { "superagent.worktree.setUp": "" }, undefined],
  [{ "package.json": "" }, {}, undefined],
])("the set-up for %j with %j is %j", async (files, settings, setUp) => {
  expect((await openWorktree(files, undefined, settings)).setUp).toBe(setUp);
});

test("AGENTS.md and CLAUDE.md are in the system prompt, once each, and those of folders are named", async () => {
  const files = { "AGENTS.md": "\ufeffUse tabs.\r\n", "CLAUDE.md": "Be brief.", "api/AGENTS.md": "No SQL." };
  const app = await startSuperagent({ repo: makeRepository(files) });
  await app.run("Work", NEW);
  expect(app.requests.worker[0].messages[0].content).toMatch(
    /- api\/AGENTS.md: in api\/\n[^]*\nUse tabs.\n[^]*\nBe brief.$/,
  );
  const { briefing } = await openWorktree({ "AGENTS.md": "Same.", "CLAUDE.md": "Same.\n" });
  expect(briefing.match(/Same/g)).toHaveLength(1);
});

test.skipIf(process.platform === "win32")(
  "instructions that are a link out of the repository are not read",
  async () => {
    const [repo, outside] = [makeRepository(), scratchFolder()];
    writeFiles(outside, { key: "planted" });
    symlinkSync(join(outside, "key"), join(repo, "AGENTS.md"));
    writeFiles(repo, { ".git/info/exclude": "CLAUDE.md\n" });
    symlinkSync(join(outside, "key"), join(repo, "CLAUDE.md"));
    const { briefing, warnings } = await openWorktree(undefined, repo);
    expect(briefing).toMatch(/holds: AGENTS.md README.md\n.*installing.$/);
    expect(warnings).toEqual(["CLAUDE", "AGENTS"].map((name) => expect.stringContaining(`not given ${name}.md`)));
  },
);

test("other tools' rules are included or listed, also if git ignores them, and none of those is committed", async () => {
  const repo = makeRepository({
    ".gitignore": "AGENTS.md\n.claude/\nnode_modules/\n",
    ".github/copilot-instructions.md": "Copilot rule.",
    ".github/instructions/sql.instructions.md": "---\napplyTo: '**/*.sql'\n---\nUnseen.",
    ".cursor/rules/all.mdc": "---\r\nglobs:\r\nalwaysApply: true\r\n---\r\nCursor rule.",
    ".cursor/rules/ts.mdc": "---\ndescription: Types\nglobs: *.ts\nalwaysApply: false\n---\nUnseen.",
    "GEMINI.md": Buffer.from("Unseen.", "utf16le"),
  });
  writeFiles(repo, {
    "AGENTS.md": "Private rule.",
    ".claude/CLAUDE.md": "Claude rule.",
    ".claude/settings.local.json": "{}",
    ".claude/skills/pdf/SKILL.md": "---\nname: pdf\ndescription: >\n  Fills in\n  forms.\n---\nUnseen.",
    ".claude/skills/pdf/fill.py": "pass",
    "node_modules/x/AGENTS.md": "Unseen.",
  });
  const tree = await openWorktree(undefined, repo);
  expect(tree.briefing.match(/\w+(?= rule\.)/g).sort()).toEqual(["Claude", "Copilot", "Cursor", "Private"]);
  expect(tree.briefing.match(/^- .*|Unseen/gm)).toEqual([
    "- .cursor/rules/ts.mdc: for files that match *.ts. Types",
    "- .github/instructions/sql.instructions.md: for files that match **/*.sql",
    "- .claude/skills/pdf/SKILL.md: a skill. Fills in forms.",
  ]);
  expect(tree.warnings).toEqual([expect.stringContaining("not given GEMINI.md")]);
  expect(readText(tree.path, ".claude/skills/pdf/fill.py")).toBe("pass");
  expect(existsSync(join(tree.path, ".claude/settings.local.json"))).toBe(false);
  await tree.run("write", { path: ".gitignore", content: "" });
  expect((await tree.commit()).files).toMatchObject([{ path: ".gitignore", change: "modified" }]);

  const confined = await openDevice(makeRepository({ ".gitignore": "AGENTS.md" }), { "superagent.sandbox.mode": "on" });
  writeFiles(confined.checkout.root, { "AGENTS.md": "Private rule." });
  expect((await confined.prepare(TICKET, null, never, true)).briefing).not.toContain("Private");
});

test.skipIf(process.platform === "win32")("included links lead to the worktree's own files", async () => {
  const [repo, outside] = [makeRepository({ ".gitignore": "deps/\n*.local\n", "ui/a.txt": "old" }), scratchFolder()];
  writeFiles(repo, { "env.local": "ignored" });
  writeFiles(outside, { key: "outside" });
  mkdirSync(join(repo, "deps"));
  const links = { ui: "../ui", whole: join(repo, "ui"), top: "..", env: "../env.local", key: join(outside, "key") };
  for (const [name, target] of Object.entries({ ...links, built: "../dist" }))
    symlinkSync(target, join(repo, "deps", name));
  const tree = await openWorktree(undefined, repo, { "superagent.worktree.include": ["deps"] });
  await tree.run("write", { path: "ui/a.txt", content: "new" });
  const texts = ["ui/a.txt", "whole/a.txt", "top/ui/a.txt", "env", "key"].map((path) =>
    readText(tree.path, "deps", path),
  );
  expect(texts).toEqual(["new", "new", "new", "ignored", "outside"]);
  expect([readlinkSync(join(tree.path, "deps/built")), lstatSync(join(tree.path, "deps/key")).isFile()]).toEqual([
    "../dist",
    true,
  ]);
  expect((await tree.commit()).files).toMatchObject([{ path: "ui/a.txt", change: "modified" }]);
});
