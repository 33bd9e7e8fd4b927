import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { commandLine } from "../support/cli";
import { call, finish, HELLO, scripted, startModel } from "../support/endpoint";
import { startAnthropic } from "../support/models/anthropic";
import { filesHolding, readText, writeFiles } from "../support/repository";

const [WORKER_KEY, ROUTER_KEY] = ["worker-0123456789", "router-0123456789"];

test("the Router and the Worker are set up at two providers, and neither key reaches the other, a command or a file", async () => {
  const worker = scripted({
    [HELLO]: [call("start", { command: "env | grep -c _API_KEY; cat keys" }), ({ results }) => finish(results.at(-1))],
  });
  const strong = await startAnthropic({ key: WORKER_KEY, models: ["claude-sonnet-5-5"], worker });
  const cheap = await startModel({ key: ROUTER_KEY, pages: { "/v1/models": { data: [{ id: "small" }] } } });
  const cli = commandLine({ env: { SUPERAGENT_API_KEY: WORKER_KEY, SUPERAGENT_ROUTER_API_KEY: ROUTER_KEY } });
  writeFiles(cli.home, { "settings.json": '{\n  // mine\n  "superagent.maxWorkers": 2\n}\n' });
  writeFiles(cli.repo, { keys: `${WORKER_KEY} ${ROUTER_KEY}` });

  const flags = ["--provider", strong.url, "--api", "anthropic", "--router-provider", cheap.url];
  expect(await cli.json("set-up-model", ...flags)).toMatchObject({
    saved: join(cli.home, "settings.json"),
    keyVariables: ["SUPERAGENT_API_KEY", "SUPERAGENT_ROUTER_API_KEY"],
  });
  expect(readText(join(cli.home, "settings.json"))).toMatch(
    /\/\/ mine[^]*maxWorkers[^]*\$\{SUPERAGENT_ROUTER_API_KEY\}/,
  );
  expect(filesHolding(cli.home, "0123456789")).toEqual([]);

  await cli.json("run", HELLO);
  expect([cheap.requests.router.length, cheap.requests.worker, strong.requests.router]).toEqual([1, [], []]);
  const output = strong.requests.worker.at(-1).messages.at(-1).content;
  expect(output).toMatch(/^0\n\[\w+\] \[\w+\]/m);
});

test.each([
  ["calls no tool", () => ({ text: "Sure." }), "did not call the tool"],
  [
    "fails at the second step",
    ({ role }) => (role === "tool" ? { status: 400, message: "No such role" } : call("confirm")),
    /failed when given the result.*No such role/,
  ],
])("a model that %s is not saved", async (_, confirm, problem) => {
  const { url } = await startModel({ confirm });
  const cli = commandLine();
  const { code, stdout } = await cli.run(["set-up-model", "--provider", url, "--worker", "mine", "--json"]);
  expect([code, JSON.parse(stdout)]).toMatchObject([2, { saved: null, problem: expect.stringMatching(problem) }]);
  expect(existsSync(join(cli.home, "settings.json"))).toBe(false);
});

test("a model that twice answers in text and then calls the tool passes the test", async () => {
  let asked = 0;
  const { url } = await startModel({
    confirm: ({ role }) => (role === "user" && ++asked % 3 === 0 ? call("confirm") : { text: "Confirmed." }),
  });
  const cli = commandLine();
  expect(await cli.json("set-up-model", "--provider", url, "--worker", "mine")).not.toHaveProperty("problem");
  expect(await cli.json("doctor")).toContainEqual(expect.objectContaining({ name: "model", ok: true }));
});

test("the general key does not follow a change to another provider", async () => {
  const { url } = await startModel();
  const cli = commandLine({ env: { SUPERAGENT_API_KEY: WORKER_KEY, OLLAMA_HOST: new URL(url).host } });
  expect(await cli.run(["set-up-model", "--provider", "ollama", "--worker", "mine"])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/SUPERAGENT_API_KEY is set, and would be sent to 127.* Unset it/),
  });
});
