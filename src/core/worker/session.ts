import { STORE_VERSION } from "../../domain/event";
import { readSessionRecords, type SessionEntry, type SessionRecord } from "../../domain/sessions/entry";
import { maskSecrets } from "../../lib/redaction";
import type { Clock } from "../../ports/clock";
import type { Log } from "../../ports/log";
import { WorkerState } from "./state";

const PAGE = 200;
/** The fields that hold what a program, a file or a model has said. */
const PROSE = new Set([
  "text",
  "arguments",
  "summary",
  "details",
  "question",
  "options",
  "reason",
  "task",
  "command",
  "warnings",
  "complaint",
  "check",
  "names",
  "output",
]);

export interface SessionDeps {
  log: Pick<Log, "length" | "read" | "append">;
  clock: Clock;
  secrets: () => string[];
  subAgent?: string;
}

/** A session's log, with the state that follows from it. No known secret gets into either. */
export class Session {
  readonly state: WorkerState;

  private constructor(private readonly parts: SessionDeps) {
    this.state = new WorkerState(parts.subAgent);
  }

  static async open(parts: SessionDeps): Promise<Session> {
    const session = new Session(parts);
    await session.catchUp();
    return session;
  }

  /** Takes in what other processes have appended. */
  async catchUp(): Promise<void> {
    for await (const [, record] of this.records(this.state.length)) this.state.add(record);
  }

  /** With their positions, a page at a time, since a session of hours may not fit in memory twice. */
  async *records(from = 0, to: number = this.parts.log.length): AsyncGenerator<[number, SessionRecord]> {
    for (let start = from; start < to; start += PAGE) {
      const page = await readSessionRecords(this.parts.log, start, Math.min(to, start + PAGE));
      yield* page.map((record, index): [number, SessionRecord] => [start + index, record]);
    }
  }

  async append(...entries: SessionEntry[]): Promise<void> {
    if (entries.length === 0) return;
    const { log, clock, secrets } = this.parts;
    const records = toSessionRecords(entries, clock.now(), secrets());
    await log.append(records);
    for (const record of records) this.state.add(record);
  }
}

export function toSessionRecords(entries: SessionEntry[], at: number, secrets: string[]): SessionRecord[] {
  return entries.map((entry) => ({ v: STORE_VERSION, at, ...maskSessionEntry(entry, secrets) }));
}

export function maskSessionEntry(entry: SessionEntry, secrets: string[]): SessionEntry {
  if (secrets.length === 0) return entry;
  const hide = (value: unknown): unknown =>
    typeof value === "string" ? maskSecrets(value, secrets) : Array.isArray(value) ? value.map(hide) : value;
  return JSON.parse(
    JSON.stringify(entry, (key, value: unknown) => (PROSE.has(key) ? hide(value) : value)),
  ) as SessionEntry;
}
