import { chmodSync, existsSync, lchownSync, readdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { LocalBranches } from "../../../src/adapters/device/branches";
import { Worktrees } from "../../../src/adapters/device/worktrees";
import { TICKET } from "../../support/device";
import { scratchFolder, writeFiles } from "../../support/repository";

const NOBODY = 65_534;

/** Root may delete anything, so it gives the folder and this process to another user meanwhile. */
async function withoutRoot(folder, work) {
  if (process.geteuid() !== 0) return work();
  for (const name of ["", ...readdirSync(folder, { recursive: true })]) lchownSync(join(folder, name), NOBODY, NOBODY);
  process.seteuid(NOBODY);
  await work().finally(() => process.seteuid(0));
}

test.skipIf(process.platform === "win32")("cleaning up deletes read-only folders, and follows no link", async () => {
  const store = scratchFolder();
  const folders = ["cache/go/mod/m@v1", "check-cache/downloads/go/m@v1", `homes/${TICKET}/go/m@v1`];
  writeFiles(store, Object.fromEntries([...folders, "other"].map((folder) => [`${folder}/go.mod`, ""])));
  symlinkSync(join(store, "other"), join(store, folders[0], "link"));
  for (const folder of [...folders, "other"]) chmodSync(join(store, folder), 0o555);
  const checkout = { root: store, repository: store };
  const branches = new LocalBranches(checkout, store, new Worktrees(checkout, join(store, "worktrees")), () => false);
  await withoutRoot(store, async () => {
    await branches.remove(TICKET, "delete");
    await branches.clearCache();
  });
  expect(folders.filter((folder) => existsSync(join(store, folder)))).toEqual([]);
  expect(statSync(join(store, "other")).mode & 0o777).toBe(0o555);
  chmodSync(join(store, "other"), 0o755);
});
