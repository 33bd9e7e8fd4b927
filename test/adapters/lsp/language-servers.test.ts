import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { systemClock } from "../../../src/adapters/clock";
import { MAX_LANGUAGE_SERVERS } from "../../../src/adapters/lsp/server-pool";
import { openWorktree } from "../../support/device";
import { isAlive, pidsIn } from "../../support/processes";
import { scratchFolder } from "../../support/repository";

const project = {
  "tsconfig.json": '{ "compilerOptions": { "strict": true } }',
  "price.ts":
    "// total adds up.\nexport function total(a: number): number {\n  return a;\n}\nexport const old: string = 1;\n",
  "购物 车.ts": 'import { total } from "./price";\nconst 件 = 1, sum = total(2);\n',
};

test("an edit brings back only the errors that it made, and symbols can be looked up", async () => {
  const worktree = await openWorktree(project);
  const text = async (op, parameters) => (await worktree.run(op, parameters)).text;
  expect(await text("edit", { path: "price.ts", old: "return a;", new: '\n  return "a";' })).toBe(
    "Made 1 replacement in price.ts.\n1 new error:\nline 4: Type 'string' is not assignable to type 'number'.",
  );
  expect(await text("edit", { path: "price.ts", old: '"a"', new: "a" })).toBe(
    "Made 1 replacement in price.ts.\n1 error mended, 1 left in the file.",
  );
  expect(await text("write", { path: "new.js", content: "const a = ;" })).toContain("line 1: Expression expected.");
  expect(await text("lookUp", { path: "购物 车.ts", symbol: "total", line: 2, find: "definition" })).toBe(
    "price.ts:2: export function total(a: number): number {",
  );
  expect(await text("lookUp", { path: "price.ts", symbol: "total", find: "references" })).toContain(
    "购物 车.ts:2: const 件 = 1, sum = total(2);",
  );
  expect(await text("lookUp", { path: "price.ts", symbol: "tota", find: "references" })).toBe(
    "tota does not occur in price.ts.",
  );
  expect(await text("lookUp", { path: "a.rb", symbol: "x", find: "references" })).toContain("No language server");
});

test("a package counts as missing only until it is installed", async () => {
  const worktree = await openWorktree(project);
  const use = async (path) => (await worktree.run("write", { path, content: 'export { a } from "greeting";' })).text;
  expect(await use("a.ts")).toMatch(/Cannot find module 'greeting'.*\n\[No packages are installed yet.\]$/);
  await worktree.command(
    "mkdir -p node_modules/greeting; echo 'export const a = 1' > node_modules/greeting/index.d.ts",
  );
  expect(await use("b.ts")).toBe("Wrote 29 bytes to b.ts.");
});

test("a server from the settings starts on demand, stops when it is idle, and starts again", async () => {
  const [pids, idleTimers] = [join(scratchFolder(), "pids"), []];
  const launcher = "fs.appendFileSync(process.argv[1], process.pid + os.EOL); require(process.argv[2])";
  const python = {
    command: ["node", "-e", launcher, pids, resolve("node_modules/pyright/langserver.index.js"), "--stdio"],
    extensions: [".py"],
  };
  const sleep = (ms, signal) =>
    ms === 300_000 ? new Promise((wake) => idleTimers.push(wake)) : systemClock.sleep(ms, signal);
  const files = {
    "price.py": "def total(a: int) -> int:\n    return a\nold: str = 1\n",
    "cart.py": "from price import total\ntotal(1)\n",
  };
  const worktree = await openWorktree(
    files,
    undefined,
    { "superagent.languageServers": { python } },
    { clock: { ...systemClock, sleep } },
  );
  await worktree.run("write", { path: "notes.txt", content: "a" });
  expect(pidsIn(pids)).toEqual([]);
  expect((await worktree.run("edit", { path: "price.py", old: "return a", new: "return b" })).text).toMatch(
    /1 new error:\nline 2: "b" is not defined$/,
  );
  expect(pidsIn(pids).map(isAlive)).toEqual([true]);
  idleTimers.at(-1)();
  await expect.poll(() => pidsIn(pids).map(isAlive)).toEqual([false]);
  expect((await worktree.run("lookUp", { path: "cart.py", symbol: "total", find: "definition" })).text).toBe(
    "price.py:1: def total(a: int) -> int:",
  );
});

test.each([
  ["off", "no-such-program has ended, or is not installed"],
  ["ask", "no sandbox to run it in"],
])("with the sandbox %s, a server that cannot start costs one note and no edit", async (mode, note) => {
  const ruby = { command: ["no-such-program"], extensions: [".rb"] };
  const worktree = await openWorktree(project, undefined, {
    "superagent.sandbox.mode": mode,
    "superagent.languageServers": { ruby },
  });
  expect(await worktree.run("write", { path: "a.rb", content: "a" })).toMatchObject({
    outcome: "ok",
    text: expect.stringContaining(note),
  });
  expect((await worktree.run("write", { path: "a.rb", content: "b" })).text).toBe("Wrote 1 byte to a.rb.");
});

test("tickets share a few servers: an edit takes only one that is long idle, and a look-up waits for any", async () => {
  const folder = scratchFolder();
  const [pids, mayAnswer] = [join(folder, "pids"), join(folder, "answer")];
  const script = `fs.appendFileSync(process.argv[1], process.pid + os.EOL);
    const rpc = require(process.argv[3]).createMessageConnection(process.stdin, process.stdout);
    rpc.onRequest("initialize", () => ({ capabilities: {} }));
    rpc.onRequest("textDocument/definition", () => new Promise((answer) =>
      setInterval(() => fs.existsSync(process.argv[2]) && answer(null), 20)));
    rpc.onNotification("textDocument/didOpen", ({ textDocument: { uri } }) =>
      rpc.sendNotification("textDocument/publishDiagnostics", { uri, diagnostics: [] }));
    rpc.listen();`;
  const jsonRpc = createRequire(import.meta.url).resolve("vscode-jsonrpc/node");
  const ruby = { command: ["node", "-e", script, pids, mayAnswer, jsonRpc], extensions: [".rb"] };
  let nowMs = 0;
  const deps = { clock: { ...systemClock, now: () => nowMs++ } };
  const open = () => openWorktree({ "a.rb": "total" }, undefined, { "superagent.languageServers": { ruby } }, deps);
  const write = async (tree) => (await tree.run("write", { path: "b.rb", content: "b" })).text;
  const lookUp = async (tree) => (await tree.run("lookUp", { path: "a.rb", symbol: "total", find: "definition" })).text;
  const [first, last, ...others] = await Promise.all(Array.from({ length: MAX_LANGUAGE_SERVERS + 1 }, open));
  const alive = () => pidsIn(pids).map(isAlive);
  const [checked, allAlive] = ["Wrote 1 byte to b.rb.", Array(MAX_LANGUAGE_SERVERS).fill(true)];
  for (const tree of [first, ...others]) expect(await write(tree)).toBe(checked);
  expect(await write(last)).toContain("Not checked for errors");
  expect(alive()).toEqual(allAlive);
  nowMs += 120_000;
  expect(await write(last)).toBe(checked);
  await expect.poll(alive).toEqual([false, ...allAlive]);

  const answers = Promise.all([last, ...others, first].map(lookUp));
  writeFileSync(mayAnswer, "");
  expect(new Set(await answers)).toEqual(new Set(["The language server knows no definition of total."]));
  await expect.poll(() => alive().filter(Boolean)).toEqual(allAlive);
});
