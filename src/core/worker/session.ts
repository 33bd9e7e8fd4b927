import type { Clock } from "../../domain/clock";
import { STORE_VERSION } from "../../domain/event";
import type { Log } from "../../domain/log";
import { mask } from "../../domain/secrets";
import { type Entry, readSession, type SessionRecord } from "../../domain/session";
import { State } from "./state";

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

export interface SessionParts {
  log: Pick<Log, "length" | "read" | "append">;
  clock: Clock;
  secrets: () => string[];
  subAgent?: string;
}

/** A session's log, with the state that follows from it. No known secret gets into either. */
export class Session {
  readonly state: State;

  private constructor(private readonly parts: SessionParts) {
    this.state = new State(parts.subAgent);
  }

  static async open(parts: SessionParts): Promise<Session> {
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
      const page = await readSession(this.parts.log, start, Math.min(to, start + PAGE));
      yield* page.map((record, index): [number, SessionRecord] => [start + index, record]);
    }
  }

  async append(...entries: Entry[]): Promise<void> {
    if (entries.length === 0) return;
    const { log, clock, secrets } = this.parts;
    const records = recordsOf(entries, clock.now(), secrets());
    await log.append(records);
    for (const record of records) this.state.add(record);
  }
}

export function recordsOf(entries: Entry[], at: number, secrets: string[]): SessionRecord[] {
  return entries.map((entry) => ({ v: STORE_VERSION, at, ...masked(entry, secrets) }));
}

export function masked(entry: Entry, secrets: string[]): Entry {
  if (secrets.length === 0) return entry;
  const hide = (value: unknown): unknown =>
    typeof value === "string" ? mask(value, secrets) : Array.isArray(value) ? value.map(hide) : value;
  return JSON.parse(JSON.stringify(entry, (key, value: unknown) => (PROSE.has(key) ? hide(value) : value))) as Entry;
}
