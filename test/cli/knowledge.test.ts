import { join } from "node:path";
import { expect, test } from "vitest";
import { parseRoutingCases } from "../../src/client/routing-eval";
import { commandLineWithModel } from "../support/cli";
import { call, decide, scripted } from "../support/endpoint";
import { filesHolding, makeRepository, scratchFolder, writeFiles } from "../support/repository";

test("memory, recall, export and erasure from the command line", async () => {
  const cli = await commandLineWithModel(
    { worker: scripted({ 导出: [call("remember", { text: "Exports are UTF-8." })] }) },
    { repo: makeRepository({ ".superagent/specialists/docs.md": "---\nwhen: The manual.\n---\n" }) },
  );
  const readOutput = async (...args) => (await cli.run(args)).stdout;
  const { id, specialist } = await cli.json("run", "说明导出的乱码", "--specialist", "docs");
  expect(specialist).toBe("docs");
  expect(await readOutput("needs")).toMatch(
    /note: Exports are UTF-8.\n {2}for docs, from Worker[^]*superagent choose N1 allow/,
  );
  await cli.json("choose", "N1", "allow");
  expect(await readOutput("recall", "乱码")).toMatch(new RegExp(`^${id.slice(0, 8)} .*done[^]*Done.`));

  const preview = await cli.run(["erase", id]);
  expect([preview.code, preview.stderr]).toEqual([
    2,
    expect.stringMatching(/1 message[^]*the note: Exports[^]*Add --yes/),
  ]);
  const folder = join(scratchFolder(), "my export");
  expect(await cli.json("export", folder)).toEqual({ folder, tickets: 1, triggers: 1 });
  await cli.json("erase", id, "--yes");
  expect([filesHolding(cli.home, "乱码"), await cli.json("memory"), await cli.json("tickets")]).toEqual([[], [], []]);
  expect(await readOutput("decisions", id)).toMatch(/user +erased/);
});

test("eval scores the model on the built-in cases and the person's corrections, with a confusion table and the cost", async () => {
  const cases = parseRoutingCases();
  let down = false;
  const cli = await commandLineWithModel({
    router({ triggers: [{ id, text }] }) {
      const known = cases.find(({ message }) => message.text === text);
      if (down) return { status: 401, message: "No." };
      if (!known || known.expect[0].action === "stop") return decide({ trigger: id, action: "ignore" });
      const reply = known.reply === "required" ? "Here you are." : undefined;
      return decide(...known.expect.map((choice, index) => ({ trigger: id, title: String(index), reply, ...choice })));
    },
  });
  await cli.run(["run", "TODO the footer"]);
  await cli.json("place", "T1", "--new");
  const { stdout } = await cli.run(["eval"]);
  const stops = cases.filter(({ expect: [{ action }] }) => action === "stop").length;
  const asked = cli.requests.router.length - 2;
  expect(stdout).toContain(`Built-in cases (model-labelled): ${asked - stops} of ${asked} right`);
  expect(stdout).toMatch(new RegExp(`^stop +· +· +· +· +${stops} +· +·$`, "m"));
  expect(stdout).toMatch(
    /T1: TODO the footer\n {2}expected accept\n {2}decided {2}ignore[^]*evaluations: 0 of 1 right/,
  );
  expect(stdout).toContain(`not counted: ${60 - asked}\nCost: ${asked + 1} calls`);

  const mine = {
    id: "mine",
    message: { from: "a", place: "b", thread: "c", text: "Hi" },
    expect: [{ action: "ignore" }],
  };
  writeFiles(cli.repo, { "good.jsonl": `\ufeff${JSON.stringify(mine)}\r\n\r\n`, "bad.jsonl": '\n{"id": "x"}' });
  expect(await cli.json("eval", "--cases", "good.jsonl")).toMatchObject({
    given: { cases: 1, right: 1 },
    confusion: { ignore: { ignore: 1 }, accept: { ignore: 1 } },
    spend: { calls: 2 },
  });
  expect((await cli.run(["eval", "--cases", "bad.jsonl"])).stderr).toContain("bad.jsonl, line 2: message");
  down = true;
  expect(await cli.run(["eval"])).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining("there is no score"),
  });
});
