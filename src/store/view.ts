import type { Erasure } from "../domain/knowledge/erasure";
import type { Note } from "../domain/knowledge/note";
import type { ChannelState } from "../domain/messages/channel";
import type { ChannelName, RemoteChannel, Trigger } from "../domain/messages/trigger";
import { NO_SPEND, type Spend } from "../domain/sessions/spend";
import type { Approval } from "../domain/tickets/approval";
import { type Budget, findExceededLimit } from "../domain/tickets/budget";
import { createBudgetNeed, type Need, needId } from "../domain/tickets/need";
import type { Ticket } from "../domain/tickets/ticket";
import { UserError } from "../lib/errors";
import { toOneLine } from "../lib/text";
import { EvaluationTable } from "./queries/evaluations";
import { DraftTable, FindingTable, NoteTable } from "./queries/knowledge";
import { NeedTable } from "./queries/needs";
import { ReplyTable, SubscriptionTable } from "./queries/replies";
import { DayTable, SpendingTable } from "./queries/spending";
import { MoveTable, PersonDecisionTable, ResultTable, UndoableTable } from "./queries/ticket-history";
import { TicketTable } from "./queries/tickets";
import { ExpiredTriggerTable, TriggerTable } from "./queries/triggers";
import { type SqlDatabase, Table } from "./table";
import { WordIndex } from "./word-index";

/** Raise this when the tables, or what `apply` puts in them, change. Saved views are then rebuilt. */
export const VIEW_VERSION = 8;

interface Totals {
  id: "totals";
  paused: boolean;
  arrived: number;
  evaluated: number;
  accepted: number;
  /** The corrections that advice was last sought for. */
  tried: string[];
  spend: Spend;
}

/** The present state, as the journal's events have made it. Only `apply` writes to it. */
export class View {
  /** How many of the journal's records it reflects. */
  revision = 0;
  readonly triggers: TriggerTable;
  readonly evaluations: EvaluationTable;
  readonly tickets: TicketTable;
  readonly subscriptions: SubscriptionTable;
  readonly replies: ReplyTable;
  readonly results: ResultTable;
  readonly moves: MoveTable;
  readonly needs: NeedTable;
  readonly approvals: Table<Approval & { id: string }>;
  /** What people have answered to each request for an approval. */
  readonly decisions: Table<{ id: string; allowed: boolean }>;
  readonly personDecisions: PersonDecisionTable;
  /** For each call of the API that has caused a record, the position of that record. */
  readonly calls: Table<{ id: string; position: number }>;
  readonly channels: Table<ChannelState & { id: RemoteChannel }>;
  /** At most one: the name by which this store signs what it posts. */
  readonly installs: Table<{ id: string }>;
  readonly retiredDevices: Table<{ id: string }>;
  readonly notes: NoteTable;
  /** Of every note that there has been, since the journal has the text of forgotten ones too. */
  readonly noteSources: Table<Pick<Note, "id" | "trigger" | "ticket">>;
  readonly undoable: UndoableTable;
  readonly findings: FindingTable;
  readonly drafts: DraftTable;
  /** Those that are not done yet. */
  readonly erasures: Table<Erasure & { id: number }>;
  readonly expired: ExpiredTriggerTable;
  readonly triggerWords: WordIndex;
  readonly ticketWords: WordIndex;
  readonly days: DayTable;
  readonly spending: SpendingTable;
  readonly totals: Table<Totals>;

