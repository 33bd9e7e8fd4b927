import type { RuleRefusal, RuleTerms } from "../../domain/merging/landing-rule";
import type { DigestEntry, PastOutcome, RulePreview } from "../../domain/merging/rule-reports";
import { toOneLine } from "../../lib/text";
import type { Translate } from "./translate";

const MAX_LISTED_TICKETS = 10;

interface RuleWording {
  terms: (terms: RuleTerms) => string;
  refusal: (reason: RuleRefusal) => string;
  digestState: (state: DigestEntry["state"]) => string;
  lineCount: (lines: number) => string;
  /** Returns the paragraphs that a person reads before saving a rule. */
  preview: (terms: RuleTerms, preview: RulePreview) => string[];
}

export function createRuleWording(t: Translate): RuleWording {
  const refusals: Record<RuleRefusal, string> = {
    colleague: t("Someone else has written to the ticket."),
    branch: t("It is for another branch."),
    earlier: t("The result is older than the rule."),
    paths: t("It changes files outside the rule's paths."),
    sensitive: t("It changes hooks, CI, settings or instructions for agents."),
    stranger: t("A stranger or a bot had a part in the request."),
    quoted: t("The request came with other people's words."),
    handled: t("A person has already acted on the result."),
    unverified: t("It is not verified."),
    pages: t("It has a warning about a page of the site."),
    unapproved: t("The Reviewer has not approved it."),
    uncounted: t("It changes a binary file, a link or a file's mode."),
    size: t("It changes too many lines."),
    dependency: t("It builds on a ticket that has not landed."),
  };
  const outcomes: Record<PastOutcome, string> = {
    discarded: t("discarded"),
    undone: t("merged, then undone"),
    sentBack: t("sent back to its Worker"),
    edited: t("edited by hand"),
    open: t("still open"),
    merged: t("merged"),
  };
  const states = { landed: t("merged"), undone: t("merged, then undone"), ready: t("ready for review") };
  const lineCount = (lines: number): string => (lines === 1 ? t("1 line") : t("{0} lines", lines));
  const describeTerms = ({ patterns, maxLines, branch }: RuleTerms): string =>
    t("{0}, up to {1}, into {2}", patterns.join(", "), lineCount(maxLines), branch);

  function describePast({ examined, isPartial, landed }: RulePreview): string[] {
    if (examined === 0) return [t("There is no past result to try the rule on.")];
    const objected = landed.filter(({ outcome }) => outcome !== "merged" && outcome !== "open").length;
    const unlisted = landed.length - MAX_LISTED_TICKETS;
    return [
      t("It would have landed {0} of {1} past results.", landed.length, examined),
      ...(isPartial ? [t("Older tickets were not examined.")] : []),
      ...(objected > 0 ? [t("Of those, {0} did not stay as delivered.", objected)] : []),
      ...landed
        .slice(0, MAX_LISTED_TICKETS)
        .map(({ title, lines, outcome }) => `• ${toOneLine(title, 60)} (${lineCount(lines)}): ${outcomes[outcome]}`),
      ...(unlisted > 0 ? [t("and {0} more", unlisted)] : []),
    ];
  }

  function describeRefused({ refused }: RulePreview): string[] {
    const lines = refused.map(({ reason, count }) => `• ${count} × ${refusals[reason]}`);
    return lines.length > 0 ? [t("It would have left these to you:"), ...lines] : [];
  }

  return {
    terms: describeTerms,
    refusal: (reason) => refusals[reason],
    digestState: (state) => states[state],
    lineCount,
    preview: (terms, preview) =>
      [
        t(
          "New results that are verified and that the Reviewer approves will land without you: {0}.",
          describeTerms(terms),
        ),
        describePast(preview).join("\n"),
        describeRefused(preview).join("\n"),
        t(
          "A rule never merges a pull request. It opens those that it allows as ready for review, and the branch's other automatic ones as drafts.",
        ),
      ].filter(Boolean),
  };
}
