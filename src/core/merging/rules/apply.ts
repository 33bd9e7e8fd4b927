// Acts on a result that a landing rule allows.
import type { JournalEvent } from "../../../domain/event";
import { findRuleRefusal, type LandingRule, type RuleRefusal } from "../../../domain/merging/landing-rule";
import { needId } from "../../../domain/tickets/need";
import type { Transaction } from "../../../store/journal";
import type { View } from "../../../store/view";
import { enqueueLandings } from "../owner-side/queue/entries";
import { describeWaitingResult } from "./subject";

/** With no `refusal`, the rule allows the result. */
interface RuleAnswer {
  rule: LandingRule;
  refusal: RuleRefusal | undefined;
}

/** Returns each rule's answer for the ticket's result, or nothing if the ticket has no result that waits. */
export function askRules(view: View, ticket: string): RuleAnswer[] {
  const rules = view.landingRules.active();
  const subject = rules.length > 0 && describeWaitingResult(view, ticket);
  return subject ? rules.map((rule) => ({ rule, refusal: findRuleRefusal(rule, subject) })) : [];
}

/** Call this in the record that delivers the result, so that nobody sees the review need that queueing meets. */
export function enqueueByRule(transaction: Transaction, ticket: string): void {
  const { view } = transaction;
  const { evidence, publishing } = view.tickets.get(ticket);
  const rule = publishing ? undefined : askRules(view, ticket).find(({ refusal }) => !refusal)?.rule;
  if (!rule || !evidence) return;
  const { checkout, branch, by, id } = rule;
  const landing = { ticket, commit: evidence.commit, checkout, branch, by, rule: id };
  enqueueLandings(transaction, [landing], { head: null, immediately: false });
}

/** Where a rule is in force, a pull request that no rule allows starts as a draft, for a person to mark as ready. */
export function opensAsDraft(view: View, ticket: string): boolean {
  const answers = askRulesForPullRequest(view, ticket);
  return answers.length > 0 && answers.every(({ refusal }) => refusal);
}

/** Returns the events for a pull request that has opened as ready. If a rule allows it, it needs no person here. */
export function recordReadyByRule(view: View, ticket: string): JournalEvent[] {
  const rule = askRulesForPullRequest(view, ticket).find(({ refusal }) => !refusal)?.rule;
  if (!rule) return [];
  return [
    { type: "rule.readied", ticket, rule: rule.id, by: rule.by },
    { type: "need.met", need: needId.review(ticket) },
  ];
}

/** A pull request that a person has asked for is their own decision. */
function askRulesForPullRequest(view: View, ticket: string): RuleAnswer[] {
  if (view.personDecisions.newest(ticket).some(({ action }) => action === "published")) return [];
  return askRules(view, ticket).filter(({ refusal }) => refusal !== "colleague" && refusal !== "branch");
}