  constructor(sql: SqlDatabase) {
    const nextRevision = (): number => this.revision + 1;
    this.triggers = new TriggerTable(sql, "triggers", ["key", "thread", "place", "status", "from", "at"], nextRevision);
    this.evaluations = new EvaluationTable(sql, "evaluations", ["trigger", "ticket", "by"], nextRevision);
    this.tickets = new TicketTable(sql, "tickets", ["status", "stopping", "publishing", "createdAt"], nextRevision);
    this.subscriptions = new SubscriptionTable(sql, "subscriptions", ["thread", "ticket"], nextRevision);
    this.replies = new ReplyTable(sql, "replies", ["thread", "ticket", "delivered"], nextRevision);
    this.results = new ResultTable(sql, "results", ["ticket"], nextRevision);
    this.moves = new MoveTable(sql, "moves", ["ticket", "at"], nextRevision);
    this.needs = new NeedTable(sql, "needs", ["ticket", "kind"], nextRevision);
    this.approvals = new Table(sql, "approvals", [], nextRevision);
    this.decisions = new Table(sql, "decisions", [], nextRevision);
    this.personDecisions = new PersonDecisionTable(sql, "person_decisions", ["ticket"], nextRevision);
    this.calls = new Table(sql, "calls", [], nextRevision);
    this.channels = new Table(sql, "channels", [], nextRevision);
    this.installs = new Table(sql, "installs", [], nextRevision);
    this.retiredDevices = new Table(sql, "retired_devices", [], nextRevision);
    this.notes = new NoteTable(sql, "notes", [], nextRevision);
    this.noteSources = new Table(sql, "note_sources", [], nextRevision);
    this.undoable = new UndoableTable(sql, "undoable", ["subject", "by"], nextRevision);
    this.findings = new FindingTable(sql, "findings", ["ticket", "open"], nextRevision);
    this.drafts = new DraftTable(sql, "drafts", ["status"], nextRevision);
    this.erasures = new Table(sql, "erasures", [], nextRevision);
    this.expired = new ExpiredTriggerTable(sql, "expired", ["key"], nextRevision);
    this.triggerWords = new WordIndex(sql, "triggers", "at");
    this.ticketWords = new WordIndex(sql, "tickets", "createdAt");
    this.days = new DayTable(sql, "days", [], nextRevision);
    this.spending = new SpendingTable(sql, "spending", ["at"], nextRevision);
    this.totals = new Table(sql, "totals", [], nextRevision);
    if (!this.totals.find("totals")) {
      this.totals.put({
        id: "totals",
        paused: false,
        arrived: 0,
        evaluated: 0,
        accepted: 0,
        tried: [],
        spend: NO_SPEND,
      });
    }
  }

  get paused(): boolean {
    return this.totals.get("totals").paused;
  }

  /** For a person: to resume it, to mend the model or to allow more spending. */
  get routingWaits(): boolean {
    return this.paused || Boolean(this.needs.find(needId.model) ?? this.needs.find(needId.dayBudget));
  }

  /** Set before any channel connects. */
  get install(): string {
    return this.installs.all()[0]?.id ?? "";
  }

  get nextTriggerId(): string {
    return `T${this.totals.get("totals").arrived + 1}`;
  }

  get nextNoteId(): string {
    return `N${this.noteSources.nextSeq()}`;
  }

  overDayBudget(budget: Budget, now: number): Need | undefined {
    const { spend, renewedAt } = this.days.containing(now);
    const limit = findExceededLimit(budget, spend, renewedAt);
    return limit === undefined ? undefined : createBudgetNeed(limit);
  }

  /** The id that this message was given when it first came. */
  findTriggerId(channel: ChannelName, key: string): string | undefined {
    const known = [...this.triggers.withKey(key), ...this.expired.withKey(key)];
    return known.find((trigger) => trigger.channel === channel)?.id;
  }

  /** Whether the ticket has a result that is about to be pushed. */
  awaitsPublishing({ id, publishing, closure }: Ticket): boolean {
    return !closure && publishing !== null && (this.results.latest(id)?.id ?? 0) > publishing.tried;
  }

  getTrigger(id: string): Trigger {
    const trigger = this.triggers.find(id.trim().toUpperCase());
    if (trigger) return trigger;
    throw new UserError(
      this.expired.find(id.trim().toUpperCase())
        ? `Trigger ${id} was ignored long ago. Now only an export has it.`
        : `There is no trigger "${toOneLine(id, 40)}". Look it up in the list of triggers.`,
    );
  }
}
