import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { commandLine } from "../support/cli";
import { GREETING, HELLO } from "../support/endpoint";
import { checkoutState, readText, scratchFolder } from "../support/repository";

const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => name.startsWith("SUPERAGENT_")));

// A weak model may fail the task. What must hold for any model is that the runtime ends cleanly and says why.
test.each([
  ["through the Router", []],
  ["straight to a Worker", ["--new"]],
])("the hello.txt request ends cleanly on a real model, %s", async (_route, flags) => {
  const cli = commandLine({ env: { SUPERAGENT_SANDBOX: "on", ...env, SUPERAGENT_HOME: scratchFolder() } });
  const doctor = await cli.run(["doctor"]);
  expect(doctor.code, doctor.stdout).toBe(0);

  const before = checkoutState(cli.repo);
  const { code, stdout, stderr } = await cli.run(["run", ...flags, HELLO]);
  const [ticket] = await cli.json("tickets");
  const file = ticket && join(ticket.worktree, "hello.txt");
  const solved = file && existsSync(file) && readText(file).trimEnd() === GREETING;
  console.log(`${stderr}${stdout}Exit code ${code}. The model ${solved ? "solved" : "did not solve"} the task.`);

  const [trigger] = await cli.json("triggers");
  const expected = {
    done: [0, /Ticket \w+ is done/],
    failed: [1, /Ticket \w+ failed\. \S/],
    waiting: [3, /Answer with/],
    held: [3, /Place it with/],
    evaluated: [0, /No work was started: \S/],
  }[ticket?.status ?? trigger.status];
  expect([code, stderr + stdout]).toEqual([expected?.[0], expect.stringMatching(expected?.[1] ?? /^$/)]);
  expect(checkoutState(cli.repo)).toEqual(before);
});
