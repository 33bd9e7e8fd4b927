const HUNK_HEADER = /^@@ -\S+ \+(\d+)/;
const NUMBER_WIDTH = 5;

/** Puts before each line of a patch its number in the changed file, because models miscount from a hunk's header. */
export function numberDiffLines(patch: string): string {
  let next: number | undefined;
  const numberLine = (line: string): string => {
    if (line.startsWith("diff --git ")) next = undefined;
    const start = HUNK_HEADER.exec(line)?.[1];
    if (start) next = Number(start);
    if (start || next === undefined) return line;
    const isInChangedFile = !line.startsWith("-") && !line.startsWith("\\");
    return `${String(isInChangedFile ? next++ : "").padStart(NUMBER_WIDTH)} ${line}`;
  };
  return patch.split("\n").map(numberLine).join("\n");
}
