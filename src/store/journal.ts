import { type JournalEvent, JournalRecord, STORE_VERSION } from "../domain/event";
import type { RecordOrigin } from "../domain/person-decision";
import { describeZodError, getErrorMessage, UserError } from "../lib/errors";
import { Listeners, type Unsubscribe } from "../lib/listeners";
import { createMutex } from "../lib/mutex";
import type { ByteCache } from "../ports/cache";
import type { Clock } from "../ports/clock";
import type { Log } from "../ports/log";
import { applyEvent } from "./apply/event";
import { applyEvaluationAuthor, applyRecordOrigin } from "./apply/person-decisions";
import { updateSearchIndex } from "./apply/search-index";
import { emptySnapshot, loadSnapshot, saveSnapshot, type ViewSnapshot } from "./snapshot";
import { View } from "./view";

const MAX_COMMITS_PER_SYNC = 100;
/** A chunk is small enough not to hold up the event loop, which may be the editor's. */
const REPLAY_CHUNK_RECORDS = 100;
/** Fewer records than this are quicker to replay than a snapshot is to save. */
const MIN_RECORDS_FOR_SNAPSHOT = 500;
/** A running process saves a snapshot after this many records, which limits the replay after a crash. */
const RECORDS_BETWEEN_SNAPSHOTS = 10_000;
const RETRY_MS = 3000;

/** The log could not be written, as when its disk is full. */
export class JournalWriteError extends UserError {}

export interface Transaction {
  /** The view includes the events that have been emitted so far. */
  view: View;
  emit: (...events: JournalEvent[]) => void;
}

interface PendingCommit {
  origin: RecordOrigin | undefined;
  decide(transaction: Transaction): unknown;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** The log of events, and the only way to change state. Outside a commit, its view shows what is on disk. */
export class Journal {
  readonly view: View;
  private readonly commitListeners = new Listeners<JournalEvent[]>();
  /** Adds a listener for the events that have just reached the disk. */
  readonly onCommit = this.commitListeners.add;
  private readonly failureListeners = new Listeners<JournalWriteError>();
  private readonly delayListeners = new Listeners<string | undefined>();
  /** Adds a listener that gets the cause while `commitWithRetry` waits, and undefined once no commit waits. */
  readonly onDelay = this.delayListeners.add;
  private retryingCommits = 0;
  private readonly queue: PendingCommit[] = [];
  private draining: Promise<void> | undefined;
  private readonly withLogLock = createMutex();
  private closed = false;

  private constructor(
    private readonly log: Log,
    private readonly cache: ByteCache,
    private readonly clock: Clock,
    private readonly snapshot: ViewSnapshot,
  ) {
    snapshot.sql.query("BEGIN");
    this.view = new View(snapshot.sql);
    snapshot.sql.query("COMMIT");
    this.view.revision = snapshot.revision;
  }

  static async open(log: Log, cache: ByteCache, clock: Clock): Promise<Journal> {
    const journal = new Journal(log, cache, clock, await loadSnapshot(cache, log));
    await journal.replay();
    return journal;
  }

  /**
   * Runs `decide` against the latest state, and resolves once what it emitted is on disk as one record.
   * If it throws, nothing is recorded. Commits that wait together share one sync.
   */
  commit<T>(decide: (transaction: Transaction) => T, origin?: RecordOrigin): Promise<T> {
    if (this.closed) return Promise.reject(new UserError("Superagent is shutting down. Try again in a moment."));
    return new Promise<T>((resolve, reject) => {
      this.queue.push({ origin, decide, resolve, reject });
      this.draining ??= this.drainQueue();
    });
  }

  /** Retries while the log cannot be written. Use this to record work that has cost money or has been sent. */
  async commitWithRetry<T>(decide: (transaction: Transaction) => T, signal: AbortSignal): Promise<T> {
    let failedAttempts = 0;
    try {
      for (;;) {
        try {
          return await this.commit(decide);
        } catch (error) {
          if (!(error instanceof JournalWriteError) || signal.aborted) throw error;
          if (failedAttempts++ === 0) this.retryingCommits++;
          this.delayListeners.emit(error.message);
          await this.clock.sleep(RETRY_MS, signal);
        }
      }
    } finally {
      if (failedAttempts > 0 && --this.retryingCommits === 0) this.delayListeners.emit(undefined);
    }
  }

  /** Returns the same journal, except that each record committed through it names this origin. */
  withOrigin(origin: RecordOrigin): Journal {
    const commit: Journal["commit"] = (decide) => this.commit(decide, origin);
    return Object.assign(Object.create(this) as Journal, { commit });
  }

