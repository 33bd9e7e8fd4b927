import { dirname } from "node:path";
import { expect, test } from "vitest";
import which from "which";
import { commandLineWithModel } from "../support/cli";
import { call } from "../support/endpoint";
import { writeFiles } from "../support/repository";

test("doctor warns of each model whose cost is an estimate", async () => {
  const confirm = () => ({ ...call("confirm"), usage: {} });
  const cli = await commandLineWithModel({ confirm }, { env: { SUPERAGENT_ROUTER_MODEL: "my-own-model" } });
  expect((await cli.json("doctor")).find(({ name }) => name === "prices")).toMatchObject({
    warning: true,
    detail: expect.stringMatching(/^deepseek-v4-pro: The cost is an estimate/),
  });
});

test("doctor warns of a local server's small window", async () => {
  const cli = await commandLineWithModel({ pages: { "/props": { default_generation_settings: { n_ctx: 4096 } } } });
  expect((await cli.run(["doctor"])).stdout).toMatch(/warn +window .*only 4096 tokens/);
});

test("doctor says how to install a missing agent, and which key an installed one lacks", async () => {
  const cli = await commandLineWithModel({}, { env: { PATH: dirname(which.sync("git")), OPENAI_BASE_URL: "" } });
  const agents = { codex: { command: ["git"] }, opencode: { command: ["git"] }, mine: { command: ["no-such-agent"] } };
  writeFiles(cli.home, { "settings.json": JSON.stringify({ "superagent.agents": agents }) });
  const { code, stdout } = await cli.run(["doctor"]);
  expect([code, ...stdout.match(/^\w+ +agent .*/gm)]).toEqual([
    0,
    expect.stringMatching(/^ok .*claude .*`npm install --global @agentclientprotocol\/claude-agent-acp`/),
    expect.stringMatching(/^warn .*codex needs an API key for OpenAI.* Set OPENAI_API_KEY/),
    expect.stringMatching(/^ok .*opencode is installed, and uses deepseek-v4-pro at 127.0.0.1/),
    expect.stringMatching(/^ok .*gemini .*`npm install --global @google\/gemini-cli`/),
    expect.stringMatching(/^warn .*mine needs the program no-such-agent, which is not on the PATH/),
  ]);
});

test("doctor says why there is no browser", async () => {
  const cli = await commandLineWithModel();
  writeFiles(cli.repo, { "mine.json": JSON.stringify({ "superagent.browser.path": "/no/such/browser" }) });
  expect((await cli.run(["doctor", "--config", "mine.json"])).stdout).toMatch(
    /warn +browser .*\/no\/such\/browser, which is no program.* Workers have no browser/,
  );
});
