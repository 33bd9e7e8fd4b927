import { join, resolve } from "node:path";
import { onTestFinished } from "vitest";
import { systemClock } from "../../src/adapters/clock";
import { LocalDevice } from "../../src/adapters/device/local-device";
import { createFileBlobs } from "../../src/adapters/disk/file-blobs";
import { findCheckout } from "../../src/adapters/git/checkout";
import { McpToolbox } from "../../src/adapters/mcp/toolbox";
import { buildConfiguration } from "../../src/config/configuration";
import { Settings } from "../../src/config/settings";
import { createPictureSaver } from "../../src/core/tickets/save-picture";
import { verifyCommit } from "../../src/core/verification/verify";
import { verifyBatch } from "../../src/core/verification/verify-batch";
import { makeRepository, scratchFolder } from "./repository";

export const TICKET = "0123456789ab";
export const never = new AbortController().signal;

export async function openDevice(repo, values = {}, deps = {}) {
  const { device, languageClient } = buildConfiguration(
    Settings.parse({ "superagent.sandbox.mode": "off", "superagent.machine.maxBuilds": 50, ...values }),
  );
  const toolbox = new McpToolbox(() => ({}));
  const store = join(scratchFolder(), "store");
  const allDeps = {
    settings: () => device,
    programs: resolve("dist"),
    languageClient,
    toolbox,
    clock: systemClock,
    savePicture: createPictureSaver(createFileBlobs(join(store, "attachments"))),
    verify: verifyCommit,
    verifyBatch,
    ...deps,
  };
  return new LocalDevice(await findCheckout(repo), store, allDeps);
}

/** One ticket's worktree on the real device. */
export async function openWorktree(files, repo = makeRepository(files), settings = {}, deps = {}) {
  const device = await openDevice(repo, settings, deps);
  const { worktree, ...preparation } = await device.prepare(TICKET, null, never);
  onTestFinished(() => device.endJobs(TICKET));
  let jobs = 0;
  const run = (op, parameters) => device.run(TICKET, { op, call: "c1", approvals: [], ...parameters }, never);
  const start = async (command) => (await run("start", { job: `j${++jobs}`, command })).job;
  return {
    ...worktree,
    repo,
    device,
    ...preparation,
    run,
    start,
    commit: () => run("commit", { message: "Work" }),
    async command(command) {
      const job = await start(command);
      await device.waitForJobEnd(TICKET, job);
      return run("look", { job, offset: 0 });
    },
  };
}
