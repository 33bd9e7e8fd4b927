import { chmodSync, existsSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { openWorktree } from "../../support/device";
import { commitFiles, git, makeRepository, readText, scratchFolder, writeFiles } from "../../support/repository";

const onWindows = process.platform === "win32";

async function edited(content, change) {
  const worktree = await openWorktree({ "a.txt": content });
  const result = await worktree.run("edit", { path: "a.txt", ...change });
  return { ...result, bytes: readFileSync(join(worktree.path, "a.txt")) };
}

describe("edit", () => {
  test.each([
    ["dollar signs are plain text", "x y", { old: "x", new: "cost: $& and $$5" }, "cost: $& and $$5 y"],
    ["also with all", "x x", { old: "x", new: "$& $$5", all: true }, "$& $$5 $& $$5"],
    [
      "LF text matches a CRLF file, which stays CRLF",
      "a\r\nb\r\nc\r\n",
      { old: "a\nb", new: "1\n2\n3" },
      "1\r\n2\r\n3\r\nc\r\n",
    ],
    ["new lines on the last line of a CRLF file", "a\r\nb", { old: "b", new: "b\nc" }, "a\r\nb\r\nc"],
    ["mixed line endings stay as they are", "a\r\nb\nc\r\n", { old: "b", new: "B" }, "a\r\nB\nc\r\n"],
    ["a BOM and Chinese punctuation stay", "\ufeff“你好”，old。", { old: "old", new: "new" }, "\ufeff“你好”，new。"],
  ])("%s", async (_name, content, change, expected) => {
    expect((await edited(content, change)).bytes.toString()).toBe(expected);
  });

  test.each([
    ["GBK", Buffer.from([0xc4, 0xe3, 0xba, 0xc3, 0x20, 0x78]), "is not UTF-8"],
    ["Latin-1", Buffer.from("café x", "latin1"), "is not UTF-8"],
    ["two matches", Buffer.from("x x"), "occurs 2 times"],
    ["no match", Buffer.from("y"), "does not occur"],
  ])("a file with %s is refused and left alone", async (_name, content, cause) => {
    expect(await edited(content, { old: "x", new: "z" })).toMatchObject({
      outcome: "error",
      text: expect.stringContaining(cause),
      bytes: content,
    });
  });

  test("every byte outside the match stays", async () => {
    const worktree = await openWorktree();
    const text = fc
      .array(fc.constantFrom("a", " ", "\n", "\r\n", "\t", "，", "😀", "$1", "\ufeff"))
      .map((parts) => parts.join(""));
    await fc.assert(
      fc.asyncProperty(text, text, async (before, after) => {
        writeFiles(worktree.path, { "a.txt": `${before}OLD${after}` });
        await worktree.run("edit", { path: "a.txt", old: "OLD", new: "NEW" });
        expect(readText(worktree.path, "a.txt")).toBe(`${before}NEW${after}`);
      }),
    );
  });

  test.skipIf(onWindows)("a script stays executable", async () => {
    const worktree = await openWorktree({ "run.sh": "echo a" });
    chmodSync(join(worktree.path, "run.sh"), 0o755);
    await worktree.run("edit", { path: "run.sh", old: "a", new: "b" });
    expect(statSync(join(worktree.path, "run.sh")).mode & 0o777).toBe(0o755);
  });
});

describe("write", () => {
  test.each([
    ["a BOM and CRLF", "\ufeffa\r\nb\r\n", "a\nnew\nb\n", "\ufeffa\r\nnew\r\nb\r\n"],
    ["each line's own ending", "a\nb\r\nc\n", "a\nb\nnew\nc\nend", "a\nb\r\nnew\r\nc\nend"],
    ["the endings and the BOM that are given", "\ufeffa\r\n", "\ufeffa\r\nb\n", "\ufeffa\r\nb\n"],
  ])("keeps %s", async (_name, before, content, after) => {
    const worktree = await openWorktree({ "a.txt": before });
    await worktree.run("write", { path: "a.txt", content });
    expect(readText(worktree.path, "a.txt")).toBe(after);
  });

  test("refuses to put back what read could not show whole", async () => {
    const files = {
      "latin.txt": Buffer.from("café", "latin1"),
      "wide.txt": Buffer.from("wide", "utf16le"),
      "long.txt": Buffer.from("x".repeat(3000)),
    };
    const worktree = await openWorktree(files);
    for (const [path, bytes] of Object.entries(files)) {
      const { text: content } = await worktree.run("read", { path });
      const { text } = await worktree.run("write", { path, content });
      expect([text, readFileSync(join(worktree.path, path))]).toEqual([
        expect.stringMatching(/not UTF-8|cut short/),
        bytes,
      ]);
    }
  });

  test("says when git ignores the file", async () => {
    const worktree = await openWorktree({ "tracked.log": "", "app/.gitignore": "/built\n!kept.log\n" });
    const own = scratchFolder();
    writeFiles(own, { ignore: "*.own\n" });
    git(worktree.repo, "config", "core.excludesFile", join(own, "ignore"));
    writeFiles(worktree.repo, { ".git/info/exclude": "*.local\n" });
    const write = async (path, content = "") => (await worktree.run("write", { path, content })).text;
    expect(await write("out/a.txt")).toBe("Wrote 0 bytes to out/a.txt.");
    await write(".gitignore", "out/\n*.log\n");
    for (const path of ["out/a.txt", "app/a.log", "app/built/a.txt", "a.local", "app/a.own"])
      expect(await write(path)).toContain("Git ignores this file");
    for (const path of ["a.txt", "built/a.txt", "app/kept.log", "tracked.log"])
      expect(await write(path)).toBe(`Wrote 0 bytes to ${path}.`);
  });
});

describe("read", () => {
  test("a long file comes in pages that say how to go on", async () => {
    const worktree = await openWorktree({
      "a.txt": Array.from({ length: 2500 }, (_, n) => `line ${n + 1}\r\n`).join(""),
    });
    expect((await worktree.run("read", { path: "a.txt" })).text).toMatch(
      /line 2000\n\[Lines 1 to 2000 of 2500. Go on with offset 2001.\]$/,
    );
    expect((await worktree.run("read", { path: "a.txt", offset: 2500 })).text).toBe(
      "line 2500\n[Lines 2500 to 2500 of 2500.]",
    );
  });

  test("it lists folders, cuts long lines at a whole character, and names what it cannot show", async () => {
    const worktree = await openWorktree({ "src/long.txt": "😀".repeat(5000), "logo.png": Buffer.from([137, 0, 1]) });
    expect((await worktree.run("read", { path: "." })).text).toBe("logo.png\nsrc/");
    expect((await worktree.run("read", { path: "src/long.txt" })).text).toMatch(
      /^😀{999}… \[cut: this line has 10,000 characters\]$/u,
    );
    expect((await worktree.run("read", { path: "logo.png" })).text).toContain("is binary");
    expect(await worktree.run("read", { path: "nope" })).toMatchObject({
      outcome: "error",
      text: "nope does not exist.",
    });
  });
});

describe("search", () => {
  test("it finds new files, skips ignored ones, and takes the globs that models write", async () => {
    const worktree = await openWorktree({
      ".gitignore": "out/\n",
      "src/a.ts": "let n = 42;\n",
      "src/b.css": "top: 42px\n",
    });
    writeFiles(worktree.path, { "说明 文档.md": "答案 42\n", "out/a.js": "42\n" });
    const found = async (glob, pattern = "\\d{2}") => (await worktree.run("search", { pattern, glob })).text;
    expect(await found()).toBe("src/a.ts:1: let n = 42;\nsrc/b.css:1: top: 42px\n说明 文档.md:1: 答案 42");
    expect(await found("*.{ts,tsx}")).toBe("src/a.ts:1: let n = 42;");
    for (const glob of ["src", "src/", "src/**"]) expect((await found(glob)).split("\n")).toHaveLength(2);
    expect(await found(undefined, "答[案题]")).toBe("说明 文档.md:1: 答案 42");
    expect(await found(undefined, "--output=x")).toBe("No line matches.");
    expect(await worktree.run("search", { pattern: "(" })).toMatchObject({
      outcome: "error",
      text: expect.stringContaining("parenthesis"),
    });
  });

  test("it finds a committed file that .gitignore names, and says what it has left out", async () => {
    const repo = makeRepository({
      "kept.log": "word\n",
      "wide.txt": Buffer.from("\ufeffword\n", "utf16le"),
      "lock.json": "word\n",
      "logo.png": Buffer.from([0, 10, 255, 254]),
      ".gitattributes": "lock.json -diff\n",
    });
    commitFiles(repo, { ".gitignore": "*.log\nout/\n" });
    const worktree = await openWorktree(undefined, repo);
    writeFiles(worktree.path, { "out/a.js": "word\n" });
    expect((await worktree.run("search", { pattern: "word" })).text.split("\n")).toEqual([
      "kept.log:1: word",
      expect.stringMatching(/binary: lock.json]$/),
      expect.stringMatching(/UTF-16.*: wide.txt]$/),
    ]);
    expect((await worktree.run("search", { pattern: "word", glob: "*.js" })).text).toMatch(/ignores them: out\/a.js]$/);
  });

  test("a 70,000-character line and a 95 MB log give bounded output that says what was cut", async () => {
    const worktree = await openWorktree({ "min.js": `${"😀".repeat(17_500)}needle${"😀".repeat(17_500)}` });
    const line = (await worktree.run("search", { pattern: "needle" })).text;
    expect(line).toMatch(/^min.js:1: 😀+needle😀+ \[cut from a line of 70,006 characters\]$/u);
    expect(line.length).toBeLessThan(400);
    writeFileSync(join(worktree.path, "big.log"), Buffer.alloc(95_000_000, "an error happened\n"));
    const { text } = await worktree.run("search", { pattern: "error" });
    expect(text).toContain("[Cut after 100 lines");
    expect(text.length).toBeLessThan(5000);
  });
});

test.skipIf(onWindows)("file tools stay inside the worktree, by path and by link", async () => {
  const outside = scratchFolder();
  writeFiles(outside, { "secret.txt": "secret" });
  const worktree = await openWorktree();
  symlinkSync(outside, join(worktree.path, "link"));
  symlinkSync(join(outside, "new.txt"), join(worktree.path, "dangling"));
  for (const path of ["../x.txt", join(outside, "new.txt"), "link/new.txt", "dangling", ".git", "sub/.git/config"]) {
    expect(await worktree.run("write", { path, content: "x" }), path).toMatchObject({ outcome: "error" });
  }
  expect((await worktree.run("read", { path: "link/secret.txt" })).text).toContain("outside your worktree");
  expect(existsSync(join(outside, "new.txt"))).toBe(false);
  expect(await worktree.run("write", { path: "..a/b/c.txt", content: "x" })).toMatchObject({ outcome: "ok" });
});
