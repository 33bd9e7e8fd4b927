import type { TuningDraft } from "../../../domain/watchdog/draft";
import { UserError } from "../../../lib/errors";
import { toOneLine } from "../../../lib/text";
import type { Transaction } from "../../../store/journal";
import type { View } from "../../../store/view";

/** The limit on advice is low, because advice lengthens every call of the Router. */
const MAX_APPLIED = { advice: 5, rule: 50 };

type DraftAction = "apply" | "dismiss" | "revert";

const DRAFT_TRANSITIONS: Record<DraftAction, { from: TuningDraft["status"][]; to: TuningDraft["status"] }> = {
  apply: { from: ["proposed", "dismissed", "reverted"], to: "applied" },
  dismiss: { from: ["proposed"], to: "dismissed" },
  revert: { from: ["applied"], to: "reverted" },
};

export function canApplyAnotherDraft(view: View, kind: TuningDraft["tuning"]["kind"]): boolean {
  return view.drafts.withStatus("applied").filter(({ tuning }) => tuning.kind === kind).length < MAX_APPLIED[kind];
}

export function changeDraftStatus({ view, emit }: Transaction, draftId: string, action: DraftAction): TuningDraft {
  const draft = view.drafts.find(draftId.trim().toUpperCase());
  if (!draft) throw new UserError(`There is no draft "${toOneLine(draftId, 40)}". Look it up in the list of drafts.`);
  const { id, status, tuning } = draft;
  const { from, to } = DRAFT_TRANSITIONS[action];
  if (status === to) return draft;
  if (!from.includes(status)) throw new UserError(`Draft ${id} is ${status}, so it cannot be ${to}.`);
  if (action === "apply" && !canApplyAnotherDraft(view, tuning.kind))
    throw new UserError(`${MAX_APPLIED[tuning.kind]} drafts of this kind are applied already. Revert one first.`);
  emit({ type: "draft.moved", draft: id, to });
  return view.drafts.get(id);
}
