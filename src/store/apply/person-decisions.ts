import type { JournalEvent, JournalRecord } from "../../domain/event";
import type { PersonDecision } from "../../domain/person-decision";
import { approvalId } from "../../domain/tickets/approval";
import type { View } from "../view";

const COMMANDS_WITHOUT_DECISION = [
  ...["send", "take", "postpone", "retry", "reportSetUpFault", "recordRollback", "markSeen"],
  ...["reportTip", "holdLandings", "claimBatch", "refuseBatch", "recordAttention", "dismissLandingDigest"],
];
/** Every other command counts only for its first ticket, though its record may also relabel other tickets. */
const COMMANDS_ON_SEVERAL_TICKETS = ["choose", "erase", "place", "enqueue", "dequeue", "closeBatch"];

/** The word that the list of people's decisions shows for each API command. Other commands show their own name. */
const ACTION_BY_COMMAND: Record<string, string> = {
  stop: "stopped",
  resume: "resumed",
  prioritise: "prioritised",
  update: "rechecked",
  goBack: "wentBack",
  publish: "published",
  dismiss: "dismissed",
  place: "placed",
  withdraw: "withdrew",
  choose: "allowed",
  revoke: "revoked",
  remember: "remembered",
  forget: "forgot",
  erase: "erased",
  retire: "moved",
  close: "merged",
  closeBatch: "merged",
  enqueue: "queued",
  dequeue: "dequeued",
  addLandingRule: "addedRule",
  removeLandingRule: "removedRule",
  undo: "undid",
};

/** Notes who caused a record. Call this before applying its events, which delete the needs that they meet. */
export function applyRecordOrigin(view: View, { at, events, by, command, call }: JournalRecord): void {
  if (call !== undefined) view.calls.put({ id: call, position: view.revision });
  if (by === undefined || command === undefined || COMMANDS_WITHOUT_DECISION.includes(command)) return;
  const shown = events.map((event) => actionShownBy(command, event)).find(Boolean);
  const action = shown ?? ACTION_BY_COMMAND[command] ?? command;
  const subject = events.map(subjectOfEvent).find(Boolean) ?? null;
  const tickets = [...new Set(events.flatMap((event) => ticketsOfEvent(view, event)))];
  const affected = tickets.length > 0 && COMMANDS_ON_SEVERAL_TICKETS.includes(command) ? tickets : [tickets[0] ?? null];
  for (const ticket of affected) {
    const hasLanded = events.some((event) => event.type === "ticket.undoOffered" && event.ticket === ticket);
    const rule = command === "closeBatch" && hasLanded ? view.involvement.find(ticket ?? "")?.rule : undefined;
    addPersonDecision(view, { at, by, action, ticket, subject, rule });
  }
}

/** Notes who made an evaluation, once it has been applied. A message that stops a ticket is its sender's decision. */
export function applyEvaluationAuthor(view: View, event: JournalEvent, { at, by }: JournalRecord): void {
  if (event.type !== "trigger.evaluated") return;
  const subject = event.trigger;
  for (const { action, ticket } of event.decisions)
    if (action === "stop")
      addPersonDecision(view, { at, by: view.triggers.get(subject).from, action: "stopped", ticket, subject });
  if (event.by !== "human" || by === undefined) return;
  for (const evaluation of view.evaluations.current(subject).slice(-event.decisions.length))
    view.evaluations.put({ ...evaluation, person: by });
}

function addPersonDecision({ personDecisions }: View, decision: Omit<PersonDecision, "id">): void {
  personDecisions.put({ id: personDecisions.nextSeq(), ...decision });
}

/** Some commands have several outcomes, such as allowed and denied. This reads the outcome from an event. */
function actionShownBy(command: string, event: JournalEvent): string | undefined {
  if (command === "erase") return undefined;
  if (event.type === "ticket.closed") return event.closure.how;
  if (event.type === "routing.paused") return event.paused ? "paused" : "unpaused";
  if (event.type === "draft.moved") return event.to;
  if (event.type === "device.retired") return event.retired ? "retired" : "reinstated";
  if (command !== "choose") return undefined;
  const denies =
    (event.type === "approval.decided" && !event.allowed) ||
    event.type === "note.forgotten" ||
    event.type === "trigger.evaluated";
  return denies ? "denied" : undefined;
}

function subjectOfEvent(event: JournalEvent): string | undefined {
  if ("trigger" in event) return event.trigger;
  if ("note" in event) return typeof event.note === "string" ? event.note : event.note.id;
  if (event.type === "draft.moved") return event.draft;
  if (event.type === "rule.saved") return event.rule.id;
  if (event.type === "rule.removed") return event.rule;
  if ("device" in event) return event.device;
  if (event.type === "approval.revoked") return approvalId(event.approval);
  return event.type === "need.met" ? event.need : undefined;
}

function ticketsOfEvent(view: View, event: JournalEvent): string[] {
  if (event.type === "erasure.ordered") return event.erasure.tickets;
  const ticket = event.type === "need.met" ? view.needs.find(event.need)?.ticket : "ticket" in event && event.ticket;
  return ticket ? [ticket] : [];
}
