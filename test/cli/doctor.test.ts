import { expect, test } from "vitest";
import { commandLineWithModel } from "../support/cli";
import { delta, serve, stream } from "../support/endpoint";

test("doctor warns of each model whose cost is an estimate", async () => {
  const { url } = await serve((_body, response) => stream(response, [delta({ content: "Hello" }, "stop")]));
  const env = { SUPERAGENT_BASE_URL: url, SUPERAGENT_ROUTER_MODEL: "my-own-model" };
  const cli = await commandLineWithModel({}, { env });
  expect((await cli.json("doctor")).find(({ name }) => name === "prices")).toMatchObject({
    warning: true,
    detail: expect.stringMatching(/^deepseek-v4-pro: The cost is an estimate/),
  });
});
