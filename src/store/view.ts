import type { Approval } from "../domain/approval";
import { type Budget, dayEnd, exhausted } from "../domain/budget";
import type { ChannelState } from "../domain/channel";
import type { PersonDecision } from "../domain/decision";
import type { Draft } from "../domain/draft";
import type { Erasure } from "../domain/erasure";
import type { Evaluation } from "../domain/evaluation";
import type { Result } from "../domain/evidence";
import type { Finding } from "../domain/finding";
import type { Note } from "../domain/memory";
import { NO_SPEND, type Spend } from "../domain/model";
import { budgetNeed, type Need, needId } from "../domain/need";
import { Refusal } from "../domain/refusal";
import type { Reply } from "../domain/reply";
import { oneLine } from "../domain/text";
import type { Status, Ticket } from "../domain/ticket";
import type { ChannelName, RemoteChannel, Trigger } from "../domain/trigger";
import type { Undoable } from "../domain/undo";
import { type Sql, Table } from "./table";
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

interface Day {
  /** When it ends. */
  id: number;
  spend: Spend;
  renewedAt: Spend;
  /** The Watchdog's part of `spend`. */
  watchdog: Spend;
}

/** The present state, as the journal's events have made it. Only `apply` writes to it. */
export class View {
  /** How many of the journal's records it reflects. */
  revision = 0;
  readonly triggers: Table<Trigger>;
  readonly evaluations: Table<Evaluation>;
  readonly tickets: Table<Ticket>;
  readonly subscriptions: Table<{ id: string; thread: string; ticket: string }>;
  readonly replies: Table<Reply>;
  readonly results: Table<Result>;
  /** Each status that a ticket has entered. */
  readonly moves: Table<{ id: number; ticket: string; to: Status; at: number }>;
  readonly needs: Table<Need>;
  readonly approvals: Table<Approval & { id: string }>;
  /** What people have answered to each request for an approval. */
  readonly decisions: Table<{ id: string; allowed: boolean }>;
  readonly personDecisions: Table<PersonDecision>;
  /** For each call of the API that has caused a record, the position of that record. */
  readonly calls: Table<{ id: string; position: number }>;
  readonly channels: Table<ChannelState & { id: RemoteChannel }>;
  /** At most one: the name by which this store signs what it posts. */
  readonly installs: Table<{ id: string }>;
  readonly retiredDevices: Table<{ id: string }>;
  readonly notes: Table<Note>;
  /** Of every note that there has been, since the journal has the text of forgotten ones too. */
  readonly noteSources: Table<Pick<Note, "id" | "trigger" | "ticket">>;
  /** What people have done and have not undone. */
  readonly undoable: Table<Undoable>;
  readonly findings: Table<Finding>;
  readonly drafts: Table<Draft>;
  /** Those that are not done yet. */
  readonly erasures: Table<Erasure & { id: number }>;
  /** What is left of the triggers that have left the view. */
  readonly expired: Table<Pick<Trigger, "id" | "channel" | "key" | "thread">>;
  readonly triggerWords: WordIndex;
  readonly ticketWords: WordIndex;
  readonly days: Table<Day>;
  /** What each ticket has spent in each minute. The Router and the Watchdog spend under no ticket. */
  readonly spending: Table<{ id: string; ticket: string | null; at: number; day: number; spend: Spend }>;
  readonly totals: Table<Totals>;

  constructor(sql: Sql) {
    const nextRevision = (): number => this.revision + 1;
    this.triggers = new Table(sql, "triggers", ["key", "thread", "place", "status", "from", "at"], nextRevision);
    this.evaluations = new Table(sql, "evaluations", ["trigger", "ticket", "by"], nextRevision);
    this.tickets = new Table(sql, "tickets", ["status", "stopping", "publishing", "createdAt"], nextRevision);
    this.subscriptions = new Table(sql, "subscriptions", ["thread", "ticket"], nextRevision);
    this.replies = new Table(sql, "replies", ["thread", "ticket", "delivered"], nextRevision);
    this.results = new Table(sql, "results", ["ticket"], nextRevision);
    this.moves = new Table(sql, "moves", ["ticket", "at"], nextRevision);
    this.needs = new Table(sql, "needs", ["ticket", "kind"], nextRevision);
    this.approvals = new Table(sql, "approvals", [], nextRevision);
    this.decisions = new Table(sql, "decisions", [], nextRevision);
    this.personDecisions = new Table(sql, "person_decisions", ["ticket"], nextRevision);
    this.calls = new Table(sql, "calls", [], nextRevision);
    this.channels = new Table(sql, "channels", [], nextRevision);
    this.installs = new Table(sql, "installs", [], nextRevision);
    this.retiredDevices = new Table(sql, "retired_devices", [], nextRevision);
    this.notes = new Table(sql, "notes", [], nextRevision);
    this.noteSources = new Table(sql, "note_sources", [], nextRevision);
    this.undoable = new Table(sql, "undoable", ["subject", "by"], nextRevision);
    this.findings = new Table(sql, "findings", ["ticket", "open"], nextRevision);
    this.drafts = new Table(sql, "drafts", ["status"], nextRevision);
    this.erasures = new Table(sql, "erasures", [], nextRevision);
    this.expired = new Table(sql, "expired", ["key"], nextRevision);
    this.triggerWords = new WordIndex(sql, "triggers", "at");
    this.ticketWords = new WordIndex(sql, "tickets", "createdAt");
    this.days = new Table(sql, "days", [], nextRevision);
    this.spending = new Table(sql, "spending", ["at"], nextRevision);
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
    return this.installs.where("1")[0]?.id ?? "";
  }

