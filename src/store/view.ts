import type { Erasure } from "../domain/knowledge/erasure";
import type { Note } from "../domain/knowledge/note";
import type { QueueExit } from "../domain/merging/queue";
import type { ChannelState } from "../domain/messages/channel";
import type { ChannelName, RemoteChannel, Trigger } from "../domain/messages/trigger";
import { NO_SPEND } from "../domain/sessions/spend";
import type { Approval } from "../domain/tickets/approval";
import { type DayBudget, findExceededLimit, findExceededMachineLimit } from "../domain/tickets/budget";
import { createBudgetNeed, type Need, needId } from "../domain/tickets/need";
import type { Ticket } from "../domain/tickets/ticket";
import { UserError } from "../lib/errors";
import { toOneLine } from "../lib/text";
import { EvaluationTable } from "./queries/evaluations";
import { InvolvementTable } from "./queries/involvement";
import { DraftTable, FindingTable, NoteTable } from "./queries/knowledge";
import { LandingRuleTable } from "./queries/landing-rules";
import { MergeQueueTable } from "./queries/merge-queue";
import { NeedTable } from "./queries/needs";
import { ReplyTable, SubscriptionTable } from "./queries/replies";
import { SeenResultTable } from "./queries/seen";
import { DayTable, SpendingTable } from "./queries/spending";
import { MoveTable, PersonDecisionTable, ResultTable, UndoableTable } from "./queries/ticket-history";
import { TicketTable } from "./queries/tickets";
import { ExpiredTriggerTable, TriggerTable } from "./queries/triggers";
import { type SqlDatabase, Table, TableSet } from "./table";
import { WordIndex } from "./word-index";

/** Raise this when the tables, or what apply/ puts in them, change. Saved views are then rebuilt. */
export const VIEW_VERSION = 12;

/** The only row of the table `totals`, as it starts. */
const INITIAL_TOTALS = {
  id: "totals" as const,
  paused: false,
  arrived: 0,
  evaluated: 0,
  accepted: 0,
  lastUndoId: 0,
  /** The ids of the overruled triggers from which the Watchdog last tried to draft advice. */
  tried: [] as string[],
  spend: NO_SPEND,
};

/** The present state, as the journal's events have made it. Only the functions in apply/ write to it. */
export class View extends TableSet {
  readonly triggers = new TriggerTable(this, "triggers", ["key", "thread", "place", "status", "from", "at"]);
  readonly evaluations = new EvaluationTable(this, "evaluations", ["trigger", "ticket", "by"]);
  readonly tickets = new TicketTable(this, "tickets", ["status", "stopping", "publishing", "createdAt", "after"]);
  readonly subscriptions = new SubscriptionTable(this, "subscriptions", ["thread", "ticket"]);
  readonly replies = new ReplyTable(this, "replies", ["thread", "ticket", "delivered"]);
  readonly results = new ResultTable(this, "results", ["ticket"]);
  readonly seenResults = new SeenResultTable(this, "seen_results", ["ticket"]);
  readonly moves = new MoveTable(this, "moves", ["ticket", "at"]);
  readonly mergeQueue = new MergeQueueTable(this, "merge_queue");
  /** Why each ticket that is not in the merge queue now last left it. */
  readonly queueExits = new Table<QueueExit & { id: string }>(this, "queue_exits");
  readonly landingRules = new LandingRuleTable(this, "landing_rules");
  /** For each person, the last of their rules' decisions that they have dismissed. */
  readonly dismissedDigests = new Table<{ id: string; upTo: number }>(this, "dismissed_digests");
  readonly involvement = new InvolvementTable(this, "involvement");
  readonly needs = new NeedTable(this, "needs", ["ticket", "kind"]);
  readonly approvals = new Table<Approval & { id: string }>(this, "approvals");
  /** What people have answered to each request for an approval. */
  readonly approvalAnswers = new Table<{ id: string; allowed: boolean }>(this, "decisions");
  readonly personDecisions = new PersonDecisionTable(this, "person_decisions", ["ticket", "rule"]);
  /** For each call of the API that has caused a record, the position of that record. */
  readonly calls = new Table<{ id: string; position: number }>(this, "calls");
  readonly channels = new Table<ChannelState & { id: RemoteChannel }>(this, "channels");
  readonly installs = new Table<{ id: string }>(this, "installs");
  readonly retiredDevices = new Table<{ id: string }>(this, "retired_devices");
  readonly notes = new NoteTable(this, "notes");
  /** Where each note came from. Forgotten notes stay here, because an erasure must find their text in the journal. */
  readonly noteSources = new Table<Pick<Note, "id" | "trigger" | "ticket">>(this, "note_sources");
  readonly undoable = new UndoableTable(this, "undoable", ["subject", "by"]);
  readonly findings = new FindingTable(this, "findings", ["ticket", "open"]);
  readonly drafts = new DraftTable(this, "drafts", ["status"]);
  /** The erasures that have been ordered and are not complete yet. */
  readonly erasures = new Table<Erasure & { id: number }>(this, "erasures");
  readonly expiredTriggers = new ExpiredTriggerTable(this, "expired", ["key"]);
  readonly triggerWords = new WordIndex(this.sql, "triggers", "at");
  readonly ticketWords = new WordIndex(this.sql, "tickets", "createdAt");
  readonly days = new DayTable(this, "days");
  readonly spending = new SpendingTable(this, "spending", ["at"]);
  readonly totals = new Table<typeof INITIAL_TOTALS>(this, "totals");

