import { expect, test } from "vitest";
import { commandLineWithModel } from "../support/cli";
import { call } from "../support/endpoint";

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
