import { expect, onTestFinished, test } from "vitest";
import { MAX_IDLE_SANDBOXES } from "../../src/adapters/sandbox/idle-sandboxes";
import { never, openDevice } from "../support/device";
import { makeRepository } from "../support/repository";
import { processesWith, SANDBOX } from "../support/sandbox";

test("only a few empty sandboxes stay open, and a ticket loses nothing with its own", async () => {
  const repo = makeRepository();
  const device = await openDevice(repo, SANDBOX);
  const openTicket = async (name) => {
    const id = name.padEnd(12, "0");
    const { worktree } = await device.prepare(id, null, never);
    onTestFinished(() => device.endJobs(id));
    const run = (op, parameters) => device.run(id, { op, call: "c1", approvals: [], ...parameters }, never);
    const look = async (job) => (await device.waitForJobEnd(id, job), (await run("look", { job, offset: 0 })).text);
    const command = async (job, command) => (await run("start", { job, command }), look(job));
    return { run, look, command, isOpen: () => processesWith("cmdline", worktree.path).length > 0 };
  };
  const [closed, daemon, unread] = [await openTicket("a"), await openTicket("b"), await openTicket("c")];
  await closed.command("j1", "echo 1 > /tmp/a; echo 2 > $TMPDIR/b; echo 3 > ~/c; echo saved");
  await daemon.command("j1", "setsid sleep 600 >/dev/null 2>&1 & echo $! > ~/pid");
  await unread.run("start", { job: "j1", command: "echo unread" });
  expect(closed.isOpen()).toBe(true);

  const others = [];
  for (let index = 0; index < MAX_IDLE_SANDBOXES; index++) others.push(await openTicket(`d${index}`));
  await Promise.all(others.map(({ command }) => command("j1", "true")));
  await expect.poll(closed.isOpen).toBe(false);
  expect([daemon, unread, ...others].filter(({ isOpen }) => !isOpen())).toEqual([]);

  await closed.run("write", { path: "d.txt", content: "4\n" });
  expect([await closed.look("j1"), closed.isOpen()]).toEqual(["saved\n[Exit code 0.]", false]);
  expect(await closed.command("j2", "cat /tmp/a $TMPDIR/b ~/c d.txt")).toBe("1\n2\n3\n4\n[Exit code 0.]");
  expect(await unread.look("j1")).toBe("unread\n[Exit code 0.]");
  expect(await daemon.command("j2", "kill $(cat ~/pid)")).toBe("[Exit code 0.]");
  await expect.poll(() => others.filter(({ isOpen }) => !isOpen())).toHaveLength(3);
});
