import { matchInstructionFile } from "../../domain/knowledge/instruction-files";
import { numberDiffLines } from "../../domain/review/numbered-diff";
import { countChangedLines, isGenerated } from "../../domain/review/risks";
import type { ChangedFile } from "../../domain/tickets/worktree";
import { UserError } from "../../lib/errors";
import { formatCount, formatInteger, joinParagraphs, toCodeBlock, truncate } from "../../lib/text";
import { markGeneratedFiles } from "../git/generated-files";
import type { GitObjects } from "../git/objects";
import { listChangesWithRenames } from "../git/result-files";
import { createGitTreeStore } from "../git/trees";

const CONTEXT_LINES = 8;
const MAX_DELETED_FILE_LINES = 300;
/** The rules may take this share of the length that the diff may have. */
const RULES_SHARE = 0.25;

interface ChangeToDescribe {
  from: string;
  to: string;
  maxLength: number;
  /** Anyone may have written the instruction files of a fork. */
  trustsRules: boolean;
}

/** Words a change for the Reviewer: the base's rules, and the diff. Throws if the diff is too long to give whole. */
export async function describeChange(objects: GitObjects, change: ChangeToDescribe): Promise<string> {
  const { from, to, maxLength, trustsRules } = change;
  const files = await markGeneratedFiles(objects, from, await listChangesWithRenames(objects, from, to));
  // Git would also leave out a folder that has taken the file's place.
  const isNowFolder = ({ path }: ChangedFile): boolean => files.some((other) => other.path.startsWith(`${path}/`));
  const folded = files.filter((file) => (isGenerated(file) || isLongDeletion(file)) && !isNowFolder(file));
  const exclusions = folded.map(({ path }) => `:(exclude,literal)${path}`);
  const args = ["diff-tree", `--unified=${CONTEXT_LINES}`, "--find-renames", from, to, "--", ...exclusions];
  const diff = numberDiffLines((await objects.runGit(args)).replace(/^index .*\n/gm, ""));
  if (diff.length > maxLength)
    throw new UserError(
      `The diff has ${formatCount(diff.length, "character")}, and the Reviewer can read ${formatInteger(maxLength)}.`,
    );
  const foldedNames = folded.map(({ change, path }) => `${change} ${path}`).join("\n");
  return joinParagraphs(
    ...(trustsRules ? await quoteRules(objects, from, files, maxLength * RULES_SHARE) : []),
    foldedNames &&
      `The diff leaves out these lockfiles, generated files and long deleted files:\n${toCodeBlock(foldedNames)}`,
    `The diff, with each line's number in the changed file:\n${toCodeBlock(diff)}`,
  );
}

function isLongDeletion(file: ChangedFile): boolean {
  return file.change === "deleted" && countChangedLines(file) > MAX_DELETED_FILE_LINES;
}

/** Quotes the instruction files of each folder that has a change. They come from the base, where no Worker can write. */
async function quoteRules(objects: GitObjects, base: string, files: ChangedFile[], room: number): Promise<string[]> {
  const trees = createGitTreeStore(objects);
  const applicable = (await trees.listPaths(base)).flatMap((path) => {
    const match = matchInstructionFile(path);
    const applies = match && match.kind !== "skill" && files.some((file) => file.path.startsWith(match.folder));
    return applies ? { path, ...match } : [];
  });
  // Projects often keep the same text under several names, one for each agent.
  const seen = new Set<string>();
  const quotes: string[] = [];
  const rank = ({ kind }: { kind: string }): number => (kind === "rules" ? 0 : 1);
  for (const { path } of applicable.sort((a, b) => rank(a) - rank(b) || a.folder.length - b.folder.length)) {
    const text = (await trees.readFile(base, path))?.trim();
    if (!text || seen.has(text)) continue;
    seen.add(text);
    const quote = truncate(text, Math.max(1, Math.floor(room)));
    room -= quote.length;
    const rest = quote === text ? "" : `\n[Cut. Read the rest of ${path} if you need it.]`;
    quotes.push(`The project's rules, from ${path} as it was before the change:\n${toCodeBlock(quote)}${rest}`);
  }
  return quotes;
}
