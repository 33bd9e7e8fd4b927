/** The groups are the number of the hunk's first line before the change, and after it. */
const HUNK_HEADER = /^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@/;

/** A line of a file as a result has it. A line that the result has not changed also has its number before. */
export interface PatchLine {
  line: number;
  oldLine?: number;
}

/** Finds a line of a result's file among the lines that git's patch shows. */
export function findLineInPatch(patch: string, path: string, line: number): PatchLine | undefined {
  // Git puts a tab after a name that has a space in it.
  const isHeader = (text: string): boolean => text.replace(/\t$/, "") === `+++ b/${path}`;
  const section = patch.split("\ndiff --git ").find((text) => text.split("\n@@ ", 1)[0]?.split("\n").some(isHeader));
  let [oldLine, newLine] = [0, 0];
  for (const text of section?.slice(section.indexOf("\n@@ ")).split("\n") ?? []) {
    const hunk = HUNK_HEADER.exec(text);
    if (hunk) [oldLine, newLine] = [Number(hunk[1]), Number(hunk[2])];
    const [isUnchanged, isAdded] = [text.startsWith(" "), text.startsWith("+")];
    if (newLine === line && (isUnchanged || isAdded)) return isAdded ? { line } : { line, oldLine };
    if (isUnchanged || isAdded) newLine++;
    if (isUnchanged || text.startsWith("-")) oldLine++;
  }
  return undefined;
}
