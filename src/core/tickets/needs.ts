import {
  type Approval,
  approvalId,
  getCommandPrefix,
  isAlreadyApproved,
  type Permission,
  retryDecisionId,
} from "../../domain/tickets/approval";
import { type Budgets, type DayCost, findExceededLimit, sumDayCosts } from "../../domain/tickets/budget";
import { createBudgetNeed, isOutcomeNeed, type Need, type NeedChoice, needId } from "../../domain/tickets/need";
import { UserError } from "../../lib/errors";
import { toOneLine } from "../../lib/text";
import type { Transaction } from "../../store/journal";
import type { View } from "../../store/view";
import { answerSetUpNeed } from "./set-up-need";

export function listApprovals(view: View): Approval[] {
  return view.approvals.all().map(({ kind, subject }) => ({ kind, subject }));
}

/** Returns whether a person has allowed or denied a permission, now or in advance, or undefined if nobody has. */
export function findPermissionAnswer(
  view: View,
  need: string,
  ticket: string,
  permission: Permission,
): boolean | undefined {
  const answer = view.approvalAnswers.find(need)?.allowed;
  return answer ?? (isAlreadyApproved(listApprovals(view), ticket, permission) || undefined);
}

export function findBudgetNeed(view: View, budgets: Budgets, ticket: string, now: number): Need | undefined {
  return view.findDayBudgetNeed(budgets.day, now) ?? findTicketBudgetNeed(view, budgets, ticket);
}

/** Takes a need off the list, provided that it offers this choice. */
export function closeNeedWithChoice({ view, emit }: Transaction, id: string, choice: NeedChoice): Need {
  const need = view.needs.find(id);
  if (!need?.choices) throw new UserError("This no longer waits for a decision.");
  const offered = need.choices.map(({ id }) => id);
  if (!offered.includes(choice))
    throw new UserError(`"${choice}" is not a choice here. The choices are ${offered.join(", ")}.`);
  emit({ type: "need.met", need: id });
  return need;
}

/** Records a person's answer. A Watchdog's need has nothing to record: its ticket goes on once the need is gone. */
export function answerPermissionOrBudgetNeed({ view, emit }: Transaction, need: Need, choice: NeedChoice): void {
  if (need.kind === "watchdog") return;
  if (choice === "retry") return emit({ type: "approval.decided", need: retryDecisionId(need.id), allowed: true });
  const allowed = choice !== "deny";
  if (need.kind === "budget") emit({ type: "budget.renewed", ticket: need.ticket ?? null });
  else if (need.kind === "setUp") emit(...answerSetUpNeed(view, allowed));
  else emit({ type: "approval.decided", need: need.id, allowed });
  for (const approval of approvalsToRemember(need, choice)) emit({ type: "approval.remembered", approval });
}

/** Allows the machine's daily budget again, from what all of its repositories have spent by now. */
export function renewMachineBudget({ view, emit }: Transaction, elsewhere: DayCost[], now: number): void {
  const own = view.days.getCost(now);
  emit({ type: "budget.renewedForMachine", spentUsd: sumDayCosts([own, ...elsewhere], own.endsAt).costUsd });
}

/** Takes a failure or a result off the list. Its ticket stays as it is. */
export function dismissNeed({ view, emit }: Transaction, id: string): void {
  const need = view.needs.find(id);
  if (need && !isOutcomeNeed(need))
    throw new UserError("Work waits for this, so it cannot be dismissed. Answer it, or stop its ticket.");
  if (need) emit({ type: "need.met", need: id });
}

export function revokeApproval({ view, emit }: Transaction, id: string): void {
  const approval = listApprovals(view).find((candidate) => approvalId(candidate) === id);
  if (!approval)
    throw new UserError(`There is no approval "${toOneLine(id, 80)}". Look it up in the list of approvals.`);
  emit({ type: "approval.revoked", approval });
}

/** Drops the needs that something else has met: another ticket's approval, a higher budget, a new day. */
export function dropMetNeeds({ view, emit }: Transaction, budgets: Budgets, now: number): void {
  const isMet = ({ id, kind, ticket, permission, machine }: Need): boolean => {
    if (id === needId.dayBudget) {
      const current = view.findDayBudgetNeed(budgets.day, now);
      return !current || current.machine !== machine;
    }
    if (!ticket) return false;
    if (permission) return findPermissionAnswer(view, id, ticket, permission) !== undefined;
    return kind === "budget" && !findTicketBudgetNeed(view, budgets, ticket);
  };
  for (const { id } of view.needs.blocking().filter(isMet)) emit({ type: "need.met", need: id });
}

function findTicketBudgetNeed(view: View, budgets: Budgets, ticket: string): Need | undefined {
  const { spend, renewedAt, silent } = view.tickets.get(ticket);
  const limit = findExceededLimit(silent ? budgets.investigation : budgets.ticket, spend, renewedAt);
  return limit === undefined ? undefined : createBudgetNeed(limit, ticket);
}

/** Returns the approvals that last beyond this one request, given what the person chose. */
function approvalsToRemember({ permission, ticket = "" }: Need, choice: NeedChoice): Approval[] {
  if (permission?.kind === "setUp") {
    const { cause, subject, hosts } = permission.fault;
    if (choice !== "deny") return hosts.map((host) => ({ kind: "host", subject: host }));
    return cause === "service" ? [{ kind: "without", subject }] : [];
  }
  if (!permission || permission.kind === "plan" || choice === "deny") return [];
  if (permission.kind === "hosts") return permission.hosts.map((subject) => ({ kind: "host", subject }));
  if (choice === "allow" && !permission.agent) return [];
  if (choice === "prefix") return [{ kind: "prefix", subject: getCommandPrefix(permission.command) ?? "" }];
  return [{ kind: "commands", subject: choice === "always" ? "*" : ticket }];
}
