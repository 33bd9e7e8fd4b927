import type { InboxItem } from "../../domain/tickets/inbox";
import type { NeedRow } from "../../domain/tickets/overview";
import { toOneLine } from "../../lib/text";
import { markdownToPlainText } from "./plain-text";
import type { Translate } from "./translate";
import { createWording } from "./wording";

/** A need, with the others of the same cause unless it holds up all work. */
export type AnnouncedNeed = NeedRow & Partial<InboxItem>;

/** Returns one line of plain text for a notification. Several needs are only counted. */
export function summariseNeeds(announced: AnnouncedNeed[], t: Translate): string {
  const [need, ...others] = announced;
  if (!need || others.length > 0) return t("{0} things need you.", announced.length);
  const words = createWording(t);
  const { kind, evidence, changedFiles, needs = [] } = need;
  const title = needs.length > 1 ? t("{0} tickets", needs.length) : need.title;
  const isMarkdown = kind === "answer" || kind === "review" || need.permission?.kind === "plan";
  const text = toOneLine(isMarkdown ? markdownToPlainText(need.text) : words.question(need), 500);
  if (kind === "model") return `${t("Superagent's work is waiting.")} ${text}`;
  const label = evidence && changedFiles ? ` (${[words.label(evidence), ...words.warnings(evidence)].join(". ")})` : "";
  return `${toOneLine(title ?? "Superagent", 60)}${label}: ${text}`;
}
