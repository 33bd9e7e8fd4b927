import {
  type Approval,
  approvalId,
  getCommandPrefix,
  isAlreadyApproved,
  type Permission,
  retryDecisionId,
} from "../../domain/tickets/approval";
import { type Budgets, findExceededLimit } from "../../domain/tickets/budget";
import { createBudgetNeed, isOutcomeNeed, type Need, type NeedChoice, needId } from "../../domain/tickets/need";
import { UserError } from "../../lib/errors";
import { toOneLine } from "../../lib/text";
import type { Transaction } from "../../store/journal";
import type { View } from "../../store/view";
import { answerSetUpNeed } from "./set-up-need";

export function listApprovals(view: View): Approval[] {
  return view.approvals.all().map(({ kind, subject }) => ({ kind, subject }));
}

export function findPermissionAnswer(
  view: View,
  need: string,
  ticket: string,
  permission: Permission,
): boolean | undefined {
  return (
    view.decisions.find(need)?.allowed ?? (isAlreadyApproved(listApprovals(view), ticket, permission) || undefined)
  );
}

export function findBudgetNeed(view: View, budgets: Budgets, ticket: string, now: number): Need | undefined {
  return view.overDayBudget(budgets.day, now) ?? findTicketBudgetNeed(view, budgets, ticket);
}

/** Takes the need off the list, if that is one of its choices. */
export function closeNeedWithChoice(transaction: Transaction, id: string, choice: NeedChoice): Need {
  const need = transaction.view.needs.find(id);
  if (!need?.choices) throw new UserError("This no longer waits for a decision.");
  if (!need.choices.some((offered) => offered.id === choice))
    throw new UserError(
      `"${choice}" is not a choice here. The choices are ${need.choices.map(({ id }) => id).join(", ")}.`,
    );
  transaction.emit({ type: "need.met", need: id });
  return need;
}

/** A person settles an approval or a budget. A ticket that the Watchdog holds goes on once its need is gone. */
export function answerPermissionOrBudgetNeed(transaction: Transaction, need: Need, choice: NeedChoice): void {
  if (need.kind === "watchdog") return;
  if (choice === "retry")
    return transaction.emit({ type: "approval.decided", need: retryDecisionId(need.id), allowed: true });
  const allowed = choice !== "deny";
  if (need.kind === "budget") transaction.emit({ type: "budget.renewed", ticket: need.ticket ?? null });
  else if (need.kind === "setUp") transaction.emit(...answerSetUpNeed(transaction.view, allowed));
  else transaction.emit({ type: "approval.decided", need: need.id, allowed });
  for (const approval of approvalsToRemember(need, choice)) transaction.emit({ type: "approval.remembered", approval });
}

/** Takes a failure or a result off the list. Its ticket stays as it is. */
export function dismissNeed(transaction: Transaction, id: string): void {
  const need = transaction.view.needs.find(id);
  if (need && !isOutcomeNeed(need))
    throw new UserError("Work waits for this, so it cannot be put aside. Settle it, or stop its ticket.");
  if (need) transaction.emit({ type: "need.met", need: id });
}

export function revokeApproval(transaction: Transaction, id: string): void {
  const approval = listApprovals(transaction.view).find((candidate) => approvalId(candidate) === id);
  if (!approval)
    throw new UserError(`There is no approval "${toOneLine(id, 80)}". Look it up in the list of approvals.`);
  transaction.emit({ type: "approval.revoked", approval });
}

/** Drops the needs that something else has met: another ticket's approval, a higher budget, a new day. */
export function dropMetNeeds(transaction: Transaction, budgets: Budgets, now: number): void {
  const { view } = transaction;
  const isMet = ({ id, kind, ticket, permission }: Need): boolean => {
    if (!ticket) return id === needId.dayBudget && !view.overDayBudget(budgets.day, now);
    if (permission) return findPermissionAnswer(view, id, ticket, permission) !== undefined;
    return kind === "budget" && !findTicketBudgetNeed(view, budgets, ticket);
  };
  for (const { id } of view.needs.blocking().filter(isMet)) transaction.emit({ type: "need.met", need: id });
}

function findTicketBudgetNeed(view: View, budgets: Budgets, ticket: string): Need | undefined {
  const { spend, renewedAt, silent } = view.tickets.get(ticket);
  const limit = findExceededLimit(silent ? budgets.investigation : budgets.ticket, spend, renewedAt);
  return limit === undefined ? undefined : createBudgetNeed(limit, ticket);
}

function approvalsToRemember({ permission, ticket = "" }: Need, choice: NeedChoice): Approval[] {
  if (permission?.kind === "setUp") {
    const { cause, subject, hosts } = permission.fault;
    if (choice !== "deny") return hosts.map((host) => ({ kind: "host", subject: host }));
    return cause === "service" ? [{ kind: "without", subject }] : [];
  }
  if (!permission || permission.kind === "plan" || choice === "deny") return [];
  if (permission.kind === "hosts") return permission.hosts.map((subject) => ({ kind: "host", subject }));
  if (choice === "allow") return [];
  if (choice === "prefix") return [{ kind: "prefix", subject: getCommandPrefix(permission.command) ?? "" }];
  return [{ kind: "commands", subject: choice === "always" ? "*" : ticket }];
}
