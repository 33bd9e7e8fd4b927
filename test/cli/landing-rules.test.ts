import { expect, test } from "vitest";
import { commandLineWithModel } from "../support/cli";
import { finish, scripted, write } from "../support/endpoint";
import { git, makeRepository } from "../support/repository";

test("a rule is previewed, saved, followed and removed from the terminal", async () => {
  const cli = await commandLineWithModel(
    { worker: scripted({ Page: [write("docs/a.md", "a\n"), finish("Written.")] }) },
    { repo: makeRepository({ ".vscode/settings.json": '{ "superagent.verify": "test -d .vscode" }' }) },
  );
  const add = ["add-landing-rule", "--paths", "docs/**", "my notes/*"];
  expect(await cli.run([...add, "--max-lines", "few"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("whole number of lines"),
  });
  expect(await cli.run(add)).toMatchObject({
    stdout: expect.stringMatching(/docs\/\*\*, my notes\/\*, up to 50 lines, into main[^]*no past result/),
    stderr: expect.stringContaining("Nothing was saved"),
  });
  expect((await cli.json(...add, "--yes")).rule).toMatchObject({ id: "R1", patterns: ["docs/**", "my notes/*"] });
  expect((await cli.run(["run", "--new", "Page"])).stderr).toContain("Rule R1 has queued ticket");

  await cli.serve();
  await expect.poll(() => git(cli.repo, "log", "-1", "--format=%s")).toBe("Page");
  await expect.poll(async () => (await cli.run(["digest"])).stdout).toMatch(/R1 +merged +1 +Page\n +superagent undo /);
  const [overview, text] = await Promise.all([cli.json("overview"), cli.run(["overview", "--days", "1", "page"])]);
  expect(overview).toMatchObject({
    merged: { count: 1, withoutRework: 1, measured: 0 },
    tickets: [{ title: "Page", interruptions: 0, attentionMs: null, reworked: false }],
  });
  expect(text.stdout).toMatch(/Merged with no rework: 100%[^]*measured for 0 of 1/);
  expect(await cli.json("remove-landing-rule", "R1")).toEqual({ withdrawn: [] });
  expect(await cli.json("landing-rules")).toEqual([]);
});