  get nextTriggerId(): string {
    return `T${this.totals.get("totals").arrived + 1}`;
  }

  get nextNoteId(): string {
    return `N${this.noteSources.nextSeq()}`;
  }

  allNotes(): Note[] {
    return this.notes.where("1 ORDER BY seq");
  }

  /** The notes that are in effect for the team, and for one specialist. */
  memory(specialist: string | null): Note[] {
    return this.allNotes().filter((note) => note.status === "active" && (note.specialist ?? specialist) === specialist);
  }

  appliedDrafts(): Draft[] {
    return this.drafts.where("status = 'applied' ORDER BY seq");
  }

  /** What has been added to the Router's prompt. */
  advice(): string[] {
    return this.appliedDrafts().flatMap(({ tuning }) => (tuning.kind === "advice" ? tuning.text : []));
  }

  dayOf(at: number): Day {
    return this.days.find(dayEnd(at)) ?? { id: dayEnd(at), spend: NO_SPEND, renewedAt: NO_SPEND, watchdog: NO_SPEND };
  }

  overDayBudget(budget: Budget, now: number): Need | undefined {
    const { spend, renewedAt } = this.dayOf(now);
    const limit = exhausted(budget, spend, renewedAt);
    return limit === undefined ? undefined : budgetNeed(limit);
  }

  needsOf(ticket: string): Need[] {
    return this.needs.where("ticket = ? ORDER BY seq", ticket);
  }

  /** A ticket's own needs, and the repository's set-up need if it waits for that. */
  needsHolding({ id, setUpDecision }: Ticket): Need[] {
    const setUp = setUpDecision && this.needs.find(needId.setUp);
    return setUp ? [...this.needsOf(id), setUp] : this.needsOf(id);
  }

  /** Those that hold up work, which are few however long the history is. */
  blockingNeeds(only = "1", ...values: string[]): Need[] {
    return this.needs.where(
      `${only} AND kind IN ('model', 'budget', 'approval', 'answer', 'routing', 'watchdog', 'setUp') ORDER BY seq`,
      ...values,
    );
  }

  lastResult(ticket: string): Result | undefined {
    return this.results.where("ticket = ? ORDER BY seq DESC LIMIT 1", ticket)[0];
  }

  /** The latest action on a ticket or a note that has not been undone. */
  lastUndoable(subject: string): Undoable | undefined {
    return this.undoable.where("subject = ? ORDER BY seq DESC LIMIT 1", subject)[0];
  }

  ticketsIn(thread: string): Ticket[] {
    return this.tickets.where("id IN (SELECT ticket FROM subscriptions WHERE thread = ?) ORDER BY seq", thread);
  }

  /** At most a handful: enough to tell one from many. */
  ticketsStartingWith(prefix: string): Ticket[] {
    const id = prefix.trim().replace(/^#/, "").toLowerCase();
    return id ? this.tickets.where("id >= ? AND id < ? LIMIT 5", id, `${id}~`) : [];
  }

  /** The one ticket that a person means by a prefix of its id. */
  ticketNamed(prefix: string): Ticket {
    const [ticket, ...others] = this.ticketsStartingWith(prefix);
    if (!ticket)
      throw new Refusal(
        `No ticket has an id that starts with "${oneLine(prefix, 40)}". Look it up in the list of tickets.`,
      );
    if (others.length === 0) return ticket;
    const choices = [ticket, ...others].map(({ id, title }) => `${id} (${title})`).join(", ");
    throw new Refusal(`"${prefix}" could mean ${choices}. Give more of the id.`);
  }

  /** The id that this message was given when it first came. */
  triggerKeyed(channel: ChannelName, key: string): string | undefined {
    const known = [...this.triggers.where("key = ?", key), ...this.expired.where("key = ?", key)];
    return known.find((trigger) => trigger.channel === channel)?.id;
  }

  /** Whether the ticket has a result that is about to be pushed. */
  awaitsPublishing({ id, publishing, closure }: Ticket): boolean {
    return !closure && publishing !== null && (this.lastResult(id)?.id ?? 0) > publishing.tried;
  }

  triggerNamed(id: string): Trigger {
    const trigger = this.triggers.find(id.trim().toUpperCase());
    if (trigger) return trigger;
    throw new Refusal(
      this.expired.find(id.trim().toUpperCase())
        ? `Trigger ${id} was ignored long ago. Now only an export has it.`
        : `There is no trigger "${oneLine(id, 40)}". Look it up in the list of triggers.`,
    );
  }

  currentEvaluations(trigger: string): Evaluation[] {
    return this.evaluations.where(`"trigger" = ? ORDER BY seq`, trigger).filter(({ current }) => current);
  }

  /** The decisions that gave this ticket a message, after the one that its Worker read last. */
  inbox(ticket: string, afterEvaluation: number): Evaluation[] {
    return this.evaluations
      .where("ticket = ? AND seq > ? ORDER BY seq", ticket, afterEvaluation)
      .filter(({ action, current }) => action === "accept" || (action === "attach" && current));
  }
}
