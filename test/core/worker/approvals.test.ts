import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { getCommandPrefix } from "../../../src/domain/tickets/approval";
import { call, finish, scripted } from "../../support/endpoint";
import { makeRepository, readText } from "../../support/repository";
import { NEW, startSuperagent, to } from "../../support/runtime";

const ASK = { "superagent.sandbox.mode": "ask" };
const running = (...commands) => scripted({ Work: commands.map((command) => call("start", { command })) });

test.each([
  ["allow", ["git log -1", "git log -2", "git status"], 3],
  ["prefix", ["git log -1", "git status"], 0],
  ["ticket", ["git log -1"], 1],
  ["always", ["git log -1"], 0],
])("with no sandbox, choosing %s asks about %j, and %i times in the next ticket", async (choice, expected, later) => {
  const app = await startSuperagent({ settings: ASK, worker: running("git log -1", "git log -2", "git status") });
  const asked = async () => {
    const commands = [];
    for (let outcome = await app.run("Work", NEW); outcome.need; outcome = await app.choose(outcome, choice))
      commands.push(outcome.need.command);
    return commands;
  };
  expect(await asked()).toEqual(expected);
  await app.restart();
  expect(await asked()).toHaveLength(later);
  expect(
    (await app.results((await app.list("tickets"))[0])).filter((text) => text.endsWith("[Exit code 0.]")),
  ).toHaveLength(3);
});

test.each([
  ["npm test -- --run", "npm test"],
  ["npm test 2>&1", "npm test"],
  ["make", "make"],
  ...[
    "npm test; rm x",
    "npm test && x",
    "npm test | sh",
    "npm test $(x)",
    "npm test `x`",
    "npm test > x",
    "npm test\nx",
    "A=1 npm test",
    "sh 'x'",
  ].map((command) => [command, undefined]),
])("the prefix of %j is %j", (command, prefix) => expect(getCommandPrefix(command)).toBe(prefix));

test("nothing runs before it is allowed, a denial is told to the Worker, and a late click does nothing", async () => {
  const app = await startSuperagent({ settings: ASK, worker: running("touch a \u202e", "touch b") });
  const first = await app.run("Work", NEW);
  expect(first.need.command).toBe("touch a \\u{202e}");
  await app.restart();
  const second = await app.choose(first, "deny");
  await expect(app.choose(first, "allow")).rejects.toThrow("no longer waits");
  const [ticket] = (await app.run("Use another way", to(second.tickets[0]))).tickets;
  expect(await app.results(ticket)).toEqual([
    expect.stringContaining("did not allow"),
    expect.stringContaining("wrote instead"),
    "Finished.",
  ]);
  expect([await app.needs(), ["a", "b"].filter((name) => existsSync(join(ticket.worktree, name)))]).toEqual([[], []]);
});

test("one lasting approval releases every ticket that waits for it, and can be revoked", async () => {
  const app = await startSuperagent({ settings: ASK, worker: running("git status") });
  await app.run("Work", NEW);
  await app.choose(await app.run("Work", NEW), "prefix");
  await expect.poll(app.statuses).toEqual(["done", "done"]);
  await app.call("revoke", { approval: "prefix:git status" });
  expect((await app.run("Work", NEW)).need.kind).toBe("approval");
});

test.each([
  ["allow", "set-up\ncommand\n"],
  ["deny", "command\n"],
])("the set-up command asks too, and after %s the Worker's own goes on", async (choice, ran) => {
  const app = await startSuperagent({
    repo: makeRepository(),
    settings: { ...ASK, "superagent.worktree.setUp": "echo set-up >> ran" },
    worker: scripted({ Work: [call("start", { command: "echo command >> ran" }), finish("Done.")] }),
  });
  const { tickets } = await app.choose(await app.choose(await app.run("Work", NEW), choice), "allow");
  expect(readText(tickets[0].worktree, "ran")).toBe(ran);
});