  constructor(sql: SqlDatabase) {
    super(sql);
    if (!this.totals.find("totals")) this.totals.put(INITIAL_TOTALS);
  }

  get paused(): boolean {
    return this.totals.get("totals").paused;
  }

  /** Whether routing waits for a person to resume it, to repair the model's settings or to allow more spending. */
  get isRoutingBlocked(): boolean {
    return this.paused || Boolean(this.needs.find(needId.model) ?? this.needs.find(needId.dayBudget));
  }

  /** The name with which this store signs what it posts. The name is chosen before any channel connects. */
  get install(): string {
    return this.installs.all()[0]?.id ?? "";
  }

  get nextTriggerId(): string {
    return `T${this.totals.get("totals").arrived + 1}`;
  }

  get nextNoteId(): string {
    return `N${this.noteSources.nextSeq()}`;
  }

  findDayBudgetNeed(budget: DayBudget, now: number): Need | undefined {
    const { spend, renewedAt } = this.days.containing(now);
    const limit =
      findExceededLimit(budget, spend, renewedAt) ?? findExceededMachineLimit(budget, this.days.getCost(now));
    return limit === undefined ? undefined : createBudgetNeed(limit);
  }

  /** Returns the id of the trigger that has this message's key, even if that trigger has expired. */
  findTriggerId(channel: ChannelName, key: string): string | undefined {
    const known = [...this.triggers.withKey(key), ...this.expiredTriggers.withKey(key)];
    return known.find((trigger) => trigger.channel === channel)?.id;
  }

  /** Whether the ticket has a result that is about to be pushed. */
  awaitsPublishing({ id, publishing, closure }: Ticket): boolean {
    return !closure && publishing !== null && (this.results.latest(id)?.id ?? 0) > publishing.tried;
  }

  /** Finds a trigger by an id that a person has typed. */
  getTrigger(id: string): Trigger {
    const trigger = this.triggers.find(id.trim().toUpperCase());
    if (trigger) return trigger;
    throw new UserError(
      this.expiredTriggers.find(id.trim().toUpperCase())
        ? `Trigger ${id} was ignored long ago and has expired. Only an export still has it.`
        : `There is no trigger "${toOneLine(id, 40)}". Look it up in the list of triggers.`,
    );
  }
}
