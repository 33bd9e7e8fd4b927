import type { Connection } from "../../client/connection";
import { findRuleTarget, parseRuleTerms } from "../../client/landing-rules";
import { createRuleWording } from "../../client/text/landing-rules";
import { DEFAULT_RULE_LINES, RuleTerms } from "../../domain/merging/landing-rule";
import { joinParagraphs } from "../../lib/text";
import { confirmInDialog, showInfo } from "../ui/dialogs";
import { InputForm } from "../ui/input-form";
import { t } from "../ui/l10n";
import { sanitizeLine } from "../ui/sanitize";

const ruleWords = createRuleWording(t);

export async function askToAddLandingRule(connection: Connection): Promise<void> {
  const target = await findRuleTarget(connection);
  const form = new InputForm(t("Add a Landing Rule"));
  const splitPatterns = (text: string): string[] => text.split(/,(?![^{]*\})/);
  const patterns = await form.ask({
    prompt: t("Which files may land without you? Separate patterns with commas."),
    placeHolder: "docs/**, src/ui/**",
    validateInput: (text) => RuleTerms.shape.patterns.safeParse(splitPatterns(text)).error?.issues[0]?.message,
  });
  const maxLines = await form.ask({
    prompt: t("How many added and removed lines may a result have?"),
    value: String(DEFAULT_RULE_LINES),
    validateInput: (text) => RuleTerms.shape.maxLines.safeParse(Number(text)).error?.issues[0]?.message,
  });
  const terms = parseRuleTerms(target, splitPatterns(patterns), Number(maxLines));
  const preview = ruleWords.preview(terms, await connection.call("previewLandingRule", terms));
  if (!(await confirmInDialog(t("Save this landing rule?"), t("Save"), joinParagraphs(...preview)))) return;
  const { id } = await connection.call("addLandingRule", terms);
  showInfo(t("Rule {0} is saved. The board lists what it lands.", id));
}

/** Lists the person's rules. Picking one asks to remove it. */
export async function showLandingRules(connection: Connection): Promise<void> {
  const items = (await connection.call("landingRules", {})).map((rule) => ({
    label: `${rule.id}: ${sanitizeLine(ruleWords.terms(rule), 200)}`,
    detail: sanitizeLine(rule.checkout, 200),
    rule,
  }));
  const { rule } = await new InputForm(t("Landing Rules")).pick(
    items.length > 0 ? t("Pick a rule to remove it") : t("You have no landing rule, so every result waits for you."),
    [...items, { label: `$(add) ${t("Add a Landing Rule")}`, rule: undefined }],
  );
  if (!rule) return askToAddLandingRule(connection);
  const detail = joinParagraphs(ruleWords.terms(rule), t("Results that it has queued will return to your inbox."));
  if (await confirmInDialog(t("Remove rule {0}?", rule.id), t("Remove Rule"), detail))
    await connection.call("removeLandingRule", { rule: rule.id });
}
