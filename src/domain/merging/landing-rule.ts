import * as z from "zod";
import { LOCAL_USER } from "../messages/trigger";
import { countChangedLines, withoutRenameSources } from "../review/risks";
import type { Intervention } from "../tickets/involvement";
import type { ChangedFile } from "../tickets/worktree";
import type { TicketResult } from "../verification/evidence";
import { hasPageWarning } from "../verification/remarks";
import { findSensitiveChanges } from "../verification/sensitive-files";
import { matchesPattern, PathPattern } from "./rule-patterns";

export const DEFAULT_RULE_LINES = 50;

/** A person's yes in advance, to each result that meets these terms. */
export const LandingRule = z.object({
  id: z.string(),
  by: z.string(),
  at: z.number(),
  checkout: z.string(),
  branch: z.string(),
  maxLines: z.int(),
  patterns: z.array(z.string()),
});
export type LandingRule = z.infer<typeof LandingRule>;

const LINE_LIMIT_PROBLEM = "The limit is a whole number of lines, such as 50.";

/** What a person gives to make a rule. */
export const RuleTerms = z.object({
  checkout: z.string().min(1).max(5000),
  branch: z.string().min(1).max(1000),
  maxLines: z.int(LINE_LIMIT_PROBLEM).min(1, LINE_LIMIT_PROBLEM),
  patterns: z.array(PathPattern).min(1).max(50),
});
export type RuleTerms = z.infer<typeof RuleTerms>;

/** All that a rule needs to know of a ticket. */
export interface RuleSubject {
  result: TicketResult;
  /** On a hub, lists who has written to the ticket. On one machine, all tickets are its user's. */
  authors?: string[];
  /** Whose words or code have reached the ticket besides those of allowed people. */
  outsider?: "stranger" | "quoted";
  interventions: Intervention[];
  /** The ticket builds on another that is neither closed nor in the merge queue. */
  waitsForAnother: boolean;
}

/** If several reasons hold, the first in this list is given. */
export const RuleRefusal = z.enum([
  "colleague",
  "branch",
  "earlier",
  "paths",
  "sensitive",
  "stranger",
  "quoted",
  "handled",
  "unverified",
  "pages",
  "unapproved",
  "uncounted",
  "size",
  "dependency",
]);
export type RuleRefusal = z.infer<typeof RuleRefusal>;

/** Returns why the rule does not let the result land, or undefined if it does. */
export function findRuleRefusal(rule: Omit<LandingRule, "id">, subject: RuleSubject): RuleRefusal | undefined {
  const { result, authors = [], outsider, interventions, waitsForAnother } = subject;
  const { base, files, evidence, review } = result;
  const holds: Record<RuleRefusal, boolean> = {
    // On a hub, nobody can see or remove a rule that was made on one machine, so it must not act there.
    colleague: authors.some((author) => author !== rule.by || author === LOCAL_USER),
    branch: base.kind !== "commit" || base.branch !== rule.branch,
    earlier: result.at < rule.at,
    // A renamed file is listed under both of its names.
    paths: !files.every(({ path }) => rule.patterns.some((pattern) => matchesPattern(path, pattern))),
    sensitive: Object.values(findSensitiveChanges(files.flatMap(withPlainSpelling))).some(Boolean),
    stranger: outsider === "stranger",
    quoted: outsider === "quoted",
    // The queue's return is the only intervention in which no person has had a say.
    handled: interventions.some((kind) => kind !== "returned"),
    unverified: evidence.label !== "verified" || evidence.uncommitted !== undefined,
    pages: hasPageWarning(evidence),
    unapproved: review?.verdict !== "approve",
    uncounted: files.some(({ lines, modes }) => !lines || modes),
    size: countLinesForRule(files) > rule.maxLines,
    dependency: waitsForAnother,
  };
  return RuleRefusal.options.find((reason) => holds[reason]);
}

/** Generated files count too. Each file counts as at least one line, so that the limit also bounds renames. */
export function countLinesForRule(files: ChangedFile[]): number {
  return withoutRenameSources(files).reduce((sum, file) => sum + Math.max(1, countChangedLines(file)), 0);
}

/** The file systems of macOS and Windows take a look-alike, such as `.vſcode` or `.vscode.`, for the plain name. */
function withPlainSpelling(file: ChangedFile): ChangedFile[] {
  const path = file.path.normalize("NFKC").replace(/\p{Default_Ignorable_Code_Point}|[. ]+(?=\/|$)/gu, "");
  return [file, { ...file, path }];
}
