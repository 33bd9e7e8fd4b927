import { expect, test } from "vitest";
import { commandLineWithModel } from "../support/cli";
import { calls, finish, scripted, verdict, write } from "../support/endpoint";

test("a result is read from the terminal: its first screen, its verdict, and then only what is new", async () => {
  const finding = { path: "door.txt", line: 1, severity: "high", text: "Too red.\nLook at first\u001b[2J" };
  const cli = await commandLineWithModel({
    worker: scripted({
      Red: [
        calls(["write", { path: "door.txt", content: "red\n" }], ["write", { path: "yarn.lock", content: "a\n" }]),
        finish("It is red."),
      ],
      Gloss: [write("gloss.txt", "gloss\n"), finish("It shines.")],
    }),
    verdict: () => verdict("escalate", "Is red allowed?", finding),
  });
  expect((await cli.run(["run", "--new", "Red"])).stdout).toContain(
    "Reviewer asks you to decide: Is red allowed?\n  high: door.txt:1: Too red.",
  );
  const [{ id, evidence, review }] = await cli.json("tickets");
  expect(review).toMatchObject({ verdict: "escalate" });
  expect((await cli.run(["show", id])).stdout).toBe(`Request
  Red
Changes: 1 file · +1 −0
  It is red.
  added     door.txt  +1 −0
  1 generated file: yarn.lock
Risks
  It changes dependencies:
    yarn.lock
Evidence on ${evidence.commit.slice(0, 8)}
  unchecked
Review
  Reviewer asks you to decide: Is red allowed?
    high: door.txt:1: Too red. Look at first [2J
Look at first
  door.txt:1 (the worst finding)
`);

  await cli.json("run", "--ticket", id, "Gloss");
  const { since, patch } = await cli.json("diff", id, "--since-seen");
  expect([since, patch.match(/^\+\+\+ .*/gm)]).toEqual([evidence.commit, ["+++ b/gloss.txt"]]);
  expect(await cli.json("show", id)).toMatchObject({
    size: { files: 2 },
    sinceSeen: { files: [{ path: "gloss.txt" }] },
  });
});
