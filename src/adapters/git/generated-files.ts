import type { ChangedFile } from "../../domain/tickets/worktree";
import { joinNul, SPARSE_CHECKOUT_OFF } from "./formats";
import { cacheByObjectIds } from "./object-cache";
import type { GitObjects } from "./objects";
import { withTemporaryIndex } from "./run-git";

const ATTRIBUTE = "linguist-generated";
/** The groups are the path and the attribute's value. */
const ATTRIBUTE_ENTRY = /([^\0]+)\0[^\0]+\0([^\0]*)\0/g;
const GENERATED_BY_VALUE = new Map(Object.entries({ set: true, true: true, unset: false, false: false }));

/** Marks the files as the attributes in `base` do. A ticket therefore cannot hide a file by marking it itself. */
export async function markGeneratedFiles(
  objects: GitObjects,
  base: string,
  files: ChangedFile[],
): Promise<ChangedFile[]> {
  const hasAttributes = async (): Promise<boolean> =>
    (await objects.listTreeEntries(base)).some((entry) => /[\t/]\.gitattributes$/.test(entry));
  if (files.length === 0 || !(await hasAttributes())) return files;
  const paths = files.map(({ path }) => path);
  const question = [objects.commonDir, ATTRIBUTE, ...paths];
  const output = await cacheByObjectIds([base], question, () => readAttribute(objects, base, paths));
  const entries = [...output.matchAll(ATTRIBUTE_ENTRY)];
  const marks = new Map(entries.map(([, path, value = ""]) => [path, GENERATED_BY_VALUE.get(value)]));
  return files.map((file) => {
    // Moving a file to where generated files are must not hide it either.
    const generated = marks.get(file.path) && marks.get(file.renamedFrom ?? file.path);
    return generated === undefined ? file : { ...file, generated };
  });
}

/** Git before 2.40 reads a commit's attributes only from an index. */
function readAttribute(objects: GitObjects, commit: string, paths: string[]): Promise<string> {
  return withTemporaryIndex(undefined, async (env) => {
    const options = { env, config: [SPARSE_CHECKOUT_OFF, "core.splitIndex=false"] };
    await objects.runGit(["read-tree", commit], options);
    const input = joinNul(paths);
    return objects.runGit(["check-attr", "--cached", "--stdin", "-z", ATTRIBUTE], { ...options, input });
  });
}
