import { STORE_VERSION } from "../../domain/event";
import { readSessionRecords, type SessionEntry, type SessionRecord } from "../../domain/sessions/entry";
import { maskSecrets } from "../../lib/redaction";
import type { Clock } from "../../ports/clock";
import type { Log } from "../../ports/log";
import { WorkerState } from "./state";

const PAGE_SIZE = 200;
/** These fields of an entry hold text from a program, a file or a model, which may contain a secret. */
const FREE_TEXT_FIELDS = new Set([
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
  "newErrors",
  "output",
]);

interface SessionDeps {
  log: Pick<Log, "length" | "read" | "append">;
  clock: Clock;
  secrets: () => string[];
  subAgent?: string;
}

/** A session's log, and the state that is built from it. Known secrets are masked before they reach either. */
export class Session {
  readonly state: WorkerState;

  private constructor(private readonly deps: SessionDeps) {
    this.state = new WorkerState(deps.subAgent);
  }

  static async open(deps: SessionDeps): Promise<Session> {
    const session = new Session(deps);
    await session.catchUp();
    return session;
  }

  /** Adds to the state the entries that other processes have appended. */
  async catchUp(): Promise<void> {
    for await (const [, record] of this.records(this.state.length)) this.state.add(record);
  }

  /** Yields records with their positions. Reads a page at a time, since a long session may not fit in memory twice. */
  async *records(from = 0, to: number = this.deps.log.length): AsyncGenerator<[number, SessionRecord]> {
    for (let start = from; start < to; start += PAGE_SIZE) {
      const page = await readSessionRecords(this.deps.log, start, Math.min(to, start + PAGE_SIZE));
      yield* page.map((record, index): [number, SessionRecord] => [start + index, record]);
    }
  }

  async append(...entries: SessionEntry[]): Promise<void> {
    if (entries.length === 0) return;
    const { log, clock, secrets } = this.deps;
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
  const mask = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(mask);
    return typeof value === "string" ? maskSecrets(value, secrets) : value;
  };
  const json = JSON.stringify(entry, (key, value: unknown) => (FREE_TEXT_FIELDS.has(key) ? mask(value) : value));
  const masked = JSON.parse(json) as SessionEntry;
  if (masked.kind !== "completion" || !masked.replay) return masked;
  // A replay is signed, so it cannot be masked. It may also hold, encrypted, a secret that is elsewhere in the reply.
  const hasSecret = json !== JSON.stringify(entry) || mask(masked.replay.json) !== masked.replay.json;
  return hasSecret ? { ...masked, replay: undefined } : masked;
}
