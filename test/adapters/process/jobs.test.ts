import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { openWorktree, TICKET } from "../../support/device";
import { isAlive, pidsIn, sleeper, waitFor } from "../../support/processes";
import { scratchFolder, writeFiles } from "../../support/repository";

test("a command gives both of its outputs and its exit code", async () => {
  const worktree = await openWorktree();
  expect(await worktree.command("cat README.md; echo oh >&2; exit 3")).toMatchObject({
    outcome: "error",
    text: "# Shop\noh\n[Exit code 3.]",
  });
});

test("a command returns when its shell exits, and what it left behind lives until the ticket ends", async () => {
  const pids = join(scratchFolder(), "pids");
  const worktree = await openWorktree();
  expect((await worktree.command(`${sleeper(pids)} & echo up`)).text).toBe("up\n[Exit code 0.]");
  await expect.poll(() => pidsIn(pids).map(isAlive)).toEqual([true]);
  await worktree.device.endJobs(TICKET);
  expect(pidsIn(pids).map(isAlive)).toEqual([false]);
});

test.each([
  ["an editor", "git -c user.name=a -c user.email=a@example.com commit --allow-empty", "error"],
  ["a pager", "git --paginate log", "ok"],
  ["a password prompt", "read -r password </dev/tty", "error"],
  ["standard input", "cat", "ok"],
])("a command that waits for %s ends at once", async (_name, command, outcome) => {
  expect(await (await openWorktree()).command(command)).toMatchObject({ outcome });
});

test("commands inherit no secrets", async () => {
  for (const name of ["SUPERAGENT_API_KEY", "GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY"])
    vi.stubEnv(name, "planted-secret");
  onTestFinished(() => vi.unstubAllEnvs());
  const { text } = await (await openWorktree()).command("env");
  expect(text).toContain("PATH=");
  expect(text).not.toContain("planted-secret");
});

test.each([
  ["a loop that starts children", (pids) => `trap '' TERM; while true; do ${sleeper(pids)} & sleep 0.2; done`],
  ...(process.platform === "linux"
    ? [
        [
          "children in process groups of their own",
          (pids) => `set -m; ${sleeper(pids)} & timeout 100 ${sleeper(pids)}; true`,
        ],
      ]
    : []),
])("stopping %s ends the whole tree", async (_name, command) => {
  const pids = join(scratchFolder(), "pids");
  const worktree = await openWorktree();
  const job = await worktree.start(command(pids));
  await expect.poll(() => pidsIn(pids).length).toBeGreaterThanOrEqual(2);
  await worktree.run("stop", { job, offset: 0 });
  expect(pidsIn(pids).filter(isAlive)).toEqual([]);
});

test("each read of a job gives only new output, and waits for a character that is half written", async () => {
  const worktree = await openWorktree();
  const job = await worktree.start(`printf 'one \\360\\237'; ${waitFor("go")}; printf '\\230\\200 two'`);
  await expect
    .poll(async () => (await worktree.run("look", { job, offset: 0 })).text)
    .toBe("one\n[Still running as job j1.]");
  const { offset } = (await worktree.run("look", { job, offset: 0 })).job;
  writeFiles(worktree.path, { go: "" });
  await worktree.device.waitForJobEnd(TICKET, job);
  expect((await worktree.run("look", { job, offset })).text).toBe("😀 two\n[Exit code 0.]");
});

test("long output comes as head and tail in whole characters, with a pointer to the rest", async () => {
  const worktree = await openWorktree();
  const { text } = await worktree.command(`node -e "console.log('first' + '😀'.repeat(200000) + 'last!')"`);
  expect(text).toMatch(
    /^first😀+\n\[About [\d,]+ bytes are cut here. All the output is in .*j1.log\]\n😀+last!\n\[Exit code 0.\]$/u,
  );
  expect(text.length).toBeLessThan(11_000);
});

test("colours and progress bars are left as a terminal would leave them", async () => {
  const { text } = await (await openWorktree()).command("printf '10%%\\r\\033[32m100%%\\033[0m\\r\\n'");
  expect(text).toBe("100%\n[Exit code 0.]");
});

test.skipIf(process.platform === "win32")("a script can write to /dev/stderr", async () => {
  expect((await (await openWorktree()).command("echo a; echo b > /dev/stderr; echo c")).text).toBe(
    "a\nb\nc\n[Exit code 0.]",
  );
});
