import { minimatch } from "minimatch";
import * as z from "zod";

/** These options give a pattern the meaning of git's `:(glob)`, which the patterns of `superagent.verify` have. */
const GIT_GLOB = { dot: true, nobrace: true, noext: true, nonegate: true, nocomment: true, platform: "linux" } as const;

/** Refuses the patterns that would silently match nothing. */
export const PathPattern = z
  .string()
  .trim()
  .min(1, "A pattern is empty. Give one such as docs/**.")
  .max(200)
  .refine(
    (pattern) => !/^\/|(^|\/)\.\.?(\/|$)|\\/.test(pattern),
    "A pattern starts at the top of the repository and uses forward slashes, as in docs/**.",
  )
  .refine(
    (pattern) => !/^!|\{.*,.*\}/.test(pattern),
    "A pattern has no braces and cannot start with !. Give one pattern for each kind of file.",
  );

/** As in git, a folder's name matches all that is in the folder. */
export function matchesPattern(path: string, pattern: string): boolean {
  return path.startsWith(pattern.replace(/\/?$/, "/")) || minimatch(path, pattern, GIT_GLOB);
}
