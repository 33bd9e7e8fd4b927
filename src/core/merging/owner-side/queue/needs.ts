// What the merge queue asks of a person. However many entries wait for one thing, there is one need.
import type { JournalEvent } from "../../../../domain/event";
import type { QueueEntry } from "../../../../domain/merging/queue";
import type { CheckConsent } from "../../../../domain/sessions/device-call";
import { type Approval, isAlreadyApproved, type Permission } from "../../../../domain/tickets/approval";
import { createApprovalNeed, createSetUpNeed, type Need } from "../../../../domain/tickets/need";
import { formatCount } from "../../../../lib/text";
import type { View } from "../../../../store/view";

const APPROVAL_PREFIX = "approval:queue:";
const LANDING_PREFIX = "landing:";

/** A command may run on a batch only if it may run on the files of each of its tickets. */
export function getConsent(view: View, entries: QueueEntry[]): CheckConsent {
  const approvals: Approval[] = view.approvals.all().map(({ kind, subject }) => ({ kind, subject }));
  const allowsAll = ({ ticket }: QueueEntry): boolean =>
    approvals.some(({ kind, subject }) => kind === "commands" && subject === ticket);
  if (entries.every(allowsAll)) approvals.push({ kind: "commands", subject: "*" });
  const listAllowed = ({ requests }: QueueEntry): string[] =>
    requests.flatMap(({ need, permission }) =>
      permission.kind === "command" && view.approvalAnswers.find(need)?.allowed ? permission.command : [],
    );
  const allowed = [...new Set(entries.flatMap(listAllowed))].filter((command) =>
    entries.every((entry) => allowsAll(entry) || listAllowed(entry).includes(command)),
  );
  return { approvals, allowed, denied: [], notBefore: 0 };
}

export function askForPermission(view: View, entries: QueueEntry[], asked: Permission): JournalEvent[] {
  const scope = `It is part of the merge queue's checks of ${formatCount(entries.length, "ticket")}.`;
  const permission = asked.kind === "command" ? { ...asked, why: `${asked.why} ${scope}` } : asked;
  // A need that its own ticket's approvals cover would be dropped before anyone could answer it.
  const asker = entries.find(({ ticket }) => !isAlreadyApproved(view.approvals.all(), ticket, permission));
  if (!asker) return [];
  const id = `${APPROVAL_PREFIX}${asker.ticket}:${view.revision}`;
  const need =
    permission.kind === "setUp" ? createSetUpNeed(permission.fault) : createApprovalNeed(id, asker.ticket, permission);
  return [
    ...entries.map(({ ticket }): JournalEvent => ({ type: "queue.asked", ticket, request: { need: id, permission } })),
    { type: "need.raised", need },
  ];
}

/** The tests can do without a service. After any other denial, there is nothing left to check the entry with. */
export function isDenied(view: View, { requests }: QueueEntry): boolean {
  return requests.some(
    ({ need, permission }) =>
      view.approvalAnswers.find(need)?.allowed === false &&
      !(permission.kind === "setUp" && permission.fault.cause === "service"),
  );
}

/** Tells the person why a ticket cannot land for now, unless they have been told the same of another. */
export function raiseLandingNeed(view: View, ticket: string, text: string): JournalEvent[] {
  if (view.needs.ofKind("failure").some((need) => need.text === text)) return [];
  const id = `${LANDING_PREFIX}${ticket}:${view.revision}`;
  return [{ type: "need.raised", need: { id, kind: "failure", ticket, text } }];
}

export function listLandingNeeds(view: View): Need[] {
  return view.needs.ofKind("failure").filter(({ id }) => id.startsWith(LANDING_PREFIX));
}

/** Drops the queue's needs that no entry waits for any more. `reasons` says why entries cannot land now. */
export function dropObsoleteNeeds(view: View, reasons: string[]): JournalEvent[] {
  const asked = view.mergeQueue.all().map(({ requests }) => requests.at(-1)?.need);
  return [
    ...view.needs.ofKind("approval").filter(({ id }) => id.startsWith(APPROVAL_PREFIX) && !asked.includes(id)),
    ...listLandingNeeds(view).filter(({ text }) => !reasons.includes(text)),
  ].map(({ id }) => ({ type: "need.met", need: id }));
}
