import type { JournalEvent } from "../../domain/event";
import type { View } from "../view";

type RuleEvent = Extract<JournalEvent, { type: `rule.${string}` }>;

export function isRuleEvent(event: JournalEvent): event is RuleEvent {
  return event.type.startsWith("rule.");
}

export function applyRuleEvent(view: View, event: RuleEvent, at: number): void {
  switch (event.type) {
    case "rule.saved":
      return view.landingRules.put({ ...event.rule, at });
    case "rule.removed":
      return view.landingRules.update(event.rule, { removed: true });
    case "rule.readied":
      return addRuleDecision(view, { ...event, action: "readied" }, at);
    case "rule.digestDismissed":
      return view.dismissedDigests.put({ id: event.by, upTo: event.upTo });
  }
}

/** What a rule does counts as a decision of the person whose rule it is. */
export function addRuleDecision(
  { personDecisions }: View,
  { by, action, ticket, rule }: { by: string; action: "queued" | "readied"; ticket: string; rule: string },
  at: number,
): void {
  personDecisions.put({ id: personDecisions.nextSeq(), at, by, action, ticket, subject: null, rule });
}
