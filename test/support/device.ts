import { onTestFinished } from "vitest";
import { findCheckout } from "../../src/adapters/device/checkout";
import { LocalDevice } from "../../src/adapters/device/local-device";
import { makeRepository, scratchFolder } from "./repository";

export const TICKET = "0123456789ab";
export const never = new AbortController().signal;

export async function openDevice(repo) {
  return new LocalDevice(await findCheckout(repo), scratchFolder());
}

/** One ticket's worktree on the real device. */
export async function openWorktree(files, repo = makeRepository(files)) {
  const device = await openDevice(repo);
  const { worktree, warnings } = await device.prepare(TICKET, null, never);
  onTestFinished(() => device.endJobs(TICKET));
  let jobs = 0;
  const run = (op, parameters) => device.run(TICKET, { op, call: "c1", ...parameters }, never);
  const start = async (command) => (await run("start", { job: `j${++jobs}`, command })).job;
  return {
    ...worktree,
    repo,
    device,
    warnings,
    run,
    start,
    commit: () => run("commit", { message: "Work" }),
    async command(command) {
      const job = await start(command);
      await device.jobEnd(TICKET, job);
      return run("look", { job, offset: 0 });
    },
  };
}
