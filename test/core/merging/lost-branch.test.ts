import { existsSync, rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { scripted, write } from "../../support/endpoint";
import { git, readText, writeFiles } from "../../support/repository";
import { NEW, startSuperagent, to } from "../../support/runtime";

const deleteBranch = (repo, { branch }) => git(repo, "update-ref", "-d", `refs/heads/${branch}`);
const deleteWorktree = (repo, { worktree }) => {
  rmSync(worktree, { recursive: true });
  git(repo, "worktree", "prune");
};

async function finished() {
  const app = await startSuperagent({ worker: scripted({ One: [write("a.txt", "a")], Two: [write("b.txt", "b")] }) });
  return { app, repo: app.repo, ticket: await app.ticket("One", NEW) };
}

describe.each([
  ["branch", [deleteBranch]],
  ["worktree", [deleteWorktree]],
  ["branch and worktree", [deleteBranch, deleteWorktree]],
])("a ticket whose %s a person has deleted", (_what, deletions) => {
  test("can be cleaned up, followed up and merged, with all its work", async () => {
    const { app, repo, ticket } = await finished();
    const disturb = () => deletions.forEach((remove) => remove(repo, ticket));
    disturb();
    await app.call("cleanUp", { tickets: [ticket.id], cache: false });
    if (deletions.includes(deleteBranch)) deleteBranch(repo, ticket);
    expect((await app.ticket("Two", to(ticket))).status).toBe("done");
    disturb();
    await app.land(ticket);
    expect([readText(repo, "a.txt"), readText(repo, "b.txt"), app.updates]).toEqual(["a", "b", 0]);
  });

  test("can be discarded", async () => {
    const { app, repo, ticket } = await finished();
    for (const remove of deletions) remove(repo, ticket);
    const { closure } = await app.call("discard", { ticket: ticket.id });
    expect([closure.commit, existsSync(ticket.worktree)]).toEqual([ticket.evidence.commit, false]);
  });
});

test("if git has also pruned the commits, the worktree's files are committed again, with edits by hand", async () => {
  const { app, repo, ticket } = await finished();
  deleteBranch(repo, ticket);
  git(repo, "reflog", "expire", "--expire=now", "--all");
  git(repo, "prune", "--expire=now");
  writeFiles(ticket.worktree, { "hand.txt": "mine" });
  await app.ticket("Two", to(ticket));
  await app.land(ticket);
  expect(git(repo, "ls-files")).toBe("README.md\na.txt\nb.txt\nhand.txt");
});
