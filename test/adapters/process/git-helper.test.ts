import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { GitHelper } from "../../../src/adapters/git/git-helper";
import { makeRepository, readText } from "../../support/repository";

test("git's helper passes on bytes, failures and aborts, outlasts Ctrl+C, and is replaced if it dies", async () => {
  const folder = makeRepository();
  const helper = new GitHelper(resolve("dist/git-helper.js"));
  const env = { PATH: process.env.PATH };
  const run = (args, { input, config = [], ...controls } = {}) =>
    helper.run({ folder, args, config, env, input }, controls);

  const bytes = Buffer.from([0, 255, 10, 128]);
  const { output } = await run(["hash-object", "-w", "--stdin"], { input: bytes });
  const chunks = [];
  await run(["cat-file", "blob", output.trim()], { onOutput: (chunk) => chunks.push(chunk) });
  expect(Buffer.concat(chunks)).toEqual(bytes);
  expect((await run(["show", "nothing"])).failure).toEqual({ exitCode: 128, stderr: expect.stringMatching(/nothing/) });

  // The alias notes the id of git's parent, and then waits for as long as that parent and git live.
  const wait = async (file, signal) => {
    const script = `id=$(ps -o ppid= -p $PPID); echo $id >id; mv id ${file}; while kill -0 $PPID && kill -0 $id; do sleep 0.1; done`;
    const ended = run(["wait"], { config: [`alias.wait=!${script}`], signal });
    await expect.poll(() => existsSync(join(folder, file))).toBe(true);
    return { ended, parent: Number(readText(join(folder, file))) };
  };
  const abort = new AbortController();
  const first = await wait("first", abort.signal);
  abort.abort();
  expect(await first.ended).toMatchObject({ output: "" });

  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.kill(first.parent, signal);
  const second = await wait("second");
  expect(second.parent).toBe(first.parent);
  expect(second.parent).not.toBe(process.pid);
  process.kill(second.parent, "SIGKILL");
  await expect(second.ended).rejects.toThrow("The process that runs git ended.");
  expect(await run(["branch", "--show-current"])).toEqual({ output: "main\n", failure: undefined });
});

test("git still runs once the helper's program has been deleted", async () => {
  const folder = makeRepository();
  const command = { folder, args: ["branch", "--show-current"], config: [], env: { PATH: process.env.PATH } };
  expect(await new GitHelper(join(folder, "gone.js")).run(command, {})).toMatchObject({ output: "main\n" });
});
