import { dismissAll, listTickets, type NeedAnswer } from "../components/need-answers";
import { getNeedTitle, hasFilesToReview } from "../components/need-details";
import { t } from "../l10n";
import { callApi } from "../transport/editor";
import type { InboxRow } from "../transport/queries";
import { discardTicket, queueResult, takeBack } from "../transport/ticket-actions";

const MAX_NUMBERED_ANSWERS = 9;

/** Something that a person does to an item, after which the inbox moves on. */
export interface ItemAction {
  run: () => Promise<unknown>;
  /** Tells the person what they did, if that has moved the inbox on. */
  receipt?: string;
  undo?: () => Promise<unknown>;
  /** Left out, the item counts as settled. */
  outcome?: "postponed" | "stays";
}

export interface KeyedAction extends ItemAction {
  shortcut?: string;
  label: string;
  isPrimary?: boolean;
}

/** Lists what settles the item: its answers, each with a number as its key, and then what applies to a result. */
export function listSettlingActions(row: InboxRow, answers: NeedAnswer[]): KeyedAction[] {
  const { kind, ticket, evidence } = row;
  const title = getNeedTitle(row);
  const actions = answers.map(({ label, run, isPrimary, asksMore }, index): KeyedAction => ({
    ...{ label, run, isPrimary },
    shortcut: index < MAX_NUMBERED_ANSWERS ? String(index + 1) : undefined,
    receipt: `${label}: ${title}`,
    outcome: asksMore ? "stays" : undefined,
  }));
  if (ticket && evidence && canLand(row)) {
    actions.push({
      ...{ shortcut: "l", label: t("Land"), receipt: t("Queued to land: {0}", title) },
      isPrimary: !needsMoreWork(row),
      run: () => queueResult(ticket, evidence.commit),
      undo: () => takeBack(ticket),
    });
  } else if (kind === "review" || kind === "failure") {
    const receipt = t("Taken off the list: {0}", title);
    actions.push({
      shortcut: "e",
      label: t("Done"),
      receipt,
      isPrimary: kind === "review",
      run: () => dismissAll(row),
    });
  }
  return actions;
}

/** A result that has a pull request is merged on its forge. */
export function canLand(row: InboxRow): boolean {
  return hasFilesToReview(row) && !row.pull;
}

export function needsMoreWork(row: InboxRow): boolean {
  return canLand(row) && (row.evidence?.label === "failing" || row.review?.verdict === "revise");
}

export function createDiscardAction(row: InboxRow): ItemAction {
  const tickets = listTickets(row);
  const forEachInTurn = (act: (ticket: string) => Promise<void>) => async (): Promise<void> => {
    for (const ticket of tickets) await act(ticket);
  };
  const receipt = t("Discarded: {0}", getNeedTitle(row));
  return { receipt, run: forEachInTurn(discardTicket), undo: forEachInTurn(takeBack) };
}

export function createLaterAction(row: InboxRow): ItemAction {
  const postpone = (postponed: boolean) => () => callApi("postpone", { need: row.id, postponed });
  const receipt = t("Left for later: {0}", getNeedTitle(row));
  return { receipt, outcome: "postponed", run: postpone(true), undo: postpone(row.postponed) };
}
