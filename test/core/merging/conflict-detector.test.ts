import { execFileSync } from "node:child_process";
import { expect, test, vi } from "vitest";
import { LocalBranches } from "../../../src/adapters/device/branches";
import { findCheckout } from "../../../src/adapters/git/checkout";
import { ConflictDetector } from "../../../src/core/merging/owner-side/conflict-detector";
import { git, makeRepository } from "../../support/repository";

const LINES = "1\n2\n3\n4\n5\n6\n7\n8\n";

/** Results are real commits on main. A change maps each path to its text, or to null to delete it. */
async function openDetector(files) {
  const repo = makeRepository(files);
  const head = git(repo, "rev-parse", "HEAD");
  const base = { kind: "commit", commit: head, head, branch: "main" };
  const branches = new LocalBranches(await findCheckout(repo));
  const merges = vi.spyOn(branches, "findConflicts");
  const commit = (ref, change) => {
    const edits = Object.entries(change).map(([path, text]) =>
      text === null ? `D ${path}\n` : `M 644 inline ${path}\ndata ${text.length}\n${text}\n`,
    );
    const input = `commit ${ref}\nmark :1\ncommitter A <a@example.com> 0 +0000\ndata 0\nfrom ${head}\n${edits.join("")}\nget-mark :1\n`;
    return execFileSync("git", ["fast-import", "--quiet", "--force"], { cwd: repo, input, encoding: "utf8" }).trim();
  };
  const results = new Map();
  const view = {
    tickets: {
      newestOpenWithChanges: () => [...results.keys()].reverse().map((id) => ({ id })),
      get: (id) => ({ title: id, after: null }),
    },
    results: { latestOfEach: () => results },
  };
  const detector = new ConflictDetector(view, branches);
  return {
    moveMain: (change) => commit("refs/heads/main", change),
    async finish(ticket, change) {
      const range = { ticket, base, commit: commit(`refs/heads/${ticket}`, change) };
      results.set(ticket, { ...range, id: range.commit, evidence: range, files: await branches.listChanges(range) });
    },
    async search() {
      merges.mockClear();
      const found = (await detector.findConflicts()).map(({ tickets, branch = [], files }) =>
        [tickets.map(({ id }) => id), branch, files].flat().join(" "),
      );
      return { found, merges: merges.mock.calls.length };
    },
  };
}

test.each([4, 40])("%i tickets cost one merge for each shared path, and none until one changes", async (count) => {
  const { finish, search, moveMain } = await openDetector({ "a.txt": "a" });
  for (let id = 0; id < count; id++) await finish(`t${id}`, { [`src/${id >> 1}.txt`]: `${id}` });
  const first = await search();
  expect([first.merges, first.found.length]).toEqual([count / 2, count / 2]);
  expect(await search()).toEqual({ ...first, merges: 0 });
  await finish("t0", { "src/0.txt": "1" });
  expect(await search()).toEqual({ found: first.found.slice(0, -1), merges: 1 });
  moveMain({ "src/1.txt": "main" });
  expect(await search()).toEqual({
    found: [...first.found.slice(0, -1), "t3 main src/1.txt", "t2 main src/1.txt"],
    merges: 2,
  });
});

test("a renamed file, a renamed folder and a file in a folder's place all conflict", async () => {
  const { finish, search } = await openDetector({ "door.txt": LINES, "old/a.txt": "a" });
  await finish("rename", { "door.txt": null, "gate.txt": LINES.replace("1", "one") });
  await finish("edit", { "door.txt": LINES.replace("1", "uno") });
  await finish("move", { "old/a.txt": null, "new/a.txt": "a" });
  await finish("add", { "old/b.txt": "b" });
  await finish("file", { docs: "text" });
  await finish("folder", { "docs/deep/page.md": "page" });
  expect(await search()).toEqual({
    found: ["file folder docs", "move add new/b.txt", "rename edit gate.txt"],
    merges: 3,
  });
});
