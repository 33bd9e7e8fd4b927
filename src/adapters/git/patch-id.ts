import { createHash } from "node:crypto";
import type { GitObjects } from "./objects";

/** The lines of a patch that change with the rest of a text file. A binary file's `index` line is all that shows its content. */
const BASE_DEPENDENT_LINES = /(?<=\n)(@@ [^\n]*|similarity index [^\n]*|index [^\n]*(?=\n--- ))/g;

/**
 * Returns an id of what a commit changes, which stays the same when the changes merge cleanly onto another base. That
 * holds with one line of context, since changes to neighbouring lines conflict. `git patch-id` would ignore white space.
 */
export async function computePatchId(objects: GitObjects, from: string, to: string): Promise<string> {
  const chunks: Buffer[] = [];
  await objects.runGit(["diff-tree", "--unified=1", "--full-index", "--find-renames", from, to], {
    // Git takes a larger file for binary, which keeps the patch small.
    config: ["core.bigFileThreshold=2m"],
    onOutput: (bytes) => chunks.push(bytes),
  });
  const patch = Buffer.concat(chunks).toString("latin1");
  return createHash("sha256").update(patch.replace(BASE_DEPENDENT_LINES, "")).digest("hex");
}
