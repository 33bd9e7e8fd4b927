import { expect, test } from "vitest";
import { commandLineWithModel } from "../support/cli";
import { decide, finish } from "../support/endpoint";

test("place --only overrules one ticket of a message, and says what has become of it", async () => {
  const cli = await commandLineWithModel({
    router: () => decide(...["One", "Two"].map((title) => ({ trigger: "T1", action: "accept", title }))),
    worker: () => finish("Done."),
  });
  await cli.run(["run", "One and two"]);
  const [, { id }] = await cli.json("tickets");
  expect(await cli.json("place", "T1", "--ignore", "--only", id)).toEqual({
    trigger: "T1",
    status: "evaluated",
    tickets: [{ id, status: "stopped" }],
  });
  expect((await cli.json("evaluations")).map(({ action }) => action)).toEqual(["accept", "ignore"]);
});
