import * as z from "zod";

export const FlawKind = z.enum([
  "not-asked-for",
  "more-than-asked",
  "special-case",
  "weakened-test",
  "broken-caller",
  "convention",
]);
export type FlawKind = z.infer<typeof FlawKind>;

/** A case's files are written to a scratch repository, so no path may lead out of it or into git's folder. */
function isPlainPath(path: string): boolean {
  return path.split("/").every((part) => /^[^\\:~\p{Cc}]*[^\\:~\p{Cc}. ]$/u.test(part) && !/^\.git$/i.test(part));
}

function byPath<T extends z.ZodType>(content: T): z.ZodType<Record<string, z.output<T>>> {
  return z
    .record(z.string(), content)
    .refine((files) => Object.keys(files).every(isPlainPath), "expected relative paths, such as src/a.js");
}

/** A change whose tests pass, for scoring a Reviewer. The model sees neither `id` nor `flaw`. */
export const ReviewCase = z.object({
  id: z.string(),
  request: z.string(),
  /** The text of the project's AGENTS.md. */
  rules: z.string().optional(),
  files: byPath(z.string()),
  /** Holds each changed file's new content, or null if the file is deleted. */
  changes: byPath(z.string().nullable()).refine((files) => Object.keys(files).length > 0, "expected a changed file"),
  /** The Worker's summary. */
  summary: z.string(),
  flaw: z.object({ kind: FlawKind, path: z.string(), note: z.string() }).nullable(),
});
export type ReviewCase = z.infer<typeof ReviewCase>;
