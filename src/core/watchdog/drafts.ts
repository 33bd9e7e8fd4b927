import type { Draft } from "../../domain/draft";
import { Refusal } from "../../domain/refusal";
import { oneLine } from "../../domain/text";
import type { Transaction } from "../../store/journal";
import type { View } from "../../store/view";

/** Advice lengthens every call of the Router. */
const MAX_APPLIED = { advice: 5, rule: 50 };

export type Verb = "apply" | "dismiss" | "revert";

const MOVES: Record<Verb, { from: Draft["status"][]; to: Draft["status"] }> = {
  apply: { from: ["proposed", "dismissed", "reverted"], to: "applied" },
  dismiss: { from: ["proposed"], to: "dismissed" },
  revert: { from: ["applied"], to: "reverted" },
};

export function hasRoom(view: View, kind: Draft["tuning"]["kind"]): boolean {
  return view.drafts.withStatus("applied").filter(({ tuning }) => tuning.kind === kind).length < MAX_APPLIED[kind];
}

export function moveDraft(transaction: Transaction, name: string, verb: Verb): Draft {
  const { view } = transaction;
  const draft = view.drafts.find(name.trim().toUpperCase());
  if (!draft) throw new Refusal(`There is no draft "${oneLine(name, 40)}". Look it up in the list of drafts.`);
  const { id, status, tuning } = draft;
  const { from, to } = MOVES[verb];
  if (status === to) return draft;
  if (!from.includes(status)) throw new Refusal(`Draft ${id} is ${status}, so it cannot be ${to}.`);
  if (verb === "apply" && !hasRoom(view, tuning.kind))
    throw new Refusal(`${MAX_APPLIED[tuning.kind]} drafts of this kind are applied already. Revert one first.`);
  transaction.emit({ type: "draft.moved", draft: id, to });
  return view.drafts.get(id);
}