  /** Resolves with the first answer that `query` has, now or after a commit. Rejects if a write fails before that. */
  waitFor<T>(query: (view: View) => T | undefined): Promise<T> {
    const subscriptions: Unsubscribe[] = [];
    return new Promise<T>((resolve, reject) => {
      const check = (): void => {
        const answer = query(this.view);
        if (answer !== undefined) resolve(answer);
      };
      subscriptions.push(this.onCommit(check), this.failureListeners.add(reject));
      check();
    }).finally(() => {
      for (const unsubscribe of subscriptions) unsubscribe();
    });
  }

  /** Returns records as they are on disk, without parsing them. */
  readRecords(from: number, to: number): Promise<unknown[]> {
    return this.log.read(from, to);
  }

  /**
   * Changes past records for good, while commits wait. The view is then built anew, because a database keeps what
   * was deleted from it in its free pages.
   */
  rewrite(change: (record: JournalRecord) => JournalRecord): Promise<void> {
    return this.withLogLock(async () => {
      await this.cache.clear();
      await this.log.rewrite((record) => JournalRecord.parse(change(JournalRecord.parse(record))));
      const fresh = new Journal(this.log, this.cache, this.clock, await emptySnapshot());
      await fresh.replay();
      this.snapshot.sql.replaceWith(fresh.snapshot.sql);
      this.snapshot.revision = 0;
    });
  }

  async close(): Promise<void> {
    this.closed = true;
    await this.draining;
    await this.withLogLock(() => this.saveSnapshotIfBehind(MIN_RECORDS_FOR_SNAPSHOT));
    this.snapshot.sql.close();
  }

  private async saveSnapshotIfBehind(records: number): Promise<void> {
    if (this.view.revision - this.snapshot.revision < records) return;
    this.snapshot.revision = this.view.revision;
    await saveSnapshot(this.cache, this.log, this.snapshot);
  }

  private async replay(): Promise<void> {
    for (let from = this.view.revision; from < this.log.length; from += REPLAY_CHUNK_RECORDS) {
      const records = await this.log.read(from, from + REPLAY_CHUNK_RECORDS);
      this.applyRecords(records.map((record, index) => parseRecord(record, from + index)));
    }
  }

  private async drainQueue(): Promise<void> {
    while (this.queue.length > 0)
      await this.withLogLock(() => this.writeGroup(this.queue.splice(0, MAX_COMMITS_PER_SYNC)));
    this.draining = undefined;
    await this.withLogLock(() => this.saveSnapshotIfBehind(RECORDS_BETWEEN_SNAPSHOTS)).catch(() => undefined);
  }

  private async writeGroup(group: PendingCommit[]): Promise<void> {
    try {
      const [records, results] = this.decideWithoutSaving(group);
      if (records.length > 0) {
        await this.log.append(records).catch((cause: unknown) => {
          const failure = new JournalWriteError(getErrorMessage(cause), { cause });
          this.failureListeners.emit(failure);
          throw failure;
        });
        this.applyRecords(records);
        this.commitListeners.emit(records.flatMap(({ events }) => events));
      }
      for (const [pending, result] of results) pending.resolve(result);
    } catch (error) {
      for (const pending of group) pending.reject(error);
    }
  }

  /** Each decision sees the earlier ones. All are then rolled back, since nobody may see them before the sync. */
  private decideWithoutSaving(group: PendingCommit[]): [JournalRecord[], Map<PendingCommit, unknown>] {
    const { sql } = this.snapshot;
    const records: JournalRecord[] = [];
    const results = new Map<PendingCommit, unknown>();
    sql.query("BEGIN");
    for (const pending of group) {
      const record: JournalRecord = { v: STORE_VERSION, at: this.clock.now(), events: [], ...pending.origin };
      const emit = (...events: JournalEvent[]): void => {
        for (const event of events) applyEvent(this.view, event, record.at);
        record.events.push(...events);
      };
      sql.query("SAVEPOINT decision");
      try {
        const result = pending.decide({ view: this.view, emit });
        // A record that could not be read back would lock its owner out of the store.
        if (record.events.length > 0) records.push(JournalRecord.parse(record));
        results.set(pending, result);
      } catch (error) {
        sql.rollBack("decision");
        pending.reject(error);
      }
      sql.query("RELEASE decision");
    }
    sql.rollBack();
    return [records, results];
  }

  private applyRecords(records: JournalRecord[]): void {
    this.snapshot.sql.query("BEGIN");
    for (const record of records) {
      applyRecordOrigin(this.view, record);
      for (const event of record.events) {
        applyEvent(this.view, event, record.at);
        applyEvaluationAuthor(this.view, event, record);
        updateSearchIndex(this.view, event);
      }
      this.view.revision++;
    }
    this.snapshot.sql.query("COMMIT");
  }
}

function parseRecord(record: unknown, position: number): JournalRecord {
  const parsed = JournalRecord.safeParse(record);
  if (parsed.success) return parsed.data;
  throw new UserError(
    `Record ${position} of the journal was not written by this version of Superagent (${describeZodError(parsed.error)}). Update Superagent. The store has not been changed.`,
  );
}
