import type { TuningDraft } from "../../../domain/watchdog/draft";
import { UserError } from "../../../lib/errors";
import { toOneLine } from "../../../lib/text";
import type { Transaction } from "../../../store/journal";
import type { View } from "../../../store/view";

/** Advice lengthens every call of the Router. */
const MAX_APPLIED = { advice: 5, rule: 50 };

export type DraftAction = "apply" | "dismiss" | "revert";

const TRANSITIONS: Record<DraftAction, { from: TuningDraft["status"][]; to: TuningDraft["status"] }> = {
  apply: { from: ["proposed", "dismissed", "reverted"], to: "applied" },
  dismiss: { from: ["proposed"], to: "dismissed" },
  revert: { from: ["applied"], to: "reverted" },
};

export function canApplyAnotherDraft(view: View, kind: TuningDraft["tuning"]["kind"]): boolean {
  return view.drafts.withStatus("applied").filter(({ tuning }) => tuning.kind === kind).length < MAX_APPLIED[kind];
}

export function changeDraftStatus(transaction: Transaction, name: string, verb: DraftAction): TuningDraft {
  const { view } = transaction;
  const draft = view.drafts.find(name.trim().toUpperCase());
  if (!draft) throw new UserError(`There is no draft "${toOneLine(name, 40)}". Look it up in the list of drafts.`);
  const { id, status, tuning } = draft;
  const { from, to } = TRANSITIONS[verb];
  if (status === to) return draft;
  if (!from.includes(status)) throw new UserError(`Draft ${id} is ${status}, so it cannot be ${to}.`);
  if (verb === "apply" && !canApplyAnotherDraft(view, tuning.kind))
    throw new UserError(`${MAX_APPLIED[tuning.kind]} drafts of this kind are applied already. Revert one first.`);
  transaction.emit({ type: "draft.moved", draft: id, to });
  return view.drafts.get(id);
}
