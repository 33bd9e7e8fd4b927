import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, rmSync, writeFileSync } from "node:fs";
import { getPriority } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { start } from "../support/calculator";
import { scripted } from "../support/endpoint";
import { readText, scratchFolder, writeFiles } from "../support/repository";
import { NEW, startSuperagent } from "../support/runtime";
import { openSandbox, processesWith, SANDBOX, setVariables } from "../support/sandbox";

test("a sandbox that fails to start is tried again, by itself and then when a person asks", async () => {
  const folder = scratchFolder();
  const real = execFileSync("which", ["bwrap"], { encoding: "utf8" }).trim();
  const script = `#!/bin/sh
case "$*" in *SUPERAGENT_EXECUTOR*)
  if [ -e ${folder}/down ] || mkdir ${folder}/failed-once 2>/dev/null; then echo 'Too busy' >&2; exit 1; fi
esac
exec ${real} "$@"`;
  writeFiles(folder, { bwrap: script, down: "" });
  chmodSync(join(folder, "bwrap"), 0o755);
  setVariables({ PATH: `${folder}:${process.env.PATH}` });
  const app = await startSuperagent({ settings: SANDBOX, worker: scripted({ Work: [start("echo $HOME")] }) });
  const outcome = await app.run("Work", NEW);
  expect(outcome.need).toMatchObject({ text: expect.stringContaining("Too busy") });
  expect(outcome.need.choices[0]).toEqual({ id: "retry", label: "Try Again" });

  rmSync(join(folder, "down"));
  const [ticket] = (await app.choose(outcome, "retry")).tickets;
  expect([ticket.status, (await app.results(ticket))[0]]).toEqual(["done", expect.stringContaining("/homes/")]);
});

test("the sandbox's library starts neither npm nor `which`, which are slow on a busy machine", async () => {
  const folder = scratchFolder();
  for (const name of ["npm", "which"])
    writeFileSync(join(folder, name), `#!/bin/sh\necho "$*" >> ${folder}/calls`, { mode: 0o755 });
  setVariables({ PATH: `${folder}:${process.env.PATH}` });
  const app = await startSuperagent({ settings: SANDBOX, worker: scripted({ Work: [start("echo $HOME")] }) });
  const [ticket] = (await app.run("Work", NEW)).tickets;
  expect((await app.results(ticket))[0]).toContain("/homes/");
  expect(readText(folder, "calls")).not.toMatch(/root -g|bwrap/);
});

test.runIf(existsSync("/proc/self/autogroup"))(
  "all sessions of a sandbox get a low share, also if they begin at once",
  async () => {
    const sandbox = await openSandbox();
    const waitUntilLow =
      "for pid in $$ $PPID; do until grep -q 'nice 5$' /proc/$pid/autogroup; do sleep 0.1; done; done; nice";
    const results = await Promise.all([1, 2, 3, 4].map(() => sandbox.command(waitUntilLow)));
    expect(results.map(({ text }) => text)).toEqual(Array(4).fill(`${Math.max(5, getPriority())}\n[Exit code 0.]`));
    const [bubblewrap] = processesWith("cmdline", sandbox.path);
    await expect.poll(() => readText(`/proc/${bubblewrap}/autogroup`)).toMatch(/nice 5$/m);
  },
);
