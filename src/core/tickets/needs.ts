import { type Approval, approvalId, covers, type Permission, prefixOf, retryId } from "../../domain/approval";
import { type Budgets, exhausted } from "../../domain/budget";
import { budgetNeed, type Choice, isOutcome, type Need, needId } from "../../domain/need";
import { Refusal } from "../../domain/refusal";
import { oneLine } from "../../domain/text";
import type { Transaction } from "../../store/journal";
import type { View } from "../../store/view";
import { answerSetUp } from "./set-up-need";

export function approvals(view: View): Approval[] {
  return view.approvals.all().map(({ kind, subject }) => ({ kind, subject }));
}

export function decisionOn(view: View, need: string, ticket: string, permission: Permission): boolean | undefined {
  return view.decisions.find(need)?.allowed ?? (covers(approvals(view), ticket, permission) || undefined);
}

export function overBudget(view: View, budgets: Budgets, ticket: string, now: number): Need | undefined {
  return view.overDayBudget(budgets.day, now) ?? overTicketBudget(view, budgets, ticket);
}

/** Takes the need off the list, if that is one of its choices. */
export function takeChoice(transaction: Transaction, id: string, choice: Choice): Need {
  const need = transaction.view.needs.find(id);
  if (!need?.choices) throw new Refusal("This no longer waits for a decision.");
  if (!need.choices.some((offered) => offered.id === choice))
    throw new Refusal(
      `"${choice}" is not a choice here. The choices are ${need.choices.map(({ id }) => id).join(", ")}.`,
    );
  transaction.emit({ type: "need.met", need: id });
  return need;
}

/** A person settles an approval or a budget. A ticket that the Watchdog holds goes on once its need is gone. */
export function settle(transaction: Transaction, need: Need, choice: Choice): void {
  if (need.kind === "watchdog") return;
  if (choice === "retry") return transaction.emit({ type: "approval.decided", need: retryId(need.id), allowed: true });
  const allowed = choice !== "deny";
  if (need.kind === "budget") transaction.emit({ type: "budget.renewed", ticket: need.ticket ?? null });
  else if (need.kind === "setUp") transaction.emit(...answerSetUp(transaction.view, allowed));
  else transaction.emit({ type: "approval.decided", need: need.id, allowed });
  for (const approval of lasting(need, choice)) transaction.emit({ type: "approval.remembered", approval });
}

/** Takes a failure or a result off the list. Its ticket stays as it is. */
export function dismiss(transaction: Transaction, id: string): void {
  const need = transaction.view.needs.find(id);
  if (need && !isOutcome(need))
    throw new Refusal("Work waits for this, so it cannot be put aside. Settle it, or stop its ticket.");
  if (need) transaction.emit({ type: "need.met", need: id });
}

export function revoke(transaction: Transaction, id: string): void {
  const approval = approvals(transaction.view).find((candidate) => approvalId(candidate) === id);
  if (!approval) throw new Refusal(`There is no approval "${oneLine(id, 80)}". Look it up in the list of approvals.`);
  transaction.emit({ type: "approval.revoked", approval });
}

/** Drops the needs that something else has met: another ticket's approval, a higher budget, a new day. */
export function dropMetNeeds(transaction: Transaction, budgets: Budgets, now: number): void {
  const { view } = transaction;
  const isMet = ({ id, kind, ticket, permission }: Need): boolean => {
    if (!ticket) return id === needId.dayBudget && !view.overDayBudget(budgets.day, now);
    if (permission) return decisionOn(view, id, ticket, permission) !== undefined;
    return kind === "budget" && !overTicketBudget(view, budgets, ticket);
  };
  for (const { id } of view.needs.blocking().filter(isMet)) transaction.emit({ type: "need.met", need: id });
}

function overTicketBudget(view: View, budgets: Budgets, ticket: string): Need | undefined {
  const { spend, renewedAt, silent } = view.tickets.get(ticket);
  const limit = exhausted(silent ? budgets.investigation : budgets.ticket, spend, renewedAt);
  return limit === undefined ? undefined : budgetNeed(limit, ticket);
}

function lasting({ permission, ticket = "" }: Need, choice: Choice): Approval[] {
  if (permission?.kind === "setUp") {
    const { cause, subject, hosts } = permission.fault;
    if (choice !== "deny") return hosts.map((host) => ({ kind: "host", subject: host }));
    return cause === "service" ? [{ kind: "without", subject }] : [];
  }
  if (!permission || permission.kind === "plan" || choice === "deny") return [];
  if (permission.kind === "hosts") return permission.hosts.map((subject) => ({ kind: "host", subject }));
  if (choice === "allow") return [];
  if (choice === "prefix") return [{ kind: "prefix", subject: prefixOf(permission.command) ?? "" }];
  return [{ kind: "commands", subject: choice === "always" ? "*" : ticket }];
}
