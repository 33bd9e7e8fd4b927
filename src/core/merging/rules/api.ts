import * as z from "zod";
import { LandingRule, RuleRefusal, RuleTerms } from "../../../domain/merging/landing-rule";
import { DigestEntry, RulePreview } from "../../../domain/merging/rule-reports";
import { UserError } from "../../../lib/errors";
import { toOneLine } from "../../../lib/text";
import type { Transaction } from "../../../store/journal";
import type { View } from "../../../store/view";
import { methodBuilders, NoInput, TicketInput } from "../../api-method";
import { leaveQueue } from "../owner-side/queue/entries";
import { askRules } from "./apply";
import { listDigest } from "./digest";
import { previewRule } from "./preview";

const { method, voidMethod } = methodBuilders();

/** Each person sees and changes only their own landing rules. */
export const landingRuleApi = {
  landingRules: method({
    input: NoInput,
    output: z.array(LandingRule),
    handle: (_, { view, person }) => listOwnRules(view, person),
  }),
  previewLandingRule: method({
    input: RuleTerms,
    output: RulePreview,
    handle: (terms, { view, person }) => previewRule(view, terms, person),
  }),
  /** Returns the rule that the caller has already, if one has the same terms. */
  addLandingRule: method({
    input: RuleTerms,
    output: LandingRule,
    handle: (terms, { journal, person }) => journal.commit((transaction) => addRule(transaction, terms, person)),
  }),
  /** Returns the tickets that have left the merge queue with the rule. */
  removeLandingRule: method({
    input: z.object({ rule: z.string() }),
    output: z.array(z.string()),
    handle: ({ rule }, { journal, person }) => journal.commit((transaction) => removeRule(transaction, rule, person)),
  }),
  /** Says why each of the caller's rules does not land the ticket's result. A rule that allows it has no `refusal`. */
  askLandingRules: method({
    input: TicketInput,
    output: z.array(z.object({ rule: z.string(), refusal: RuleRefusal.optional() })),
    handle: ({ ticket }, { view, person }) =>
      askRules(view, view.tickets.getByPrefix(ticket).id)
        .filter(({ rule }) => rule.by === person)
        .map(({ rule, refusal }) => ({ rule: rule.id, refusal })),
  }),
  landingDigest: method({
    input: NoInput,
    output: z.array(DigestEntry),
    handle: (_, { view, person }) => listDigest(view, person),
  }),
  /** `upTo` is the id of the last entry that the person was shown, so that a newer one stays. */
  dismissLandingDigest: voidMethod({
    input: z.object({ upTo: z.int() }),
    handle: ({ upTo }, { journal, person: by }) =>
      journal.commit(({ view, emit }) => {
        const last = listDigest(view, by).findLast(({ id }) => id <= upTo);
        if (last) emit({ type: "rule.digestDismissed", by, upTo: last.id });
      }),
  }),
};

function listOwnRules(view: View, person: string): LandingRule[] {
  return view.landingRules.active().filter(({ by }) => by === person);
}

function addRule({ view, emit }: Transaction, terms: RuleTerms, by: string): LandingRule {
  const toKey = ({ checkout, branch, maxLines, patterns }: RuleTerms): string =>
    JSON.stringify([checkout, branch, maxLines, patterns.toSorted()]);
  const same = listOwnRules(view, by).find((rule) => toKey(rule) === toKey(terms));
  if (same) return same;
  const id = view.landingRules.nextId;
  emit({ type: "rule.saved", rule: { id, by, ...terms } });
  return view.landingRules.get(id);
}

function removeRule({ view, emit }: Transaction, typed: string, person: string): string[] {
  const rule = typed.trim().toUpperCase();
  if (!listOwnRules(view, person).some(({ id }) => id === rule))
    throw new UserError(`You have no rule "${toOneLine(typed, 40)}". Look it up in the list of landing rules.`);
  const tickets = view.mergeQueue.all().flatMap((entry) => (entry.rule === rule ? entry.ticket : []));
  emit({ type: "rule.removed", rule });
  for (const ticket of tickets) emit(...leaveQueue(view, ticket, "dequeued", `The landing rule ${rule} was removed.`));
  return tickets;
}
