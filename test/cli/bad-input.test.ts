import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CLI, commandLine } from "../support/cli";
import { scratchFolder, writeFiles } from "../support/repository";

const usageError = (pattern) => ({ code: 2, stdout: "", stderr: expect.stringMatching(pattern) });

test.each([
  ["an empty message", ["send", " \n"], {}, /The message is empty. Say what/],
  [
    "an over-long message",
    ["send", "-"],
    { input: "x".repeat(5_000_000) },
    /longer than 100,000 characters. Put the long part in a file/,
  ],
  ["input that is not UTF-8", ["send", "-"], { input: Buffer.from([0xc4, 0xe3, 0xba]) }, /not UTF-8/],
  [
    "a message to an unknown ticket",
    ["send", "--ticket", "beef", "Hi"],
    {},
    /No ticket has an id that starts with "beef". Look it up/,
  ],
  ["a stop of an unknown ticket", ["stop", "beef"], {}, /No ticket has an id/],
  ["both --new and --ticket", ["send", "--new", "--ticket", "a", "Hi"], {}, /cannot be used with/],
  ["a request that is not quoted", ["run", "fix", "it"], {}, /too many arguments/],
  ["an unknown command", ["tikets"], {}, /Did you mean tickets/],
  ["a folder that is not there", ["send", "Hi", "--repo", "nowhere"], {}, /nowhere is not a folder/],
  ["a settings file that is not there", ["send", "Hi", "--config", "none.json"], {}, /settings file cannot be read/],
  ["a broken variable", ["send", "Hi"], { env: { SUPERAGENT_MAX_WORKERS: "0" } }, /SUPERAGENT_MAX_WORKERS is wrong/],
  ["no git", ["send", "Hi"], { env: { PATH: "nowhere" } }, /needs git.*Install it/],
])("%s is refused with its cause, and stores nothing", async (_name, args, options, pattern) => {
  const cli = commandLine();
  expect(await cli.run(args, options)).toEqual(usageError(pattern));
  expect(await cli.json("triggers")).toEqual([]);
});

test("the cluster's commands have help without its package, and otherwise say how to install it", async () => {
  const cli = commandLine({ env: { PATH: "nowhere" } });
  expect(await cli.run(["loop", "--help"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("SUPERAGENT_HUB"),
  });
  expect(await cli.run(["token", "add", "--help"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("--role"),
  });
  expect(await cli.run(["loop"])).toEqual(usageError(/npm install --global/));
});

test("a broken settings file is refused with its line", async () => {
  const folder = scratchFolder();
  writeFiles(folder, { "settings.json": '{\n  "superagent.maxWorkers": 2\n  "superagent.passThrough": true\n}' });
  expect(await commandLine().run(["tickets", "--config", join(folder, "settings.json")])).toEqual(
    usageError(/settings.json, line 3: CommaExpected/),
  );
});

test("a store from a newer version is refused, and left as it is", async () => {
  const cli = commandLine();
  await cli.json("send", "Kept");
  const journal = join(cli.store(), "journal", "000000000000.log");
  writeFileSync(journal, "a format that we do not know", { flag: "a" });
  const before = readFileSync(journal);
  writeFiles(cli.store(), { "store.json": '{"version": 3}' });
  expect(await cli.run(["send", "More"])).toEqual(
    usageError(/written by a newer Superagent \(format 3; this one reads 2\). Update/),
  );
  expect(readFileSync(journal)).toEqual(before);
});

test.skipIf(process.platform === "win32")(
  "on a full disk a message is refused, and the store can still be read",
  async () => {
    const cli = commandLine();
    await cli.json("send", "Before");
    // A limit on the size of files makes the kernel cut a write short, as a full disk does.
    const full = { program: ["sh", "-c", 'trap "" XFSZ; ulimit -f 8; exec "$@"', "sh", process.execPath, CLI] };
    expect(await cli.run(["send", "x".repeat(20_000)], full)).toEqual(
      usageError(/is full, so this was not saved. Free some space/),
    );
    expect((await cli.run(["triggers"], full)).stdout).toContain("Before");
    await cli.json("send", "After");
    expect((await cli.json("triggers")).map(({ text }) => text)).toEqual(["Before", "After"]);
  },
);
