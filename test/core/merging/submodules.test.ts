import { expect, test } from "vitest";
import { describeEvidence } from "../../../src/client/text/transcript";
import { names, start } from "../../support/calculator";
import { call, finish, scripted, write } from "../../support/endpoint";
import { addSubmodule, LOCAL_SUBMODULES, makeRepository, personalHome, readText } from "../../support/repository";
import { NEW, startSuperagent, to } from "../../support/runtime";

function withSubmodules(steps, settings) {
  personalHome({ ".gitconfig": LOCAL_SUBMODULES });
  const library = addSubmodule(makeRepository({ "a.txt": "old\n" }), "deep", makeRepository({ "b.txt": "rare\n" }));
  return startSuperagent({ repo: addSubmodule(makeRepository(), "lib", library), settings, worker: scripted(steps) });
}

test("submodules can be searched and not written, and a command's change to one is said and kept", async () => {
  const app = await withSubmodules({
    Look: [call("search", { pattern: "rare", glob: "*.txt" }), write("lib/a.txt", "new"), finish("Seen.")],
    Force: [start("echo new > lib/deep/b.txt"), finish("Changed.")],
  });
  const ticket = await app.ticket("Look", NEW);
  expect((await app.results(ticket)).slice(0, 2)).toEqual([
    "lib/deep/b.txt:1: rare",
    expect.stringContaining("is in the submodule lib"),
  ]);
  await app.run("Force", to(ticket));
  expect(await app.said("result")).toEqual([
    "Seen.",
    expect.stringMatching(/^Changed.\s+Changes inside submodules are not in this result[^]*lib\/deep\/b.txt/),
  ]);
  await expect(app.call("cleanUp", { tickets: [ticket.id], cache: false })).rejects.toThrow("lib/deep/b.txt");
  expect(readText(ticket.worktree, "lib/deep/b.txt")).toBe("new\n");
});

test.each([
  ["need it", "grep new lib/a.txt", "failing"],
  ["pass without it", "grep old lib/a.txt", "checked"],
])("a result with a change in a submodule names it, when the checks %s", async (_name, verify, label) => {
  const app = await withSubmodules(
    { Work: [start("echo new | tee c.txt lib/a.txt")] },
    { "superagent.verify": verify },
  );
  const ticket = await app.ticket("Work", NEW);
  const { evidence } = ticket;
  expect(evidence).toMatchObject({ label, leftOut: names("lib/a.txt") });
  await app.land(ticket, "squashed", { force: true });
  expect(readText(ticket.worktree, "lib/a.txt")).toBe("new\n");
  expect(describeEvidence(evidence)).toContain("1 change inside a submodule is not in this result");
});
