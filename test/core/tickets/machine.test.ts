import { existsSync } from "node:fs";
import { getPriority } from "node:os";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { call, finish, scripted, write } from "../../support/endpoint";
import { waitFor } from "../../support/processes";
import { makeRepository, readText, scratchFolder, writeFiles } from "../../support/repository";
import { NEW, startSuperagent, to } from "../../support/runtime";

const start = (command) => call("start", { command });

test("a check waits for another repository's set-up and says so, until that set-up only sleeps", async () => {
  const [home, flags] = [scratchFolder(), scratchFolder()];
  const setUp = `touch '${flags}/busy'; until [ -e '${flags}/rest' ]; do :; done; sleep 600`;
  const oneBuild = { "superagent.machine.maxBuilds": 1 };
  const first = await startSuperagent({
    home,
    settings: { ...oneBuild, "superagent.worktree.setUp": setUp },
    worker: scripted({ Work: [start("true")] }),
  });
  const second = await startSuperagent({
    home,
    settings: { ...oneBuild, "superagent.verify": "true" },
    worker: scripted({ 修复: [start("nice"), write("a.txt", "a"), finish("好了")] }),
  });
  await first.send("Work", NEW);
  await expect.poll(() => existsSync(join(flags, "busy"))).toBe(true);
  const trigger = await second.send("修复", NEW);
  await expect.poll(async () => (await second.list("tickets"))[0]?.reason).toContain("排队等待构建");
  writeFiles(flags, { rest: "" });
  const [ticket] = (await second.settled(trigger)).tickets;
  expect([ticket.status, ticket.reason, await first.statuses()]).toEqual(["done", null, ["running"]]);
  expect((await second.results(ticket))[0]).toBe(`${Math.max(5, getPriority())}\n[Exit code 0.]`);
});

test("the command that has waited for its set-up goes before the set-ups of later tickets", async () => {
  const folder = scratchFolder();
  const log = join(folder, "log");
  // The nth set-up ends once there is a file named n. It keeps a core busy, since a sleeping command gives up its turn.
  const setUp = `echo "set-up $PWD" >> '${log}'; n=$(grep -c set-up '${log}'); until [ -e '${folder}'/$n ]; do :; done`;
  const app = await startSuperagent({
    settings: { "superagent.machine.maxBuilds": 1, "superagent.worktree.setUp": setUp },
    worker: scripted({ Work: [start(`echo build >> '${log}' || make`), finish("Done.")] }),
  });
  const listWaiting = async () => (await app.list("tickets")).filter(({ reason }) => reason).map(({ id }) => id);
  const tickets = [1, 2, 3].map((number) => app.ticket(`Work ${number}`, NEW));
  await expect.poll(listWaiting).toHaveLength(2);
  writeFiles(folder, { 1: "" });
  await expect.poll(() => readText(log).match(/set-up/g)).toHaveLength(2);
  await expect.poll(listWaiting).toContain(basename(readText(log).split("\n")[0]));
  writeFiles(folder, { 2: "", 3: "" });
  await Promise.all(tickets);
  expect(readText(log).match(/^\S+/gm).slice(0, 3)).toEqual(["set-up", "set-up", "build"]);
});

test("runaway commands are ended and explained, and another ticket's command goes on", async () => {
  const go = join(scratchFolder(), "go");
  const hog = `node -e 'globalThis.kept = Buffer.alloc(2e8, 1); setTimeout(() => {}, 6e5)'`;
  const app = await startSuperagent({
    settings: {
      "superagent.machine.commandMemoryGb": 0.15,
      "superagent.machine.commandProcesses": 15,
      "superagent.machine.commandDiskGb": 0.005,
      "superagent.verify": `test ! -e hog || ${hog}`,
    },
    worker: scripted({
      Memory: [start(hog), finish("No.")],
      Processes: [start("for i in $(seq 20); do env -i setsid sleep 100 & done; wait"), finish("No.")],
      Disk: [
        start("for i in $(seq 200); do head -c 2000000 /dev/zero >> big; sleep 0.2; done"),
        start("rm big"),
        finish("No."),
      ],
      Check: [write("hog", ""), finish("No.")],
      Calm: [call("start", { command: `${waitFor(go)}; echo alive`, wait: 600 }), finish("Yes.")],
    }),
  });
  const calm = app.ticket("Calm", NEW);
  const [check, ...tickets] = await Promise.all(
    ["Check", "Memory", "Processes", "Disk"].map((text) => app.ticket(text, NEW)),
  );
  expect(await Promise.all(tickets.map(async (ticket) => (await app.results(ticket))[0]))).toEqual([
    expect.stringMatching(
      /Exit code 137[^]*MB of memory, and the limit is 150 MB \(superagent.machine.commandMemoryGb/,
    ),
    expect.stringMatching(/Exit code 137[^]*had \d+ processes, and the limit is 15 /),
    expect.stringMatching(/Exit code 137[^]*MB to the disk, and the limit is 5 MB /),
  ]);
  expect([check.evidence.label, JSON.stringify(await app.session(check))]).toEqual([
    "failing",
    expect.stringContaining("the limit is 150 MB"),
  ]);
  const notices = await app.said("notice");
  expect(notices).toHaveLength(4);
  expect(notices.join()).toContain(
    "it started too many processes. The limit is 15 (superagent.machine.commandProcesses).",
  );
  writeFiles(join(go, ".."), { go: "" });
  expect((await app.results(await calm))[0]).toBe("alive\n[Exit code 0.]");
});

test("the oldest resting worktree loses its packages and nothing else, and is set up again when it resumes", async () => {
  const app = await startSuperagent({
    repo: makeRepository({ ".gitignore": "node_modules\nnotes\n*.csv\n", "target/tracked": "" }),
    settings: {
      "superagent.machine.maxRestingWorktrees": 1,
      "superagent.worktree.setUp": "mkdir -p node_modules && echo installed > node_modules/a",
    },
    worker: scripted({
      Work: [
        start("cat node_modules/a; mkdir -p data/target; echo mine | tee notes data/target/a.csv"),
        finish("Done."),
      ],
    }),
  });
  const tickets = [await app.ticket("Work 1", NEW), await app.ticket("Work 2", NEW), await app.ticket("Work 3", NEW)];
  const listInstalled = () => tickets.map(({ worktree }) => existsSync(join(worktree, "node_modules")));
  const [oldest] = tickets;
  expect(listInstalled()).toEqual([false, true, true]);
  const kept = ["notes", "data/target/a.csv", "target/tracked"].map((path) => readText(oldest.worktree, path));
  expect(kept).toEqual(["mine\n", "mine\n", ""]);
  await app.run("Work again", to(oldest));
  expect(listInstalled()).toEqual([true, false, true]);
  expect(JSON.stringify(await app.session(oldest))).toContain("its installed packages and build caches were deleted");
});
